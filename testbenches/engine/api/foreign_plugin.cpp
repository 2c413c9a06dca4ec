// What is left of a plug-in that was built for another version.
#include <nvlsim/plugin.h>

#include <cstdlib>

extern "C" int nvlsim_plugin_version() { return nvlsim::kPluginVersion + 1; }
extern "C" void nvlsim_plugin(nvlsim::Registry& /*registry*/) { std::abort(); }
