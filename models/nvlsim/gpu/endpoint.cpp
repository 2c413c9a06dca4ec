#include "nvlsim/gpu/endpoint.h"

namespace nvlsim {

Endpoint::Endpoint(const sc_core::sc_module_name& name, Timebase& timebase, const EndpointConfig& config)
    : TimedDevice(name, timebase),
      config_(config),
      outbox_(config),
      requester_(config, outbox_),
      responder_(config, outbox_) {
  next_arrivals_.fill(kNever);
}

void Endpoint::attach(DevicePort& port, FarEnd far_end) {
  TimedDevice::attach(port, far_end);
  outbox_.attach(port.buffers);
}

void Endpoint::use_routes(const Routes& routes, Time now) {
  outbox_.use_routes(routes, now);
  requester_.reissue(now);
}

void Endpoint::submit(const Access& access, Time now) {
  if (timer_is_free_) set_timer(now);
  requester_.submit(access, now);
}

void Endpoint::set_timer(Time waiting_since) {
  timer_is_free_ = false;
  post(waiting_since + config_.parameters.request_timeout, static_cast<std::uint32_t>(config_.id),
       [this](Time now) { check_requests(now); });
}

/// Answers only ever move the timeout later, so the timer is left as it is and looked at when it goes off.
void Endpoint::check_requests(Time now) {
  const auto [since, target] = requester_.longest_silence();
  if (since == kNever) return time_requests();
  if (now - since < config_.parameters.request_timeout) return set_timer(since);
  config_.errors.on_timeout(config_.id, target, now);
}

void Endpoint::prefetch_core() const {
  prefetch<sizeof outbox_>(&outbox_);
  prefetch<sizeof(Time)>(&next_arrivals_);
  if (pacer_ != nullptr) prefetch<3 * kCacheLineBytes>(pacer_);
}

[[gnu::flatten]] Time Endpoint::run_core(Time end) {
  for (std::size_t link = 0; link < ports_.size(); ++link)
    next_arrivals_[link] = ports_[link]->buffers.arrivals.next_time();
  for (LocalPort link = first_to_receive();;) {
    const Time arrival = next_arrivals_[link];
    const Time paced = pacer_ == nullptr ? kNever : pacer_->due;
    const Time relief = outbox_.next_due();
    const Time now = std::min({arrival, paced, relief, next_task()});
    if (now >= end) return now;
    if (now == arrival) {
      receive(link);
      link = first_to_receive();
    } else if (now == paced) {
      pacer_->tick(now);
    } else if (now == relief) {
      outbox_.resume_senders(now);
    } else {
      run_next_task();
    }
  }
}

LocalPort Endpoint::first_to_receive() const {
  std::size_t first = 0;
  Time earliest = next_arrivals_[0];
  for (std::size_t link = 1; link < ports_.size(); ++link) {
    first = next_arrivals_[link] < earliest ? link : first;
    earliest = std::min(earliest, next_arrivals_[link]);
  }
  return static_cast<LocalPort>(first);
}

void Endpoint::receive(LocalPort link) {
  PortBuffers& buffers = ports_[link]->buffers;
  const Arrival& arrival = buffers.arrivals.front();
  const Packet& packet = arrival.packet;
  buffers.release(packet, arrival.time + config_.parameters.latency);
  // Only damage that escaped the CRC can name a source that does not exist, or bring another's packet here.
  const bool sound =
      (packet.opcode == Opcode::Sum || index(packet.source) < static_cast<std::size_t>(config_.endpoints)) &&
      (is_collective(packet.opcode) || packet.target == config_.id);
  if (packet.poisoned) [[unlikely]] {
    config_.errors.on_poison(config_.id, arrival.time);
  } else if (arrival.kind == ArrivalKind::Accepted && sound) [[likely]] {
    is_response(packet.opcode) ? requester_.on_response(packet, arrival.time)
                               : responder_.on_request(packet, link, arrival.time);
  }
  buffers.arrivals.pop();
  next_arrivals_[link] = buffers.arrivals.next_time();
}

}  // namespace nvlsim
