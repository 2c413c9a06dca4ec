#pragma once

#include "nvlsim/hardware/kernel/wire_driver.h"

namespace nvlsim {

/// The sending half of any kind of port: all that the port sends in a window leaves by this socket.
class PortTx final : public sc_core::sc_module {
 public:
  explicit PortTx(const sc_core::sc_module_name& name) : sc_module(name) {}

  /// A batch is empty once it is sent, so a thread's ports can share one, which stays in the cache.
  static FrameBatch& shared_batch() {
    thread_local FrameBatch batch;
    return batch;
  }

  void flush(FrameBatch& batch) {
    FrameBatch::Contents& contents = batch.contents();
    if (contents.frames.empty()) return;
    contents.serial = batches_sent_++;
    sc_core::sc_time delay = until(contents.frames.front().time);
    driver_.send(batch, delay);
    contents.clear();
  }

  void prefetch_state() const { prefetch<sizeof driver_>(&driver_); }
  void prefetch_target() const { driver_.prefetch_target(); }

 private:
  void end_of_elaboration() override { driver_.look_up(output); }

  alignas(kCacheLineBytes / 2) WireDriver driver_;
  std::uint32_t batches_sent_ = 0;

 public:
  WireOutput output{"output"};
};

}  // namespace nvlsim
