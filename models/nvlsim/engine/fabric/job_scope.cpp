#include "nvlsim/engine/fabric/job_scope.h"

#include <algorithm>
#include <utility>

namespace nvlsim {
namespace {

bool takes_part(const Scenario& scenario, std::size_t gpu) {
  if (const CollectiveWork* work = scenario.collectives())
    return gpu < work->workload.ranks.size() && !work->workload.ranks[gpu].empty();
  const auto* traffic = std::get_if<SyntheticTraffic>(&scenario.work);
  if (traffic == nullptr || traffic->pattern == "idle") return false;
  const auto touches = [gpu](const TrafficFlow& flow) {
    return std::cmp_equal(flow.source, gpu) || std::cmp_equal(flow.target, gpu);
  };
  if (!traffic->flows.empty()) return std::ranges::any_of(traffic->flows, touches);
  return traffic->pattern != "stream" || gpu < 2;
}

}  // namespace

JobScope::JobScope(const Scenario& scenario) : topology_(scenario.system.topology) {
  for (int gpu = 0; gpu < topology_.gpu_count(); ++gpu) {
    if (takes_part(scenario, gpu)) gpus_.push_back(static_cast<DeviceId>(gpu));
  }
}

void JobScope::use_routes(const Routes& routes) {
  routes_ = &routes;
  is_routed_over_.clear();
}

bool JobScope::holds(DeviceId gpu) const { return std::ranges::binary_search(gpus_, gpu); }

bool JobScope::depends_on(PortId port) {
  if (gpus_.empty()) return true;
  if (topology_[port].kind != LinkKind::Trunk && !topology_.gpus_forward)
    return holds(topology_[port].device) || holds(topology_.across(port));
  if (is_routed_over_.empty()) {
    is_routed_over_.resize(topology_.ports.size());
    for (const DeviceId target : gpus_) mark_routes_to(target);
  }
  return is_routed_over_[index(port)] || is_routed_over_[index(topology_[port].peer)];
}

std::optional<DeviceId> JobScope::isolated_gpu() const {
  if (gpus_.size() < 2 || topology_.count(DeviceKind::PcieSwitch) > 0) return std::nullopt;
  const auto found = std::ranges::find_if(gpus_, [&](DeviceId gpu) {
    return std::ranges::all_of(
        gpus_, [&](DeviceId other) { return other == gpu || routes_->from(gpu, other).ports.empty(); });
  });
  return found == gpus_.end() ? std::nullopt : std::optional(*found);
}

void JobScope::mark_routes_to(DeviceId target) {
  std::vector<bool> is_reached(topology_.devices.size());
  is_reached[index(target)] = true;
  for (std::vector<DeviceId> open = gpus_; !open.empty();) {
    const DeviceId device = open.back();
    open.pop_back();
    if (is_reached[index(device)]) continue;
    is_reached[index(device)] = true;
    for (const LocalPort exit : routes_->from(device, target).ports) {
      const PortId port = topology_[device].ports[exit];
      is_routed_over_[index(port)] = true;
      open.push_back(topology_.across(port));
    }
  }
}

}  // namespace nvlsim
