#pragma once

#include <deque>
#include <stdexcept>
#include <vector>

#include "nvlsim/hardware/kernel/device_port.h"

namespace nvlsim::test {

/// Only the queues: the test plays the link behind them.
class BarePort : public DevicePort {
 public:
  using DevicePort::DevicePort;

  /// Takes everything out of the output buffers, as a link that sends at `now` would.
  std::vector<Outgoing> drain(Time now) {
    std::vector<Outgoing> sent;
    for (Vc vc = 0; vc < kVcs; ++vc) {
      for (; !buffers.output(vc).empty(); buffers.depart(vc, now)) sent.push_back(buffers.output(vc).front());
    }
    return sent;
  }

  WireOutput& output() override { throw std::logic_error("a bare port has no sockets"); }
  WireInput& input() override { throw std::logic_error("a bare port has no sockets"); }
  Time next_due() override { return kNever; }
  void advance(Time /*end*/) override {}
  void stomp(Vc /*vc*/) override { ++stomps; }
  PortStatus status(Time /*now*/) override { return {}; }

  int stomps = 0;
};

struct BarePorts {
  BarePorts(int count, int output_flits) {
    for (int port = 0; port < count; ++port) all.push_back(&owned.emplace_back(output_flits));
  }
  BarePort& operator[](int port) { return owned[port]; }

  std::deque<BarePort> owned;
  std::vector<DevicePort*> all;
};

}  // namespace nvlsim::test
