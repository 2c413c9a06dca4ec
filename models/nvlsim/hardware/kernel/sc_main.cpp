// The SystemC library refers to sc_main even in a program that has a main of its own, as ours do. A platform
// that embeds the model defines the real one.
extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char** /*argv*/) { return 1; }
