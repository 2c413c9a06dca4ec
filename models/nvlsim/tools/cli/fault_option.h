#pragma once

#include <string>
#include <vector>

#include "nvlsim/base/core/toml_file.h"

namespace nvlsim {

/// The fault file that these values of --fault stand for. Each is one [[fault]] on one line, such as
/// "kind=bit_flip target=gpu0.link3.rx packet=7 bits=[0,9]". Throws InputError.
TomlValue fault_file_of(const std::vector<std::string>& options);

}  // namespace nvlsim
