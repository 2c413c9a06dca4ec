#include "nvlsim/data/scenario/presets.h"

#include <algorithm>
#include <array>

namespace nvlsim {
namespace {

struct PresetFile {
  std::string_view path;
  std::string_view text;
};

constexpr std::array kPresetFiles{
#include "preset_files.inc"
};
constexpr std::string_view kSystemsFolder = "systems/";

TomlValue read_preset(const std::string& path) {
  const auto* const file = std::ranges::find(kPresetFiles, path, &PresetFile::path);
  if (file == kPresetFiles.end()) throw std::logic_error("no preset " + path);
  return parse_toml(file->text, fmt::format("models/presets/{}.toml", path));
}

}  // namespace

std::vector<std::string> system_preset_names() {
  std::vector<std::string> names;
  for (const PresetFile& file : kPresetFiles) {
    if (file.path.starts_with(kSystemsFolder)) names.emplace_back(file.path.substr(kSystemsFolder.size()));
  }
  return names;
}

TomlValue system_preset(std::string_view name) {
  return read_preset(fmt::format("{}{}", kSystemsFolder, name));
}

TomlValue generation_preset(int generation) {
  return read_preset(fmt::format("generations/nvlink{}", generation));
}

TomlValue protocol_preset(std::string_view protocol) {
  return read_preset(fmt::format("protocols/{}", protocol));
}

TomlValue calibration_preset(std::string_view family) {
  return read_preset(fmt::format("calibration/{}", family));
}

}  // namespace nvlsim
