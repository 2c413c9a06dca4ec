// The TOML form of a system, which presets and users' files share.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "nvlsim/base/core/parameter_set.h"
#include "nvlsim/base/core/toml_file.h"
#include "nvlsim/base/topology/blueprint.h"

namespace nvlsim {

/// Presets give each value its basis. Users' values are assumed, and must have an effect.
enum class Author : std::uint8_t { Preset, User };

struct Setting {
  std::string key;
  std::string text;
  Basis basis;
  Author author;
  std::string where;
};

/// A file laid over the presets that it extends. The wiring stays TOML, as it may depend on parameters.
struct SystemFile {
  std::string where;
  std::string description;
  std::string gpu_model = "Generic GPU";
  std::vector<Setting> settings;         // later ones override earlier ones
  std::vector<TomlValue> device_tables;  // likewise
  std::vector<TomlValue> wires;
};

SystemFile read_system_file(const TomlValue& file, Author author);

/// The link.* keys of one of SystemFile::wires.
std::vector<Setting> link_settings_of(const TomlValue& wire);

/// A count may be given as "topology.gpus" or "topology.links"; those that are go into `keys_used`.
Blueprint blueprint_of(const SystemFile& file, const TopologyParameters& parameters,
                       std::set<std::string>& keys_used);

}  // namespace nvlsim
