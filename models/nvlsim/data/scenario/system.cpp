#include "nvlsim/data/scenario/system.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/inferred_system.h"
#include "nvlsim/data/scenario/presets.h"
#include "nvlsim/data/scenario/system_file.h"
#include "nvlsim/data/scenario/unread_settings.h"

namespace nvlsim {
namespace {

constexpr int kProjectedGeneration = 6;
constexpr std::string_view kAdvertisedRate = "link.advertised_GBps";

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

std::set<std::string> canonical_keys(const std::vector<Setting>& settings) {
  std::set<std::string> keys;
  for (const Setting& setting : settings) keys.insert(canonical(setting.key));
  return keys;
}

/// A family that nobody has measured takes its neighbour's values, as assumptions.
std::vector<Setting> calibration_of(const std::string& family) {
  const std::string measured = family == "nvlink6" ? "nvlink5" : family == "pcie3" ? "pcie4" : family;
  std::vector<Setting> settings = read_system_file(calibration_preset(measured), Author::Preset).settings;
  for (Setting& setting : settings) setting.basis = measured == family ? Basis::Calibrated : Basis::Assumed;
  return settings;
}

/// A link with other lanes than the usual one is advertised in proportion.
void scale_advertised_rate(const LinkParameters& usual, ParameterSet& parameters) {
  const auto raw_gbps = [](const LinkParameters& link) { return link.lanes * link.lane_rate_gbps; };
  const double scale = raw_gbps(parameters.values().link) / raw_gbps(usual);
  if (scale == 1) return;
  parameters.assign(kAdvertisedRate, fmt::format("{}", usual.advertised_gbytes_per_s * scale),
                    Basis::Assumed);
}

/// The settings choose the generation and the wiring, and so the family. What those two bring goes
/// underneath.
void fill_in_presets(const std::vector<Setting>& settings, System& system) {
  const std::set<std::string> given = canonical_keys(settings);
  const auto fill_in = [&](std::vector<Setting> preset) {
    std::erase_if(preset, [&](const Setting& setting) { return given.contains(canonical(setting.key)); });
    assign_all(preset, system.parameters);
  };
  const int generation = system.parameters.values().link.generation;
  const std::vector<Setting> preset =
      read_system_file(generation_preset(generation), Author::Preset).settings;
  fill_in(preset);
  ParameterSet usual;
  assign_all(preset, usual);
  fill_in({{"link.rated_gbps", to_text(usual.record("link.lane_rate_gbps").value), Basis::Assumed}});
  if (!given.contains(canonical(kAdvertisedRate)))
    scale_advertised_rate(usual.values().link, system.parameters);
  for (const std::string& name : calibrations_of(system)) fill_in(calibration_of(name));
  if (system.parameters.values().link.protocol == LinkProtocol::NvLink) return;
  const std::string protocol = to_text(system.parameters.record("link.protocol").value);
  fill_in(read_system_file(protocol_preset(protocol), Author::Preset).settings);
}

/// Devices pass packets from link to link as they are, so all links must agree on what a packet is.
bool may_differ_by_wire(std::string_view key) {
  constexpr auto kOfAllLinks = std::to_array<std::string_view>(
      {"link.protocol", "link.generation", "link.header_bytes", "link.response_bytes",
       "link.address_extension_bytes", "link.byte_enable_bytes", "link.pad_bytes", "link.max_payload_bytes",
       "link.virtual_channels"});
  return std::ranges::find(kOfAllLinks, key) == kOfAllLinks.end();
}

void read_wire_settings(const SystemFile& file, System& system) {
  for (int wire = 1; wire <= std::ssize(file.wires); ++wire) {
    for (const Setting& setting : link_settings_of(file.wires[wire - 1])) {
      ParameterSet trial;
      assign_all({setting}, trial);
      const ParameterRecord record = trial.record(setting.key);
      if (!may_differ_by_wire(record.key))
        throw InputError("{}: {} must be the same on every link; set it outside the wire", setting.where,
                         record.key);
      system.wires[wire].where = file.wires[wire - 1].line();
      system.wires[wire].texts[record.key] = to_text(record.value);
    }
  }
}

void ask_for_routing(const Parameters& parameters, Blueprint& blueprint) {
  if (const std::string& routing = parameters.fabric.routing; routing != "auto")
    blueprint.paths = routing == "up_down" ? PathChoice::UpDown : PathChoice::Shortest;
  if (parameters.link.virtual_channels != kAuto) blueprint.vc_sets = parameters.link.virtual_channels / 2;
}

/// The lanes share the rate that a pasted text gives for a link, unless the user has set their own.
void assign_pasted_rate(const Source& source, System& system) {
  const std::set<std::string> given = canonical_keys(source.file.settings);
  const auto is_set = [&](std::string_view key) { return given.contains(canonical(key)); };
  if (!source.inferred || !source.inferred->link_mbytes_per_s || is_set("link.lane_rate_gbps")) return;
  const double gbytes_per_s = *source.inferred->link_mbytes_per_s / 1000.0;
  with_context("the rate of a link in " + source.name, [&] {
    const double lane_rate_gbps = 8 * gbytes_per_s / system.parameters.values().link.lanes;
    system.parameters.assign("link.lane_rate_gbps", fmt::format("{}", lane_rate_gbps), Basis::Assumed);
    if (!is_set("link.rated_gbps")) system.parameters.values().link.rated_gbps = lane_rate_gbps;
    if (!is_set(kAdvertisedRate))
      system.parameters.assign(kAdvertisedRate, fmt::format("{}", gbytes_per_s), Basis::Assumed);
  });
}

/// Refuses those for a part that the system lacks.
void note_user_keys(const std::vector<Setting>& settings, System& system,
                    const std::set<std::string>& topology_keys_used) {
  const Features has = features_of(system);
  for (const Setting& setting : settings) {
    if (setting.author != Author::User) continue;
    const ParameterRecord record = system.parameters.record(setting.key);
    const bool is_unwired = record.key.starts_with("topology.") && !topology_keys_used.contains(record.key);
    const std::string_view reason =
        is_unwired ? "whose wiring does not use it" : why_refused(record.needs, has);
    if (!reason.empty())
      throw InputError("{}: {} has no effect on {}, {}", setting.where, record.key, system.name, reason);
    system.user_keys.insert(record.key);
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
    notes.emplace_back("NVLink 6 is a projection: the link layer of generation 5, at the public rate");
  }
  if (has_nvlink && system.parameters.values().link.protocol != LinkProtocol::NvLink) {
    notes.push_back(fmt::format("the {} links follow public descriptions, and claim no conformance",
                                to_text(system.parameters.record("link.protocol").value)));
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
  Blueprint blueprint =
      source.inferred ? source.inferred->blueprint
                      : blueprint_of(source.file, system.parameters.values().topology, topology_keys_used);
  ask_for_routing(system.parameters.values(), blueprint);
  system.topology = build_topology(blueprint);
  fill_in_presets(source.file.settings, system);
  assign_pasted_rate(source, system);
  read_wire_settings(source.file, system);
  note_user_keys(source.file.settings, system, topology_keys_used);
  system.notes = notes_on(system, source, blueprint);
  return system;
}

ParameterSet parameters_on(const System& system, int wire) {
  ParameterSet parameters = system.parameters;
  if (wire == 0) return parameters;
  const std::map<std::string, std::string>& own = system.wires.at(wire).texts;
  for (const auto& [key, text] : own) {
    parameters.assign(key, text, Basis::Assumed);
    // The wire's word is the more particular.
    if (key == "link.latency") parameters.assign("trunk.latency", "auto", Basis::Assumed);
    if (!key.starts_with("link.credits.")) continue;
    for (const std::string device : {"gpu", "switch"})
      parameters.assign(device + key.substr(key.find('.')), "auto", Basis::Assumed);
  }
  if (!own.contains(std::string(kAdvertisedRate)))
    scale_advertised_rate(system.parameters.values().link, parameters);
  return parameters;
}

std::vector<LinkParameters> links_as_set(const System& system) {
  std::vector<LinkParameters> links{system.parameters.values().link};
  for (const auto& [wire, settings] : system.wires) links.push_back(link_as_set(system, wire));
  return links;
}

std::vector<std::string> calibrations_of(const System& system) {
  const Parameters& parameters = system.parameters.values();
  if (system.topology.count(LinkKind::NvLink) == 0)
    return {fmt::format("pcie{}", parameters.pcie.generation)};
  if (parameters.link.generation == 5 && system.topology.count(LinkKind::C2c) > 0)
    return {"nvlink5", "grace-blackwell"};
  return {fmt::format("nvlink{}", parameters.link.generation)};
}

}  // namespace nvlsim
