#pragma once

#include <string>

namespace nvlsim {

/// Runs the library's NVLSIM_PLUGIN function, once. Only --plugin calls this, as a plug-in is code: no file
/// that nvlsim reads can load one. Throws InputError.
void load_plugin(const std::string& path);

}  // namespace nvlsim
