#include "nvlsim/engine/flow/flow_device.h"

namespace nvlsim {

FlowDevice::FlowDevice(const sc_core::sc_module_name& name, Timebase& timebase, const Scenario& scenario,
                       const ModelFactory& make_model)
    : TimedDevice(name, timebase),
      latency_(scenario.parameters().gpu.latency),
      watches_(scenario.system.topology.ports.size()),
      model_(make_model(*this)) {}

void FlowDevice::watch(PortId port, LinkEnd& end, Schedulable& wakeup) {
  Watch& watch = watches_[index(port)];
  watch.owner = this;
  watch.port = port;
  watch.end = &end;
  watch.wakeup = &wakeup;
  end.watch_states(watch);
}

void FlowDevice::start(Time start) {
  model_->set_workload_start(start);
  schedule_wakeup(model_->next_due());
}

void FlowDevice::Watch::on_change(const ManagedEnd& changed, const StateChange& change) {
  const bool up = kCarriesTraffic.has(change.to);
  if (!up && !kCarriesTraffic.has(change.from)) return;
  owner->post(change.time + owner->latency_, static_cast<std::uint32_t>(port),
              [this, format = up ? changed.format() : LineFormat{}](Time now) {
                owner->model_->set_format(port, format, now);
              });
}

Time FlowDevice::run_core(Time end) {
  while (!is_retired_ && !model_->awaits_measurement()) {
    const Time now = std::min(next_task(), model_->next_due());
    if (now >= end) return now;
    if (now == next_task()) {
      run_next_task();
    } else {
      model_->step(now);
    }
    paused_at_ = now;
  }
  if (!is_retired_) sc_core::sc_pause();
  return kNever;
}

void FlowDevice::start_recovery(PortId port, bool fruitless, Time now) {
  const Watch& watch = watches_[index(port)];
  watch.end->schedule_replay_limit(now + latency_, fruitless);
  watch.wakeup->schedule_wakeup(now + latency_);
}

template <class Action>
void FlowDevice::tell(PortId port, LinkEnd::Source source, Time now, Action action) {
  const Watch& watch = watches_[index(port)];
  watch.end->post(now + latency_, source, std::bind_front(std::move(action), std::ref(*watch.end)));
  watch.wakeup->schedule_wakeup(now + latency_);
}

void FlowDevice::carry_flows(PortId port, bool carries, Time now) {
  tell(port, LinkEnd::Source::Schedule, now,
       [carries](LinkEnd& end, Time then) { end.carry_flows(carries, then); });
}

void FlowDevice::warm(PortId port, const HeatReading& reading, Time now) {
  tell(port, LinkEnd::Source::Heat, now, [reading](LinkEnd& end, Time then) { end.warm(reading, then); });
}

void FlowDevice::replace_lanes(PortId port, std::vector<LanePeriod> periods, Time now) {
  tell(port, LinkEnd::Source::Schedule, now,
       [periods = std::move(periods)](LinkEnd& end, Time /*then*/) { end.replace_lanes(periods); });
}

PortCounts FlowDevice::counts(PortId port, Time now) { return watches_[index(port)].end->counts(now); }

}  // namespace nvlsim
