#include "nvlsim/data/scenario/system_file.h"

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/scenario/presets.h"

namespace nvlsim {
namespace {

std::string first_part(std::string_view key) { return std::string(key.substr(0, key.find('.'))); }

void read_preset_settings(const TomlValue& file, std::vector<Setting>& settings) {
  for (std::size_t basis = 0; basis < basis_names().size(); ++basis) {
    const TomlValue* table = file.find(basis_names()[basis]);
    if (table == nullptr) continue;
    for (const TomlValue& value : table->flattened()) {
      settings.push_back(
          {value.key(), value.text(), static_cast<Basis>(basis), Author::Preset, value.line()});
    }
  }
}

/// Whatever does not describe the system itself is a parameter.
void read_user_settings(const TomlValue& file, std::vector<Setting>& settings) {
  std::vector<std::string> known{"extends", "description", "gpu_model", "devices", "wire"};
  const std::size_t own_keys = known.size();
  for (const ParameterRecord& record : ParameterSet().records()) {
    const std::string group = first_part(record.key);
    if (std::ranges::find(known, group) == known.end()) known.push_back(group);
  }
  const auto is_parameter = [&](const TomlValue& value) {
    return with_context(value.line(), [&] { return choose("key", first_part(value.key()), known); }) >=
           own_keys;
  };
  for (const TomlValue& value : file.flattened()) {
    if (is_parameter(value))
      settings.push_back({value.key(), value.text(), Basis::Assumed, Author::User, value.line()});
  }
  // 'devices.gpus' in quotes is no member of [devices], and would be passed over.
  for (const TomlValue& member : file.members()) {
    if (contains(member.key(), ".") && !is_parameter(member))
      throw InputError("{}: expected this key without quotes", member.where());
  }
}

class WiringReader {
 public:
  WiringReader(const TopologyParameters& parameters, std::set<std::string>& keys_used)
      : parameters_(parameters), keys_used_(keys_used) {}

  Layout layout(const std::vector<TomlValue>& tables) {
    for (const TomlValue& table : tables) {
      table.allow_only(
          {"gpus", "cpus", "switches", "nodes", "racks", "switches_per_tray", "pcie", "forwarding"});
    }
    const auto latest = [&](std::string_view key) {
      const TomlValue* value = nullptr;
      for (const TomlValue& table : tables) {
        if (const TomlValue* given = table.find(key)) value = given;
      }
      return value;
    };
    const auto flag = [&](std::string_view key) {
      const auto parse = [](std::string_view text) { return choose("value", text, {"false", "true"}) == 1; };
      return latest(key) != nullptr && latest(key)->read(parse);
    };
    return {.gpus = count(latest("gpus"), 0, kMaxEndpoints),
            .cpus = count(latest("cpus"), 0, kMaxEndpoints),
            .switches = count(latest("switches"), 0, kMaxSwitches),
            .nodes = count(latest("nodes"), 1, kMaxEndpoints),
            .racks = count(latest("racks"), 1, kMaxEndpoints),
            .switches_per_tray = count(latest("switches_per_tray"), 0, kMaxSwitches),
            .pcie = flag("pcie"),
            .forwarding = flag("forwarding")};
  }

  WireRule rule(const TomlValue& wire) {
    wire.allow_only({"from", "to", "links", "planes", "repeat", "kind", "link", "mesh", "torus"});
    const TomlValue* torus = wire.find("torus");
    const TomlValue* grid = torus != nullptr ? torus : wire.find("mesh");
    if (grid != nullptr && (wire.find("to") != nullptr || (torus != nullptr && wire.find("mesh") != nullptr)))
      throw InputError("{}: expected only one of 'to', 'mesh' and 'torus'", wire.line());
    const auto parse_links = [&](std::string_view text) {
      const std::optional<int> named = parameter(text);
      return named ? *named : parse_number(text);
    };
    const auto parse_kind = [](std::string_view text) {
      return choose("kind", text, {"nvlink", "c2c"}) == 1;
    };
    return {.from = end(wire.at("from")),
            .to = grid == nullptr ? end(wire.at("to")) : "",
            .links = wire.read_or("links", parse_links, 1),
            .planes = count(wire.find("planes"), 1, kMaxSwitches),
            .repeat = count(wire.find("repeat"), 1, kMaxSwitches),
            .c2c = wire.read_or("kind", parse_kind, false),
            .grid = grid == nullptr ? std::vector<int>() : sides(*grid),
            .wraps = torus != nullptr,
            .where = wire.line()};
  }

 private:
  static std::string end(const TomlValue& groups) {
    std::string text;
    for (const TomlValue& group : groups.items()) text += group.text() + " ";
    return text;
  }

  /// [4, 4, 2] or "4x4x2".
  static std::vector<int> sides(const TomlValue& grid) {
    std::vector<int> found;
    for (const TomlValue& item : grid.items()) {
      item.read([&](std::string_view text) {
        for (const std::string_view side : words_of(text, "xX*, "))
          found.push_back(static_cast<int>(require_in_range(parse_integer(side), 1, kMaxEndpoints)));
      });
    }
    if (found.empty()) throw InputError("{}: expected its sides, such as [4, 4]", grid.where());
    return found;
  }

  std::optional<int> parameter(std::string_view text) {
    const std::string key = lower_case(trim(text));
    if (key != "topology.gpus" && key != "topology.links") return std::nullopt;
    keys_used_.insert(key);
    return key == "topology.gpus" ? parameters_.gpus : parameters_.links;
  }

  /// A count that is left out takes its least value.
  int count(const TomlValue* value, int least, int most) {
    if (value == nullptr) return least;
    return value->read([&](std::string_view text) {
      const std::optional<int> named = parameter(text);
      return static_cast<int>(require_in_range(named ? *named : parse_integer(text), least, most));
    });
  }

  const TopologyParameters& parameters_;
  std::set<std::string>& keys_used_;
};

}  // namespace

SystemFile read_system_file(const TomlValue& file, Author author) {
  SystemFile system;
  if (const TomlValue* base = file.find("extends")) {
    const std::vector<std::string> names = system_preset_names();
    const std::size_t chosen =
        base->read([&](std::string_view name) { return choose("preset", name, names); });
    system = read_system_file(system_preset(names[chosen]), Author::Preset);
  }
  if (author == Author::Preset) {
    read_preset_settings(file, system.settings);
  } else {
    read_user_settings(file, system.settings);
  }
  system.where = file.line();
  system.description = file.read_or("description", printable, system.description);
  system.gpu_model = file.read_or("gpu_model", printable, system.gpu_model);
  if (const TomlValue* devices = file.find("devices")) system.device_tables.push_back(*devices);
  if (const TomlValue* wires = file.find("wire"))
    system.wires.assign(wires->items().begin(), wires->items().end());
  return system;
}

std::vector<Setting> link_settings_of(const TomlValue& wire) {
  std::vector<Setting> settings;
  for (const TomlValue& value : wire.flattened()) {
    if (canonical(first_part(value.key())) != "link") continue;
    if (!contains(value.key(), "."))
      throw InputError("{}: did you mean 'links', or a key such as link.latency?", value.where());
    settings.push_back({value.key(), value.text(), Basis::Assumed, Author::User, value.line()});
  }
  return settings;
}

Blueprint blueprint_of(const SystemFile& file, const TopologyParameters& parameters,
                       std::set<std::string>& keys_used) {
  if (file.device_tables.empty()) {
    throw InputError(
        "{}: describes no system; expected extends = \"PRESET\", a [devices] table, or the rows of "
        "nvidia-smi topo -m",
        file.where);
  }
  WiringReader reader(parameters, keys_used);
  Blueprint blueprint{.layout = reader.layout(file.device_tables), .where = file.where};
  for (const TomlValue& wire : file.wires) {
    WireRule& rule = blueprint.wires.emplace_back(reader.rule(wire));
    if (link_settings_of(wire).empty()) continue;
    if (rule.c2c)
      throw InputError("{}: a c2c wire takes no link.* keys; set c2c.* for the system", rule.where);
    rule.wire = static_cast<int>(blueprint.wires.size());
  }
  return blueprint;
}

}  // namespace nvlsim
