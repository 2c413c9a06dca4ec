#include "nvlsim/engine/simulation/level_choice.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/engine/flow/limits.h"
#include "nvlsim/engine/simulation/run_cost.h"

namespace nvlsim {
namespace {

std::string size_of(double packets) {
  return packets < 1e6 ? fmt::format("about {:.0f} packets", packets)
                       : fmt::format("about {:.1f} million packets", packets / 1e6);
}

LevelChoice pick(Scenario& scenario, Fidelity level, std::string reason = "") {
  scenario.fidelity = level;
  return {std::move(reason)};
}

LevelChoice choose_for_large_job(Scenario& scenario, const std::string& size) {
  if (const std::string obstacle = sampling_obstacle(scenario); !obstacle.empty())
    return pick(scenario, Fidelity::Packet,
                fmt::format("--fidelity auto picked packet for {}, as {}", size, obstacle));
  scenario.samples_outside_flow_range = formulas_apply(scenario);
  scenario.fidelity = scenario.samples_outside_flow_range ? Fidelity::Flow : Fidelity::Sampled;
  return {.size = size};
}

}  // namespace

std::optional<Fidelity> read_fidelity(std::string_view what, std::string_view text) {
  std::vector<std::string> levels = fidelity_names();
  levels.emplace_back("auto");
  const std::size_t level = choose(what, text, levels);
  return level < fidelity_names().size() ? std::optional(static_cast<Fidelity>(level)) : std::nullopt;
}

void LevelChoice::explain_in(Result& result) const {
  std::string note = reason;
  if (!size.empty()) {
    note = fmt::format(
        "--fidelity auto picked {}, as the job is large ({}) and {} the flow level's tested range",
        result.fidelity, size, result.sampling ? "leaves" : "stays within");
  }
  if (!note.empty()) result.notes.insert(result.notes.begin(), note);
}

LevelChoice choose_level(Scenario& scenario, std::optional<Fidelity> wanted, double small_job_packets) {
  using enum Fidelity;
  if (auto* job = std::get_if<LongJob>(&scenario.work)) {
    job->step_level = wanted;
    return pick(scenario, Flow);
  }
  const auto* work = std::get_if<CollectiveWork>(&scenario.work);
  const double packets = work == nullptr ? 0 : expected_packets(scenario, *work);
  const bool is_small = packets <= small_job_packets;
  const std::string obstacle = sampling_obstacle(scenario);
  if (wanted == Sampled && !obstacle.empty())
    return pick(scenario, Packet, "all of it ran as packets, as " + obstacle);
  if (scenario.probes.zoom && wanted != Flow && !is_small && obstacle.empty() && scenario.rtl_ports.empty()) {
    scenario.probes.zoom->as_bits = wanted == Bit;
    return pick(
        scenario, Sampled,
        wanted == Sampled ? "" : "outside the zoom the job is sampled, as it is large: " + size_of(packets));
  }
  if (wanted) return pick(scenario, *wanted);
  if (!scenario.rtl_ports.empty())
    return pick(scenario, Bit, "--fidelity auto picked bit, which --rtl needs");
  if (work == nullptr) return pick(scenario, std::holds_alternative<Soak>(scenario.work) ? Flow : Packet);
  if (is_small)
    return pick(scenario, Packet, "--fidelity auto picked packet, as the job is small: " + size_of(packets));
  return choose_for_large_job(scenario, size_of(packets));
}

}  // namespace nvlsim
