#include "nvlsim/hardware/rtl/rtl_port.h"

#include "nvlsim/hardware/rtl/broken_pin_rule.h"
#include "nvlsim/hardware/rtl/settings.h"

namespace nvlsim {
namespace {

/// Training alone lasts nearly a thousand times as long, so RTL that never lets its clock stop would seem to
/// hang.
constexpr Count kMostSilentCycles = 1'000'000;

}  // namespace

RtlPort::RtlPort(const sc_core::sc_module_name& name, const LinkConfig& config, const RxConfig& rx,
                 Schedulable& wakeup, BlockPtr link_layer, Failure failure)
    : NvLinkPort(name, config, rx, wakeup),
      link_(config.link),
      weights_(config.weights),
      failure_(std::move(failure)),
      block_(std::move(link_layer)),
      now_(block_->pin("now_i", 64)),
      due_(block_->pin("due_o", 64)),
      tx_settings_(block_->pin("tx_settings_i")),
      training_settings_(block_->pin("training_settings_i")),
      command_(block_->pin("command_i", 1)),
      command_state_(block_->pin("command_state_i", 4)),
      state_pin_(block_->pin("state_o", 4)),
      cause_(block_->pin("cause_o", 5)),
      replay_flits_(block_->pin("replay_flits_o", kSequenceBits)),
      credits_in_use_(block_->pin("credits_in_use_o", kCreditPools * kCreditBits)),
      core_(*block_, buffers, tracers_, counts_),
      rx_pins_(*block_, link_, rx_->channel(), tracers_,
               [this](const Frame& frame, Verdict verdict) {
                 silent_cycles_ = 0;
                 for (LinkMonitor* monitor : frame_monitors_) monitor->on_received(*this, frame, verdict);
               }),
      tx_pins_(*block_, link_, tracers_, counts_, batch_.contents()),
      format_in_settings_(full_format(link_)) {
  set_tx_settings(tx_settings_, link_, weights_, format_in_settings_);
  set_training_settings(training_settings_, link_, rate_step_in_settings_);
  set_power_settings(block_->pin("power_settings_i"), link_);
  block_->reset();
  // A missing counter port is better found now than after the run.
  read_counters(*block_);
}

/// The far end wakes this device for the channel's oldest frame, so that must never lie in a window that is
/// past, even if its clock edge is still to come.
Time RtlPort::next_due() { return std::min(next_edge(), rx_pins_.next_arrival()); }

Time RtlPort::next_edge() const {
  if (has_failed_) return kNever;
  const Time command_due = commands_.empty() ? kNever : commands_.begin()->first;
  const Time stall_due = stalls_.empty() ? kNever : stalls_.begin()->first;
  return tx_pins_.edge_from(
      std::min({rtl_due_, core_.next_due(), rx_pins_.next_due(), command_due, stall_due}));
}

void RtlPort::advance(Time end) {
  for (Time now = 0; (now = next_edge()) < end;) {
    try {
      run_cycle(now);
    } catch (const BrokenPinRule& broken) {
      has_failed_ = true;
      failure_(now, broken.what());
    }
  }
  rx_pins_.take_arrivals_before(end);
  tx_->flush(batch_);
}

void RtlPort::run_cycle(Time now) {
  now_.set(now);
  while (!stalls_.empty() && stalls_.begin()->first <= now)
    core_.hold(stalls_.extract(stalls_.begin()).mapped());
  if (is_out_of_service_) core_.drop_ready_packets(now);
  core_.drive(now);
  rx_pins_.drive(now, !drive_command(now));
  tx_pins_.drive(now);
  block_->settle();

  const std::size_t sent_before = batch_.size();
  follow_state(now);
  core_.sample(now);
  tx_pins_.sample(now);
  rx_pins_.sample(format().rate_step, now);
  show_sent(sent_before);

  block_->tick();
  if (block_->has_failed_an_assertion()) throw BrokenPinRule("failed an assertion");
  follow_formats();
  rtl_due_ = static_cast<Time>(std::min(due_.get(), Uint128{kNever}));
  ++cycles_;
  silent_cycles_ = rtl_due_ > now ? 0 : silent_cycles_ + 1;
  if (silent_cycles_ > kMostSilentCycles)
    throw BrokenPinRule(
        "asked for a million cycles in a row without a frame; due_o has to let its clock stop");
}

bool RtlPort::drive_command(Time now) {
  const bool is_due = !commands_.empty() && commands_.begin()->first <= now;
  command_.set(is_due);
  if (is_due) command_state_.set(index(commands_.extract(commands_.begin()).mapped()));
  return is_due;
}

void RtlPort::follow_state(Time now) {
  using enum LinkState;
  if (!cause_.is_high()) return;
  if (cause_.get<int>() >= kTriggers) throw BrokenPinRule("gave a cause that does not exist");
  const StateChange change{now, state_, state_pin_.get<LinkState>(), cause_.get<Trigger>()};
  if (change.from == Active && change.to == Active) return;
  if (change.trigger == Trigger::ReplayLimit) ++counts_.integrity_errors;
  state_ = change.to;
  is_out_of_service_ = !kCarriesTraffic.has(state_) && (is_out_of_service_ || SetOf{Off, Fault}.has(state_));
  for (LinkMonitor* monitor : state_monitors_) monitor->on_change(*this, change);
}

/// As firmware would: the timeouts follow the width and the rate.
void RtlPort::follow_formats() {
  if (std::exchange(format_in_settings_, tx_pins_.format()) != tx_pins_.format())
    set_tx_settings(tx_settings_, link_, weights_, format_in_settings_);
  if (std::exchange(rate_step_in_settings_, format().rate_step) != format().rate_step)
    set_training_settings(training_settings_, link_, rate_step_in_settings_);
}

void RtlPort::show_sent(std::size_t first) {
  FrameList& wire = batch_.contents().frames;
  for (const Frame& frame : std::span(wire.begin() + first, wire.end())) {
    silent_cycles_ = 0;
    for (LinkMonitor* monitor : frame_monitors_) monitor->on_sent(*this, frame);
  }
}

void RtlPort::stomp(Vc vc) {
  if (!is_out_of_service_) core_.stomp(vc);
}

int RtlPort::credits_in_use(CreditPool pool) const {
  return static_cast<int>(credits_in_use_.get() >> pool * kCreditBits & ((1 << kCreditBits) - 1));
}

PortStatus RtlPort::status(Time now) {
  const bool up = kCarriesTraffic.has(state_);
  PortCounts counts = rx_pins_.counts(now);
  counts += counts_;
  PortCounts registers = read_counters(*block_);
  std::swap(registers.replays_tx, registers.*replay_counter(link_));
  counts += registers;
  return {.state = std::string(name_of(state_, link_.training.states)),
          .active_lanes = up ? format().width() : 0,
          .lane_rate_gbps = up ? lane_rate_gbps(link_, format()) : 0,
          .counts = counts,
          .open_stall = read_open_stall(*block_)};
}

}  // namespace nvlsim
