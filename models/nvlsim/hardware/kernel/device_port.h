#pragma once

#include <string>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/hardware/kernel/port_buffers.h"
#include "nvlsim/hardware/kernel/schedulable.h"
#include "nvlsim/hardware/kernel/stall.h"
#include "nvlsim/wire.h"

namespace nvlsim {

struct PortStatus {
  std::string state;
  int active_lanes;  // 0 unless the link carries traffic
  double lane_rate_gbps;
  PortCounts counts;
  Stall open_stall;
};

/// A port as its device sees it, whatever kind of link lies behind.
class DevicePort {
 public:
  explicit DevicePort(int output_buffer_flits) : buffers(output_buffer_flits) {}
  virtual ~DevicePort() = default;

  virtual WireOutput& output() = 0;
  virtual WireInput& input() = 0;

  virtual Time next_due() = 0;
  /// Does everything that is due before `end`, and sends its frames as one batch.
  virtual void advance(Time end) = 0;
  /// The port is second in line to advance, and then first.
  virtual void prefetch_wires() const {}
  virtual void prefetch_queues() const {}
  /// Voids the packet that came through the crossbar last on `vc`, and has turned out bad.
  virtual void stomp(Vc vc) = 0;
  virtual PortStatus status(Time now) = 0;

  PortBuffers buffers;
};

}  // namespace nvlsim
