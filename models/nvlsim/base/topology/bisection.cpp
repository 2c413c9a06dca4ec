#include "nvlsim/base/topology/bisection.h"

#include <algorithm>
#include <limits>

namespace nvlsim {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
/// What rounding leaves of a full link.
constexpr double kNoRoom = 1e-9;

/// The smallest cut equals the largest flow, which Dinic's method finds.
class Flow {
 public:
  Flow(const Topology& topology, std::span<const double> capacities, const std::vector<bool>& gpu_sends)
      : topology_(topology), gpu_sends_(gpu_sends) {
    for (const Port& port : topology.ports) {
      // CPUs do not forward.
      room_.push_back(
          topology[topology[port.peer].device].kind != DeviceKind::Cpu ? capacities[port.link_class] : 0);
    }
  }

  double largest() && {
    for (double total = 0;;) {
      const double before = total;
      measure_depths();
      next_port_.assign(topology_.devices.size(), 0);
      for (std::size_t gpu = 0; gpu < gpu_sends_.size(); ++gpu) {
        for (double pushed = 0; gpu_sends_[gpu] && (pushed = push(gpu, kUnlimited)) > 0;) total += pushed;
      }
      if (total == before) return total;
    }
  }

 private:
  bool receives(std::size_t device) const { return device < gpu_sends_.size() && !gpu_sends_[device]; }

  void measure_depths() {
    depth_.assign(topology_.devices.size(), -1);
    std::vector<std::size_t> queue;
    for (std::size_t gpu = 0; gpu < gpu_sends_.size(); ++gpu) {
      if (!gpu_sends_[gpu]) continue;
      depth_[gpu] = 0;
      queue.push_back(gpu);
    }
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const PortId port : topology_.devices[queue[next]].ports) {
        const std::size_t far = index(topology_.across(port));
        if (room_[index(port)] <= kNoRoom || depth_[far] >= 0) continue;
        depth_[far] = depth_[queue[next]] + 1;
        if (!receives(far)) queue.push_back(far);
      }
    }
  }

  /// Along one path; returns how much.
  double push(std::size_t device, double most) {
    if (receives(device)) return most;
    const std::vector<PortId>& ports = topology_.devices[device].ports;
    for (std::size_t& i = next_port_[device]; i < ports.size(); ++i) {
      const std::size_t far = index(topology_.across(ports[i]));
      double& room = room_[index(ports[i])];
      const double pushed =
          room > kNoRoom && depth_[far] == depth_[device] + 1 ? push(far, std::min(most, room)) : 0;
      if (pushed == 0) continue;
      room -= pushed;
      room_[index(topology_[ports[i]].peer)] += pushed;
      return pushed;
    }
    return 0;
  }

  const Topology& topology_;
  const std::vector<bool>& gpu_sends_;
  std::vector<double> room_;  // by port, outwards
  std::vector<int> depth_;
  std::vector<std::size_t> next_port_;
};

}  // namespace

double bisection(const Topology& topology, std::span<const double> capacities) {
  const int gpus = topology.gpu_count();
  std::vector<bool> sends(gpus / 2, true);
  sends.resize(gpus, false);
  double least = Flow(topology, capacities, sends).largest();
  while (gpus <= kMostGpusHalvedEveryWay && std::prev_permutation(sends.begin(), sends.end())) {
    least = std::min(least, Flow(topology, capacities, sends).largest());
  }
  return least;
}

}  // namespace nvlsim
