#include "nvlsim/base/topology/bisection.h"

#include <algorithm>

namespace nvlsim {
namespace {

/// The smallest cut equals the largest flow, which Dinic's method finds. Each link carries one unit.
class Flow {
 public:
  Flow(const Topology& topology, LinkKind kind, const std::vector<bool>& gpu_sends)
      : topology_(topology), gpu_sends_(gpu_sends) {
    for (const Port& port : topology.ports) {
      const bool counts = is_nvlink(kind) ? is_nvlink(port.kind) : port.kind == kind;
      // CPUs do not forward.
      room_.push_back(counts && topology[topology[port.peer].device].kind != DeviceKind::Cpu ? 1 : 0);
    }
  }

  int largest() && {
    for (int total = 0;;) {
      const int before = total;
      measure_depths();
      next_port_.assign(topology_.devices.size(), 0);
      for (std::size_t gpu = 0; gpu < gpu_sends_.size(); ++gpu) {
        while (gpu_sends_[gpu] && push_one(gpu)) ++total;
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
        if (room_[index(port)] == 0 || depth_[far] >= 0) continue;
        depth_[far] = depth_[queue[next]] + 1;
        if (!receives(far)) queue.push_back(far);
      }
    }
  }

  bool push_one(std::size_t device) {
    if (receives(device)) return true;
    const std::vector<PortId>& ports = topology_.devices[device].ports;
    for (std::size_t& i = next_port_[device]; i < ports.size(); ++i) {
      const std::size_t far = index(topology_.across(ports[i]));
      if (room_[index(ports[i])] > 0 && depth_[far] == depth_[device] + 1 && push_one(far)) {
        --room_[index(ports[i])];
        ++room_[index(topology_[ports[i]].peer)];
        return true;
      }
    }
    return false;
  }

  const Topology& topology_;
  const std::vector<bool>& gpu_sends_;
  std::vector<int> room_;  // by port, outwards
  std::vector<int> depth_;
  std::vector<std::size_t> next_port_;
};

}  // namespace

int bisection_links(const Topology& topology, LinkKind kind) {
  const int gpus = topology.gpu_count();
  std::vector<bool> sends(gpus / 2, true);
  sends.resize(gpus, false);
  int fewest = Flow(topology, kind, sends).largest();
  while (gpus <= kMostGpusHalvedEveryWay && std::prev_permutation(sends.begin(), sends.end())) {
    fewest = std::min(fewest, Flow(topology, kind, sends).largest());
  }
  return fewest;
}

}  // namespace nvlsim
