#pragma once

#include "nvlsim/base/core/prefetch.h"
#include "nvlsim/hardware/kernel/frame_batch.h"
#include "nvlsim/hardware/kernel/kernel.h"

namespace nvlsim {

/// Calls what a WireOutput is bound to. A socket is large, and a fabric's sockets do not fit in the cache.
class WireDriver {
 public:
  /// Once binding is complete.
  void look_up(WireOutput& socket) { target_ = socket.size() == 0 ? nullptr : socket.operator->(); }

  void send(FrameBatch& batch, sc_core::sc_time& delay) const {
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    if (target_ != nullptr && target_->nb_transport_fw(batch, phase, delay) != tlm::TLM_COMPLETED)
        [[unlikely]]
      report_bad_input("a wire's target must return TLM_COMPLETED, and copy a batch that it keeps");
  }

  void prefetch_target() const { prefetch<2 * kCacheLineBytes>(target_); }

 private:
  tlm::tlm_fw_nonblocking_transport_if<FrameBatch>* target_ = nullptr;
};

}  // namespace nvlsim
