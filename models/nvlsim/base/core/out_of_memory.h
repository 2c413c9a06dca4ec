// A job that is too large for the machine is no bug in nvlsim.
#pragma once

#include <exception>
#include <string>

namespace nvlsim {

/// An allocation has failed, or the system had no room for another process or thread.
bool is_out_of_memory(const std::exception& error);
/// For the user, with the limit that is in force.
std::string out_of_memory_message();

}  // namespace nvlsim
