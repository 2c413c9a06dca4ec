#pragma once

#include "nvlsim/components.h"
#include "nvlsim/engine/probes/probe.h"

namespace nvlsim {

/// Shows a port on SystemC signals. The port runs ahead of the kernel, so each change waits here for its
/// time.
class SignalProbe final : public sc_core::sc_module, private LinkMonitor {
 public:
  SignalProbe(const sc_core::sc_module_name& name, ManagedEnd& end);

  components::LinkSignals signals;

 private:
  struct Levels {
    unsigned state;
    unsigned active_lanes;
    unsigned replay_flits;
    std::array<unsigned, 2> credits_in_use;  // for headers, and for data

    bool operator==(const Levels&) const = default;
  };

  void on_change(const ManagedEnd& end, const StateChange& change) override { note(end, change.time); }
  void on_sent(const ManagedEnd& end, const Frame& frame) override { note(end, frame.time); }
  void on_received(const ManagedEnd& end, const Frame& frame, Verdict /*verdict*/) override {
    note(end, frame.time);
  }
  void note(const ManagedEnd& end, Time time);
  SC_HAS_PROCESS(SignalProbe);
  void write_signals();

  Levels last_{};
  Time last_time_ = 0;
  InTimeOrder<Levels> pending_;
  sc_core::sc_event due_;
};

}  // namespace nvlsim
