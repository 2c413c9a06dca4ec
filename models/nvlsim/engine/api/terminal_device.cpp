#include "nvlsim/engine/api/terminal_device.h"

namespace nvlsim {

TerminalDevice::TerminalDevice(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& port,
                               Time latency)
    : TimedDevice(name, timebase, port), latency_(latency) {
  this->port().end().watch_states(*this);
}

void TerminalDevice::wait_until_up() {
  while (up_since_ > kernel_time()) wait_until(up_since_);
}

void TerminalDevice::send(const Packet& packet) {
  PortBuffers& buffers = ports_[0]->buffers;
  while (!buffers.has_room(packet.vc, kernel_time(), packet.buffer_flits()))
    wait_until(buffers.next_departure());
  buffers.enqueue(packet, kernel_time() + latency_);
  schedule_wakeup(kernel_time() + latency_);
}

Packet TerminalDevice::receive() {
  const auto next_time = [&] { return received_.empty() ? kNever : received_.front().time; };
  while (next_time() > kernel_time()) wait_until(next_time());
  Packet packet = std::move(received_.front().packet);
  received_.pop_front();
  release(packet, kernel_time());
  schedule_wakeup(kernel_time() + latency_);
  return packet;
}

Time TerminalDevice::run_core(Time end) {
  TimedQueue<Arrival>& arrivals = ports_[0]->buffers.arrivals;
  for (; arrivals.next_time() < end; arrivals.pop()) {
    const Arrival& arrival = arrivals.front();
    arrival.kind == ArrivalKind::Accepted ? received_.push_back(arrival)
                                          : release(arrival.packet, arrival.time);
  }
  has_run_.notify(sc_core::SC_ZERO_TIME);
  return arrivals.next_time();
}

void TerminalDevice::on_change(const ManagedEnd& /*end*/, const StateChange& change) {
  using enum LinkState;
  if (change.to == Active) up_since_ = std::min(up_since_, change.time);
  if (SetOf{Detect, Recovery, Fault}.has(change.to)) up_since_ = kNever;
}

void TerminalDevice::wait_until(Time time) {
  time == kNever ? sc_core::wait(has_run_) : sc_core::wait(until(time));
}

void TerminalDevice::release(const Packet& packet, Time now) {
  ports_[0]->buffers.release_in_order(packet, now + latency_);
}

}  // namespace nvlsim
