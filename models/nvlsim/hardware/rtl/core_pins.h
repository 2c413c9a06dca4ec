// Between a port's queues and the core's side of an RTL link layer. In each cycle: drive(), settle, sample().
#pragma once

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/protocol/flit_codec.h"
#include "nvlsim/hardware/kernel/port_buffers.h"
#include "nvlsim/hardware/rtl/block.h"
#include "nvlsim/hardware/rtl/tracer_relay.h"

namespace nvlsim {

constexpr int kPageNumberBits = 64 - kPageBits;

enum class CoreVerdict : std::uint8_t { None, Accepted, Stomped, Rejected };

/// A packet as the core's side carries it: without the link's fields, and without an address extension.
/// Returns how many flits that is.
int encode_for_core(Packet packet, FrameFlits& flits);

class CorePins {
 public:
  CorePins(Block& block, PortBuffers& buffers, TracerRelay& tracers, PortCounts& counts);

  /// When an input changes next.
  Time next_due() const {
    return std::min(is_held_ ? kNever : buffers_.first_ready(~offered_vcs_), buffers_.releases.next_time());
  }
  void drive(Time now);
  /// Throws BrokenPinRule.
  void sample(Time now);

  /// While it is held, it makes no new request.
  void hold(bool is_held) { is_held_ = is_held; }
  /// As DevicePort's.
  void stomp(Vc vc);
  /// A dead link takes with it whatever is sent its way.
  void drop_ready_packets(Time now);

 private:
  void take_packet(Vc vc, Time now);
  void take_verdict(CoreVerdict verdict, Time now);

  PortBuffers& buffers_;
  TracerRelay& tracers_;
  PortCounts& counts_;
  Pin &request_, &headers_, &pages_, &grant_, &pull_, &body_, &stomp_;
  Pin &arriving_header_, &arriving_body_, &arriving_flit_, &verdict_, &arrived_page_;
  Pin &free_, &free_vc_, &free_flits_;

  bool is_held_ = false;
  unsigned offered_vcs_ = 0;
  std::array<FrameFlits, kVcs> offered_{};
  FrameFlits leaving_{};
  int next_leaving_ = 0;
  int leaving_flits_ = 0;
  bool stomps_ = false;

  FrameFlits arriving_{};
  int arrived_flits_ = 0;
  Tracer arriving_tracer_;
};

}  // namespace nvlsim
