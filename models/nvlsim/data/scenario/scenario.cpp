#include "nvlsim/data/scenario/scenario.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/framing.h"
#include "nvlsim/data/scenario/auto_parameters.h"

namespace nvlsim {
namespace {

void check_soak(const Soak& soak, const Scenario& scenario) {
  // A link whose heat and errors hold each other in check is looked at several times in each time constant.
  constexpr Time kMostTimeConstants = 100'000;
  for (const LinkParameters& link : scenario.parameters().links) {
    if (const std::string_view key = key_outside_nvlink_format(link); !key.empty())
      throw InputError(
          "a burn-in runs at the flow level, which has only NVLink's framing, and {} departs from it", key);
  }
  if (scenario.fidelity != Fidelity::Flow || scenario.probes.zoom)
    throw InputError(
        "a burn-in runs at the flow level; for packets, use `nvlsim traffic permutation --load 1`");
  if (const Time shortest = soak.duration / kMostTimeConstants;
      scenario.parameters().heat.time_constant < shortest) {
    throw InputError("heat.time_constant is {}; expected at least {} for a burn-in of {}",
                     exact_time(scenario.parameters().heat.time_constant), exact_time(shortest),
                     readable_time(soak.duration));
  }
}

void check_bit_level(const LinkParameters& link) {
  require_nvlink_format(link, "the bit level");
  if (totals_fit_header(link)) return;
  throw InputError(
      "the bit level's header cannot count buffers this deep: link.replay.depth_flits is {} (at most {}), "
      "and link.credits.headers and data_flits are {} and {} (at most {}, or a quarter of that if shared)",
      link.replay.depth_flits, (1 << kSequenceBits) - 1,
      std::max(link.gpu_credits.headers, link.switch_credits.headers),
      std::max(link.gpu_credits.data_flits, link.switch_credits.data_flits), (1 << kCreditBits) - 1);
}

void check_algorithm(const CollectiveWork& work, const System& system) {
  const std::string& name = algorithm_names()[index(work.algorithm)];
  if (work.algorithm == Algorithm::Nvls && work.protocol > Protocol::Simple)
    throw InputError("nvls has only the simple protocol, not {}", protocol_names()[index(work.protocol)]);
  if (work.algorithm >= Algorithm::OneShot && work.protocol != Protocol::Auto)
    throw InputError("{} does not use NCCL, so it has no protocol {}", name,
                     protocol_names()[index(work.protocol)]);
  if ((work.algorithm == Algorithm::Nvls || work.algorithm == Algorithm::Multimem) && !has_sharp(system)) {
    throw InputError(
        "{} needs switches that reduce (NVLink 4 on, or switch.sharp.groups above 0), wired as a tree "
        "and with no GPU that forwards, and {} has none",
        name, printable(system.name));
  }
}

}  // namespace

std::optional<Time> Scenario::duration() const {
  return std::visit(
      [](const auto& any) -> std::optional<Time> {
        if constexpr (requires { any.duration; }) return any.duration;
        return std::nullopt;
      },
      work);
}

const std::vector<std::string>& fidelity_names() {
  static const std::vector<std::string> names{"bit", "packet", "sampled", "flow"};
  return names;
}

const std::vector<std::string>& algorithm_names() {
  static const std::vector<std::string> names{"auto",     "ring",     "tree",    "nvls",
                                              "one_shot", "two_shot", "multimem"};
  return names;
}

const std::vector<std::string>& protocol_names() {
  static const std::vector<std::string> names{"auto", "simple", "ll", "ll128"};
  return names;
}

const std::vector<std::string>& launch_names() {
  static const std::vector<std::string> names{"per-gpu", "single-thread", "graph"};
  return names;
}

const std::vector<std::string>& library_names() {
  static const std::vector<std::string> names{"auto", "nccl", "vllm", "trtllm"};
  return names;
}

System load_resolved_system(const std::string& name_or_file, const std::vector<std::string>& settings) {
  System system = load_system(name_or_file, settings);
  system.as_set = system.parameters;
  resolve_parameters(system);
  return system;
}

bool is_stationary(const Scenario& scenario) {
  const auto* traffic = std::get_if<SyntheticTraffic>(&scenario.work);
  const auto lasts = [](const Fault& fault) {
    return (fault.at == kBoot || (fault.at == 0 && fault.kind == FaultKind::Ber)) &&
           fault.duration == kNever && fault.ramp_steps() == 0;
  };
  return traffic != nullptr && traffic->pattern != "idle" && traffic->load > 0 &&
         std::ranges::none_of(traffic->flows, &TrafficFlow::is_timed) &&
         std::ranges::all_of(scenario.faults, lasts);
}

void outlast_dead_links(System& system) {
  const std::string key = "fabric.on_link_failure";
  if (!system.user_keys.contains(key)) system.parameters.assign(key, "reroute", Basis::Assumed);
}

void require_nvlink_format(const LinkParameters& link, std::string_view user) {
  const std::string_view key =
      link.virtual_channels > kVcs ? "link.virtual_channels" : key_outside_nvlink_format(link);
  if (!key.empty())
    throw InputError("{} has only NVLink's format of flits, and {} departs from it", user, key);
}

bool has_sharp(const System& system) {
  return system.parameters.values().nvswitch.sharp.groups > 0 && system.topology.copies_form_trees &&
         system.topology.count(DeviceKind::NvSwitch) > 0;
}

void check(const Scenario& scenario) {
  if (scenario.carries_bits()) std::ranges::for_each(scenario.parameters().links, check_bit_level);
  if (const auto* soak = std::get_if<Soak>(&scenario.work)) check_soak(*soak, scenario);
  if (const CollectiveWork* work = scenario.collectives()) check_algorithm(*work, scenario.system);
}

}  // namespace nvlsim
