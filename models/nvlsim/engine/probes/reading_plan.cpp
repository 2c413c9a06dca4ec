#include "nvlsim/engine/probes/reading_plan.h"

#include <cmath>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kMostSamples = 150'000;
/// A link is read when its traffic's rate has moved by this share.
constexpr double kTellingTurn = 0.005;

bool has_steady_load(const Scenario& scenario) {
  const auto* traffic = std::get_if<SyntheticTraffic>(&scenario.work);
  return traffic == nullptr || traffic->pattern == "idle";
}

}  // namespace

bool reads_only_changes(const Scenario& scenario) {
  const std::optional<Time> duration = scenario.duration();
  const Time interval = scenario.sample_interval;
  if (interval == 0 || !duration) return false;
  const std::size_t ports = scenario.system.topology.ports.size();
  // A register that wraps does not rise evenly.
  if (!has_steady_load(scenario) || scenario.has_noisy_links() ||
      scenario.parameters().counters.throughput_bits < 64) {
    check_sample_count(ports, interval, *duration);
    return false;
  }
  const std::int64_t samples = sample_count(interval, *duration);
  if (samples <= kMostPortReadings / static_cast<std::int64_t>(ports)) return false;
  if (samples <= kMostSamples) return true;
  throw InputError(
      "--sample-every is {}, and the run lasts {}; expected a longer interval, as a result holds at most {} "
      "samples of these {} ports",
      exact_time(interval), readable_time(*duration),
      std::max(kMostSamples, kMostPortReadings / static_cast<std::int64_t>(ports)), ports);
}

ReadingPlan::ReadingPlan(const Scenario& scenario, Fabric& fabric)
    : interval_(scenario.sample_interval),
      topology_(scenario.system.topology),
      schedule_(fabric.faults()),
      watches_(topology_.ports.size()) {
  for (std::size_t id = 0; id < watches_.size(); ++id) {
    if (NvLinkPort* port = fabric.nvlink_port(static_cast<PortId>(id)))
      port->end().watch_states(watches_[id]);
  }
}

std::vector<bool> ReadingPlan::links_to_read(Time time, const FluidModel::CountSnapshot* flows) {
  const double clock = flows != nullptr && flows->steps ? *flows->steps : static_cast<double>(time);
  const double advance = clock - std::exchange(clock_, clock);
  std::vector<bool> wanted(watches_.size());
  for (std::size_t id = 0; id < watches_.size(); ++id) {
    Watch& watch = watches_[id];
    const bool turns = flows != nullptr && has_turned(watch, flows->ports[id].raw_tx_bytes, advance);
    if (std::exchange(watch.has_changed, false) || turns || is_struck(static_cast<PortId>(id), time))
      wanted[id] = wanted[index(topology_.ports[id].peer)] = true;
  }
  for (std::size_t id = 0; id < watches_.size(); ++id) {
    if (wanted[id]) watches_[id].slope.reset();
  }
  return wanted;
}

/// A fault begins or ends on either side of this sample, or makes errors now.
bool ReadingPlan::is_struck(PortId receiver, Time time) const {
  const auto is_near = [&](Time edge) {
    return edge > time - interval_ && edge <= later_by(time, interval_);
  };
  for (const Episode* episode : schedule_.episodes_into(receiver, time - interval_)) {
    if (episode->at > later_by(time, interval_)) break;
    const bool makes_errors = episode->holds_at(time) && watches_[index(receiver)].is_up &&
                              !episode->takes_lanes_away() && !episode->is_wiring();
    if (makes_errors || is_near(episode->at) || is_near(episode->until)) return true;
  }
  return false;
}

bool ReadingPlan::has_turned(Watch& watch, Count sent_bytes, double advance) {
  const double bytes =
      static_cast<double>(sent_bytes) - static_cast<double>(std::exchange(watch.sent_bytes, sent_bytes));
  if (advance <= 0) return false;
  if (!watch.slope) watch.slope = bytes / advance;
  const double expected = *watch.slope * advance;
  // Counts are rounded to whole packets.
  return std::abs(bytes - expected) > kTellingTurn * expected + kMaxPacketFlits * kFlitBytes;
}

}  // namespace nvlsim
