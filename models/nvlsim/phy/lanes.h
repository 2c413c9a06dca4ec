// The lanes of one direction as a SystemC module. The sender hands over a window's frames in one socket call,
// or builds them in the channel itself while the link is calm. The receiver takes each out when it falls due.
#pragma once

#include <systemc>
#include <tlm>

#include "nvlsim/phy/channel.h"
#include "nvlsim/phy/sleeper.h"

namespace nvlsim {

/// The wire has a protocol of its own, so that binding it to a memory-mapped socket fails to compile.
template <class Item>
struct WireProtocol {
  using tlm_payload_type = std::vector<Item>;
  using tlm_phase_type = tlm::tlm_phase;
};

/// A wire only ever goes forward, and its items carry their own times.
template <class Item>
class WireTarget : public tlm::tlm_fw_transport_if<WireProtocol<Item>> {
 public:
  using Socket = tlm::tlm_target_socket<kFlitBits, WireProtocol<Item>>;

  tlm::tlm_sync_enum nb_transport_fw(std::vector<Item>& batch, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& delay) override {
    this->b_transport(batch, delay);
    return tlm::TLM_COMPLETED;
  }
  bool get_direct_mem_ptr(std::vector<Item>& /*batch*/, tlm::tlm_dmi& /*dmi*/) override { return false; }
  unsigned transport_dbg(std::vector<Item>& /*batch*/) override { return 0; }
};

template <class Item>
class WireInitiator : private tlm::tlm_bw_transport_if<WireProtocol<Item>> {
 public:
  explicit WireInitiator(const char* name) : socket(name) { socket.bind(*this); }

  /// Hands over `batch`, if it holds anything, and leaves it empty.
  void flush(std::vector<Item>& batch) {
    if (batch.empty()) return;
    if (target_ == nullptr) target_ = socket.operator->();
    target_->b_transport(batch, no_delay_);
    batch.clear();
  }
  void prefetch() const { nvlsim::prefetch<sizeof(void*)>(&target_); }

  tlm::tlm_initiator_socket<kFlitBits, WireProtocol<Item>> socket;

 private:
  tlm::tlm_sync_enum nb_transport_bw(std::vector<Item>& /*batch*/, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& /*delay*/) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*first*/, sc_dt::uint64 /*last*/) override {}

  tlm::tlm_fw_transport_if<WireProtocol<Item>>* target_ = nullptr;  // what the socket is bound to
  sc_core::sc_time no_delay_;
};

class Lanes : public sc_core::sc_module, private WireTarget<Frame> {
 public:
  Lanes(const sc_core::sc_module_name& name, std::unique_ptr<Channel> channel, Sleeper& receiver);

  Channel& channel() { return *channel_; }
  void set_workload_start(Time start);
  /// After frames have gone into the channel.
  void alert_receiver() const { receiver_.expect(channel_->next_arrival()); }
  void prefetch() const { nvlsim::prefetch<sizeof(void*)>(static_cast<const WireTarget<Frame>*>(this)); }

 private:
  void b_transport(std::vector<Frame>& batch, sc_core::sc_time& delay) override;

  std::unique_ptr<Channel> channel_;
  Sleeper& receiver_;

 public:
  WireTarget<Frame>::Socket input{"input"};
};

}  // namespace nvlsim
