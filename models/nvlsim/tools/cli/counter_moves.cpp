#include "nvlsim/tools/cli/counter_moves.h"

#include <fmt/core.h>

#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/toml_file.h"
#include "nvlsim/engine/simulation/simulate.h"
#include "nvlsim/monitoring/telemetry/host.h"
#include "nvlsim/monitoring/telemetry/smi.h"

namespace nvlsim {
namespace {

struct Trial {
  std::string title;
  std::string keys;  // of the fault, without its target
  std::string_view lane;
  bool is_busy = true;
  Time duration = 20 * kMicrosecond;
};

std::vector<Trial> trials_for(int generation) {
  // For each code: a rate that it corrects, one that it does not, and one at which nothing gets through.
  const double corrected = generation == 4 ? 1e-6 : 1e-5;
  const double uncorrected = generation < 4 ? 1e-5 : generation == 4 ? 3e-4 : 1.7e-3;
  constexpr double kHopeless = 0.05;
  constexpr Time kRecovered = 200 * kMicrosecond;
  constexpr Time kGivenUp = 3 * kMillisecond;
  const auto noise = [](double ber, bool is_busy, Time duration) {
    return Trial{fmt::format("`ber` {:.1e}, {}", ber, is_busy ? "busy" : "idle"),
                 fmt::format("kind = 'ber'\nber = {}", ber), "", is_busy, duration};
  };
  std::vector<Trial> trials;
  if (generation >= 4) trials.push_back(noise(corrected, true, 20 * kMicrosecond));
  trials.insert(trials.end(),
                {noise(uncorrected, false, 50 * kMicrosecond),
                 noise(uncorrected, true, 50 * kMicrosecond),
                 noise(kHopeless, true, kGivenUp),
                 {"`link_down` for 3 us", "kind = 'link_down'\nduration = '3us'", "", true, kRecovered},
                 {"`lane_down`", "kind = 'lane_down'", ".lane1", false, kRecovered},
                 {"`link_down`", "kind = 'link_down'", "", false, kGivenUp}});
  return trials;
}

/// Both ends of the first link of gpu0, when the direction `way` of it has the fault.
Snapshot after_trial(const System& system, const Trial& trial, std::string_view way) {
  const std::string faults =
      fmt::format("[[fault]]\ntarget = 'gpu0.link0.{}{}'\nat = '1us'\n{}", way, trial.lane, trial.keys);
  Scenario scenario{
      .system = system,
      .work = SyntheticTraffic{.pattern = trial.is_busy ? "uniform" : "idle", .duration = trial.duration},
      .faults = read_faults(parse_toml(faults, trial.title), system.topology, system.parameters.values())};
  const Result result = simulate(scenario);
  const Host host(result);
  return host.snapshot(host.last_reading());
}

std::string moved_at(const Snapshot& snapshot, PortName port, const LinkParameters& parameters) {
  const LinkReading& link = *snapshot.link(port);
  std::vector<std::string> names;
  for (const auto& [slot, value] : link.values) {
    const Counter& row = counter(slot.id);
    const bool is_clean_bin = slot == CounterSlot{CounterId::FecBin, 0};
    const std::string name = fmt::format("`{}`", row.name);
    if (row.symptom != Symptom::None && !row.is_ber() && !is_clean_bin && value > 0 &&
        (names.empty() || names.back() != name))
      names.push_back(name);
  }
  if (link.status == LinkStatus::Down) {
    names.emplace_back("inactive");
  } else if (link.mbytes_per_s < link_mbytes_per_s(parameters.lanes, parameters.lane_rate_gbps)) {
    names.push_back(speed_text(link.mbytes_per_s));
  }
  std::set<int> codes;
  for (const KernelMessage& message : snapshot.log) {
    if (message.source == port.kind && message.device == port.device && codes.insert(message.code).second)
      names.push_back(message.title());
  }
  return names.empty() ? "nothing" : join(names, ", ");
}

}  // namespace

std::string counter_moves(int generation) {
  const std::string setting = fmt::format("link.generation={}", generation);
  const System pair = load_resolved_system("pair", {setting});
  const System crossbar = load_resolved_system("crossbar", {setting, "topology.gpus=2"});
  const LinkParameters& link = pair.parameters.values().link;
  // Generation 1 had no switch, and that of generation 5 counts as its GPUs do.
  const bool has_own_switch = generation > 1 && generation < 5;
  std::string text = fmt::format(
      "### Generation {}\n\n| Fault | At a receiving GPU | At a sending GPU |{}\n|---|---|---|{}\n",
      generation, has_own_switch ? " At a receiving switch | At a sending switch |" : "",
      has_own_switch ? "---|---|" : "");
  for (const Trial& trial : trials_for(generation)) {
    const Snapshot direct = after_trial(pair, trial, "rx");
    std::vector<std::string> cells{trial.title, moved_at(direct, {DeviceKind::Gpu, 0, 0}, link),
                                   moved_at(direct, {DeviceKind::Gpu, 1, 0}, link)};
    if (has_own_switch) {
      for (const std::string_view way : {"tx", "rx"})
        cells.push_back(moved_at(after_trial(crossbar, trial, way), {DeviceKind::NvSwitch, 0, 0}, link));
    }
    text += fmt::format("| {} |\n", join(cells, " | "));
  }
  return text;
}

}  // namespace nvlsim
