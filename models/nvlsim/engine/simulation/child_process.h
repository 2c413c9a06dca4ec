// The SystemC kernel elaborates once in a process, so every simulation gets a process of its own.
// A fork copies the locks that other threads hold, so no other thread of ours may be running.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace nvlsim {

/// Runs `work` in a forked child and returns its text. An InputError is thrown again here, and a lack of
/// memory as a std::bad_alloc; any other exception, or a crash, becomes a std::runtime_error. The child dies
/// with its parent, and a signal that asks the child to stop is passed on to the parent.
std::string run_in_child(const std::function<std::string()>& work);

/// The same for a child that needs other simulations: what it asks is answered in this process.
using Ask = std::function<std::string(std::string_view question)>;
std::string run_in_child(const std::function<std::string(const Ask& ask)>& work, const Ask& answer);

/// Runs `work` for 0 to `count` - 1, in `jobs` children at a time that divide the budget of threads. Throws
/// what a plain loop would have.
std::vector<std::string> run_in_children(std::size_t count, int jobs,
                                         const std::function<std::string(std::size_t number)>& work);

}  // namespace nvlsim
