#include "nvlsim/scenario/system.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "nvlsim/core/files.h"
#include "nvlsim/core/text.h"
#include "nvlsim/scenario/presets.h"
#include "nvlsim/scenario/system_file.h"
#include "nvlsim/topology/inferred_system.h"

namespace nvlsim {
namespace {

constexpr int kProjectedGeneration = 6;

/// What --system names.
struct Source {
  std::string name;
  SystemFile file;
  std::optional<InferredSystem> inferred;  // from a pasted matrix
  Author author = Author::User;
};

Source read_source(const std::string& name_or_file) {
  const std::vector<std::string> presets = system_preset_names();
  std::error_code absent;
  const bool is_file = name_or_file.find_first_of("./") != std::string::npos ||
                       (std::ranges::find(presets, name_or_file) == presets.end() &&
                        std::filesystem::is_regular_file(name_or_file, absent));
  if (!is_file) {
    const std::string& name = presets[choose("system", name_or_file, presets)];
    return {.name = name,
            .file = read_system_file(system_preset(name), Author::Preset),
            .author = Author::Preset};
  }
  const std::string text = read_file(name_or_file);
  Source source{.name = printable(std::filesystem::path(name_or_file).stem().string())};
  if (const auto matrix = read_smi_matrix(text, name_or_file)) {
    source.inferred = infer_system(*matrix, name_or_file, read_link_mbytes_per_s(text));
    source.file.description = "read from the output of nvidia-smi topo -m";
    source.file.settings.push_back(
        {"link.generation", std::to_string(source.inferred->generation), Basis::Assumed, Author::Preset});
  } else {
    source.file = read_system_file(parse_toml(text, name_or_file), Author::User);
  }
  return source;
}

Setting parse_setting(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw InputError("--set: found {}; expected KEY=VALUE, such as link.latency=200ns", in_quotes(text));
  }
  return {std::string(trim(text.substr(0, equals))), std::string(text.substr(equals + 1)), Basis::Assumed,
          Author::User, "--set"};
}

void assign_all(const std::vector<Setting>& settings, ParameterSet& parameters) {
  for (const Setting& setting : settings) {
    with_context(setting.where, [&] { parameters.assign(setting.key, setting.text, setting.basis); });
  }
}

/// A family that nobody has measured takes its neighbour's values, as assumptions.
std::vector<Setting> calibration_of(const std::string& family) {
  const std::string measured = family == "nvlink6" ? "nvlink5" : family == "pcie3" ? "pcie4" : family;
  std::vector<Setting> settings = read_system_file(calibration_preset(measured), Author::Preset).settings;
  for (Setting& setting : settings) setting.basis = measured == family ? Basis::Calibrated : Basis::Assumed;
  return settings;
}

/// The settings choose the generation and the wiring, and so the family. What those two bring goes
/// underneath.
void fill_in_presets(const std::vector<Setting>& settings, System& system) {
  std::set<std::string> given;
  for (const Setting& setting : settings) given.insert(canonical(setting.key));
  const auto fill_in = [&](std::vector<Setting> preset) {
    std::erase_if(preset, [&](const Setting& setting) { return given.contains(canonical(setting.key)); });
    assign_all(preset, system.parameters);
  };
  const int generation = system.parameters.values().link.generation;
  fill_in(read_system_file(generation_preset(generation), Author::Preset).settings);
  fill_in(calibration_of(family_of(system)));
}

/// The lanes share the rate that a pasted text gives for a link, unless the user has set their own.
void assign_pasted_rate(const Source& source, System& system) {
  const auto is_set = [&](std::string_view key) {
    return std::ranges::any_of(source.file.settings, [&](const Setting& setting) {
      return canonical(setting.key) == canonical(key);
    });
  };
  if (!source.inferred || !source.inferred->link_mbytes_per_s || is_set("link.lane_rate_gbps")) return;
  const double gbytes_per_s = *source.inferred->link_mbytes_per_s / 1000.0;
  with_context("the rate of a link in " + source.name, [&] {
    const double lane_rate_gbps = 8 * gbytes_per_s / system.parameters.values().link.lanes;
    system.parameters.assign("link.lane_rate_gbps", fmt::format("{}", lane_rate_gbps), Basis::Assumed);
    if (!is_set("link.advertised_GBps"))
      system.parameters.assign("link.advertised_GBps", fmt::format("{}", gbytes_per_s), Basis::Assumed);
  });
}

/// Why `key` could change nothing in this system, if that is so.
std::optional<std::string_view> why_idle(const std::string& key, const Topology& topology,
                                         const std::set<std::string>& topology_keys_used) {
  // PCIe and C2C links have rates and latencies of their own.
  constexpr std::array<std::string_view, 7> kNvlinkOnly{"link.generation", "link.lane", "link.advertised",
                                                        "link.latency",    "link.pam4", "link.precoding",
                                                        "link.fec."};
  const auto lacks = [&](auto kind) { return topology.count(kind) == 0; };
  if (key.starts_with("topology.") && !topology_keys_used.contains(key))
    return "whose wiring does not use it";
  if (key.starts_with("trunk.") && lacks(LinkKind::Trunk)) return "which has no trunks";
  if (key.starts_with("c2c.") && lacks(LinkKind::C2c)) return "which has no NVLink-C2C";
  if (key.starts_with("pcie.") && lacks(LinkKind::Pcie)) return "where nothing travels over PCIe";
  if (key.starts_with("switch.") && lacks(DeviceKind::NvSwitch) && lacks(DeviceKind::PcieSwitch)) {
    return "which has no switch";
  }
  const bool nvlink_only =
      std::ranges::any_of(kNvlinkOnly, [&](auto start) { return key.starts_with(start); });
  if (nvlink_only && lacks(LinkKind::NvLink)) return "which has no NVLink";
  return std::nullopt;
}

void refuse_idle_settings(const std::vector<Setting>& settings, const System& system,
                          const std::set<std::string>& topology_keys_used) {
  for (const Setting& setting : settings) {
    if (setting.author != Author::User) continue;
    const std::string key = lower_case(trim(setting.key));
    if (const auto reason = why_idle(key, system.topology, topology_keys_used)) {
      throw InputError("{}: {} has no effect on {}, {}", setting.where, key, system.name, *reason);
    }
  }
}

std::vector<std::string> notes_on(const System& system, const Source& source, const Blueprint& blueprint) {
  const int generation = system.parameters.values().link.generation;
  const auto is_given_by = [&](Author author) {
    return std::ranges::any_of(source.file.settings, [&](const Setting& setting) {
      return setting.author == author && canonical(setting.key) == "link.generation";
    });
  };
  const bool has_nvlink = system.topology.count(LinkKind::NvLink) > 0;
  std::vector<std::string> notes;
  if (source.inferred && has_nvlink) {
    notes = {is_given_by(Author::User) ? fmt::format("took NVLink generation {}, as set", generation)
                                       : source.inferred->generation_note,
             source.inferred->switch_note};
  } else if (source.author == Author::User && has_nvlink && !is_given_by(Author::User) &&
             !is_given_by(Author::Preset)) {
    notes = {fmt::format("took NVLink generation {}, as link.generation is not set", generation)};
  }
  const bool pcie_added =
      system.topology.count(LinkKind::Pcie) > 0 && (source.inferred || !blueprint.layout.pcie);
  if (source.author == Author::User && pcie_added) {
    notes.push_back(fmt::format("GPUs that share no NVLink route use PCIe {}, through one switch",
                                system.parameters.values().pcie.generation));
  }
  if (generation == kProjectedGeneration) {
    notes.emplace_back("NVLink 6 is a projection: the link of generation 5, with up to 36 on a GPU");
  }
  return notes;
}

}  // namespace

System load_system(const std::string& name_or_file, const std::vector<std::string>& settings) {
  Source source = read_source(name_or_file);
  for (const std::string& setting : settings) source.file.settings.push_back(parse_setting(setting));
  System system{
      .name = source.name, .description = source.file.description, .gpu_model = source.file.gpu_model};
  assign_all(source.file.settings, system.parameters);

  std::set<std::string> topology_keys_used;
  const Blueprint blueprint =
      source.inferred ? source.inferred->blueprint
                      : blueprint_of(source.file, system.parameters.values().topology, topology_keys_used);
  system.topology = build_topology(blueprint);
  fill_in_presets(source.file.settings, system);
  assign_pasted_rate(source, system);
  refuse_idle_settings(source.file.settings, system, topology_keys_used);
  system.notes = notes_on(system, source, blueprint);
  return system;
}

std::string family_of(const System& system) {
  const Parameters& parameters = system.parameters.values();
  return system.topology.count(LinkKind::NvLink) > 0 ? fmt::format("nvlink{}", parameters.link.generation)
                                                     : fmt::format("pcie{}", parameters.pcie.generation);
}

}  // namespace nvlsim
