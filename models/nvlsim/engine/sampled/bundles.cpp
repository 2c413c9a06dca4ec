#include "nvlsim/engine/sampled/bundles.h"

#include <cmath>
#include <map>

namespace nvlsim {
namespace {

/// Heat moves error rates all the time. Rates of delivery within 0.3% count as equal, and those of errors
/// within 4%.
constexpr double kGoodputSteps = 256;
constexpr double kFailureSteps = 16;
/// No measurement would see one. They are drawn at their own rate.
constexpr double kRareFailuresPerPs = 1.0 / kMillisecond;

std::int64_t step_of(double rate, double steps_per_octave) {
  return rate > 0 ? std::llround(std::log2(rate) * steps_per_octave) : 0;
}

void keep_each_once(std::vector<BundleId>& bundles) {
  std::ranges::sort(bundles);
  bundles.erase(std::unique(bundles.begin(), bundles.end()), bundles.end());
}

}  // namespace

Bundles::Bundles(const Network& network) : network_(network) {
  const Topology& topology = network.topology;
  std::map<std::pair<DeviceId, DeviceId>, BundleId> known;
  for (std::size_t id = 0; id < topology.ports.size(); ++id) {
    const auto port = static_cast<PortId>(id);
    // Endpoints come before switches.
    const DeviceId low = std::min(topology[port].device, topology.across(port));
    const DeviceId high = std::max(topology[port].device, topology.across(port));
    const bool is_uplink = is_endpoint(topology[low].kind) && !is_endpoint(topology[high].kind);
    const auto [found, is_new] = known.try_emplace({low, is_uplink ? low : high}, ports_.size());
    if (is_new) ports_.emplace_back();
    ports_[found->second].push_back(port);
    by_resource_.push_back(found->second);
  }
  while (by_resource_.size() < network.paths.resource_count()) {
    by_resource_.push_back(static_cast<BundleId>(ports_.size()));
    ports_.emplace_back();
  }
  states_.resize(ports_.size());
}

const std::vector<BundleId>& Bundles::of(StageId stage) {
  by_stage_.resize(network_.paths.stage_count());
  std::vector<BundleId>& bundles = by_stage_[stage];
  if (!bundles.empty()) return bundles;
  for (const Portion& portion : network_.paths[stage].portions)
    bundles.push_back(by_resource_[portion.resource]);
  keep_each_once(bundles);
  return bundles;
}

std::vector<BundleId> Bundles::of(const Hop& hop) {
  std::vector<BundleId> bundles;
  bundles.reserve(hop.legs.size());
  for (const Leg& leg : hop.legs) std::ranges::copy(of(leg.stage), std::back_inserter(bundles));
  keep_each_once(bundles);
  return bundles;
}

std::uint64_t Bundles::state(BundleId bundle) {
  std::uint64_t& state = states_[bundle];
  if (state != 0) return state;
  state = hash_of(bundle);
  for (const PortId port : ports_[bundle]) {
    const Goodput& goodput = network_.links.goodput(port);
    const double failures_per_ps = goodput.failures_per_ps < kRareFailuresPerPs ? 0 : goodput.failures_per_ps;
    state = hash_of(state, network_.links.format(port).lanes, step_of(goodput.bytes_per_ps, kGoodputSteps),
                    step_of(failures_per_ps, kFailureSteps));
  }
  return state;
}

}  // namespace nvlsim
