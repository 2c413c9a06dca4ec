// Keeps write responses from starving in a crossbar.
//
// Packets differ in length, so an input and an output that are both full of data can fall out of step and
// never be free at once. An input with an overdue response for a busy output therefore *holds out*: it asks
// only for outputs that it has overdue responses for. That leaves it idle, so the grant that ends the wait
// *drains* all the responses that it has for that output by then.
#pragma once

#include <array>

#include "nvlsim/nvswitch/arbiter.h"
#include "nvlsim/nvswitch/input_queues.h"
#include "nvlsim/nvswitch/output_buffers.h"

namespace nvlsim {

class ResponseGuard {
 public:
  static constexpr Time kPatience = kMicrosecond;

  ResponseGuard(InputQueues& queues, const OutputBuffers& outputs) : queues_(queues), outputs_(outputs) {}

  void on_entry(Vc vc, Time entered) {
    if (vc == kResponseVc) oldest_entry_ = std::min(oldest_entry_, entered);
  }

  /// Takes out of `requests` what the inputs that hold out do not ask for.
  void narrow(Requests& requests, PortMask busy_inputs, PortMask busy_outputs, Time now) {
    if (now - oldest_entry_ > kPatience) [[unlikely]]
      hold_out(requests, busy_inputs, busy_outputs, now);
  }
  /// Whether this grant is for responses, and begins to drain them.
  bool claims(Match grant, Time now) { return holding_inputs_.has(grant.input) && end_hold(grant, now); }

  PortMask draining_inputs() const { return draining_inputs_; }
  /// Whether a grant that drains has another response to carry. If not, it ends.
  bool renews(Match grant);

 private:
  [[gnu::noinline]] void hold_out(Requests& requests, PortMask busy_inputs, PortMask busy_outputs, Time now);
  [[gnu::noinline]] bool end_hold(Match grant, Time now);
  PortMask overdue_among(PortMask inputs, int output, Time now);
  Time next_entry(int input, int output);

  Time oldest_entry_ = kNever;  // no later than that of any response that waits
  PortMask holding_inputs_;
  PortMask draining_inputs_;
  Time surveyed_at_ = 0;
  InputQueues& queues_;
  const OutputBuffers& outputs_;
  std::array<Time, kMaxSwitchPorts> granted_at_{};  // by input
};

}  // namespace nvlsim
