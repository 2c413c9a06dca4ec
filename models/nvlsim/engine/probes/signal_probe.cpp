#include "nvlsim/engine/probes/signal_probe.h"
#include "nvlsim/hardware/kernel/crew.h"

namespace nvlsim {

SignalProbe::SignalProbe(const sc_core::sc_module_name& name, ManagedEnd& end) : sc_module(name) {
  end.watch_states(*this);
  end.watch_frames(*this);
  SC_METHOD(write_signals);
  sensitive << due_;
}

void SignalProbe::note(const ManagedEnd& end, Time time) {
  Levels levels{
      .state = static_cast<unsigned>(end.state()),
      .active_lanes = kCarriesTraffic.has(end.state()) ? static_cast<unsigned>(end.format().width()) : 0,
      .replay_flits = static_cast<unsigned>(end.replay_flits())};
  for (CreditPool pool = 0; pool < 2 * end.parameters().virtual_channels; ++pool)
    levels.credits_in_use[pool % 2] += end.credits_in_use(pool);
  if (std::exchange(last_, levels) == levels) return;
  // A frame starts in its slot, which may lie a little after the next thing that the port does.
  last_time_ = std::max(last_time_, time);
  pending_.add(last_time_, levels);
  when_alone([this, due = last_time_] { due_.notify(until(due)); });
}

void SignalProbe::write_signals() {
  pending_.release_before(kernel_time() + 1, [&](Time /*time*/, const Levels& levels) {
    signals.state = levels.state;
    signals.active_lanes = levels.active_lanes;
    signals.replay_flits = levels.replay_flits;
    signals.header_credits_in_use = levels.credits_in_use[0];
    signals.data_credits_in_use = levels.credits_in_use[1];
  });
  if (pending_.next_time() != kNever) due_.notify(until(pending_.next_time()));
}

}  // namespace nvlsim
