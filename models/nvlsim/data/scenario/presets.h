// The files of models/presets, which are built into the binary.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/core/toml_file.h"

namespace nvlsim {

std::vector<std::string> system_preset_names();
/// `name` is one of system_preset_names().
TomlValue system_preset(std::string_view name);
TomlValue generation_preset(int generation);
TomlValue protocol_preset(std::string_view protocol);

/// `family` names a file of models/presets/calibration, such as "nvlink4" or "pcie5".
TomlValue calibration_preset(std::string_view family);

}  // namespace nvlsim
