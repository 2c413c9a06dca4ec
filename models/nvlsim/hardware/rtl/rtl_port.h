// An NVLink port whose link layer is Verilated RTL: the adapter between the wire's TLM sockets, the device's
// queues and the pins of nvl_link_layer. The clock runs only while the RTL or one of its inputs asks for it.
#pragma once

#include <functional>
#include <map>

#include "nvlsim/hardware/link/nvlink_port.h"
#include "nvlsim/hardware/rtl/core_pins.h"
#include "nvlsim/hardware/rtl/rx_pins.h"
#include "nvlsim/hardware/rtl/tx_pins.h"

namespace nvlsim {

class RtlPort final : public NvLinkPort, private ManagedEnd {
 public:
  /// Told once if the RTL breaks a rule of its pins or an assertion. The port does nothing from then on.
  using Failure = std::function<void(Time now, const std::string& what)>;

  /// Throws InputError if the module lacks a port.
  RtlPort(const sc_core::sc_module_name& name, const LinkConfig& config, const RxConfig& rx,
          Schedulable& wakeup, BlockPtr link_layer, Failure failure);

  ManagedEnd& end() override { return *this; }
  Count cycles() const { return cycles_; }

  Time next_due() override;
  void advance(Time end) override;
  void stomp(Vc vc) override;
  PortStatus status(Time now) override;

  void watch_states(LinkMonitor& monitor) override { state_monitors_.push_back(&monitor); }
  void watch_frames(LinkMonitor& monitor) override { frame_monitors_.push_back(&monitor); }
  void command(LinkState state, Time at) override { commands_.emplace(at, state); }
  void inject_rx_faults(const ProtocolFaults& faults, Time at) override {
    rx_pins_.inject_faults(faults, at);
  }
  void stall_tx(bool stalls, Time at) override { stalls_[at] = stalls; }
  LinkState state() const override { return state_; }
  LineFormat format() const override { return tx_pins_.wanted_format(); }
  const LinkParameters& parameters() const override { return link_; }
  int replay_flits() const override { return replay_flits_.get<int>(); }
  int credits_in_use(CreditPool pool) const override;

 private:
  Time next_edge() const;
  void run_cycle(Time now);
  bool drive_command(Time now);
  void follow_state(Time now);
  void follow_formats();
  void show_sent(std::size_t first);

  const LinkParameters& link_;
  VcWeights weights_;
  FrameBatch batch_;
  Failure failure_;
  BlockPtr block_;
  Pin &now_, &due_, &tx_settings_, &training_settings_, &command_, &command_state_, &state_pin_, &cause_;
  Pin &replay_flits_, &credits_in_use_;

  PortCounts counts_{};  // those that need more than a link layer knows
  TracerRelay tracers_;
  CorePins core_;
  RxPins rx_pins_;
  TxPins tx_pins_;

  Time rtl_due_ = 0;
  std::multimap<Time, LinkState> commands_;
  std::map<Time, bool> stalls_;
  LinkState state_ = LinkState::Off;
  LineFormat format_in_settings_;
  std::uint8_t rate_step_in_settings_ = 0;
  bool is_out_of_service_ = false;
  bool has_failed_ = false;
  Count cycles_ = 0;
  Count silent_cycles_ = 0;
  std::vector<LinkMonitor*> state_monitors_;
  std::vector<LinkMonitor*> frame_monitors_;
};

}  // namespace nvlsim
