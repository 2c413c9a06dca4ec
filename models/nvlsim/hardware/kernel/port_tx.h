#pragma once

#include "nvlsim/hardware/kernel/wire_driver.h"

namespace nvlsim {

/// The sending half of any kind of port: all that the port sends in a window leaves by this socket.
class PortTx final : public sc_core::sc_module {
 public:
  /// The batch is empty between windows, so a device's ports share one, which stays in the cache.
  PortTx(const sc_core::sc_module_name& name, FrameBatch& batch) : sc_module(name), batch_(batch) {}

  void flush() {
    FrameBatch::Contents& contents = batch_.contents();
    if (contents.frames.empty()) return;
    contents.serial = batches_sent_++;
    sc_core::sc_time delay = until(contents.frames.front().time);
    driver_.send(batch_, delay);
    contents.clear();
  }

  void prefetch_state() const { prefetch<sizeof driver_>(&driver_); }
  void prefetch_target() const { driver_.prefetch_target(); }

 private:
  void end_of_elaboration() override { driver_.look_up(output); }

  alignas(kCacheLineBytes / 2) WireDriver driver_;
  FrameBatch& batch_;
  std::uint32_t batches_sent_ = 0;

 public:
  WireOutput output{"output"};
};

}  // namespace nvlsim
