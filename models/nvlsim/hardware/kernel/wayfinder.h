// Where a device that forwards sends a packet next, and on which virtual channel.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nvlsim/base/core/policy_catalog.h"
#include "nvlsim/hardware/kernel/device_port.h"

namespace nvlsim {

PolicyCatalog<Router>& routers();

struct RoutingConfig {
  struct Neighbour {
    DeviceId device;
    bool is_above;  // in the order of routes.h
  };

  std::string policy;
  DeviceId device;
  std::vector<Neighbour> neighbours;  // by port
  int virtual_channels;
  Random random;
};

struct Exit {
  LocalPort port;
  Vc vc;
};

/// At one output, packets that are on their way go before new ones, which would else fill a torus until it
/// carries half of what it can. A new one has a turn now and then, so that none starves.
class TransitPriority {
 public:
  bool holds() const { return run_ < kLongestRun; }
  void count_grant(bool to_transit) { run_ = to_transit ? std::min(run_ + 1, kLongestRun) : 0; }

 private:
  static constexpr int kLongestRun = 8;
  int run_ = 0;
};

class Wayfinder {
 public:
  Wayfinder(const RoutingConfig& config, std::span<DevicePort* const> ports);

  /// Picks one of `ways`, and counts the packet as waiting for it. A packet that turns from down to up moves
  /// to the next set of channels. It has none left only if its routes have changed under it, and then it is
  /// dropped.
  std::optional<Exit> admit(const Packet& packet, int input, std::span<const LocalPort> ways, Time now);
  /// It has gone to that port's buffer, or is void.
  void dismiss(const Packet& packet, LocalPort output) { waiting_flits_[output] -= packet.buffer_flits(); }

 private:
  class Candidates;

  std::unique_ptr<Router> router_;
  std::vector<RoutingConfig::Neighbour> neighbours_;
  int virtual_channels_;
  std::vector<DevicePort*> ports_;
  std::vector<int> waiting_flits_;  // by output
  std::uint64_t responses_ = 0;
};

}  // namespace nvlsim
