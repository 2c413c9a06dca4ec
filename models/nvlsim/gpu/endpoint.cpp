#include "nvlsim/gpu/endpoint.h"

#include "nvlsim/gpu/arrival_order.h"

namespace nvlsim {
namespace {

/// With no more endpoints than this, what they know of each other stays in the cache.
constexpr int kFewEndpoints = 16;

}  // namespace

Endpoint::Endpoint(const sc_core::sc_module_name& name, Timebase& timebase, const EndpointConfig& config)
    : TimedDevice(name, timebase),
      config_(config),
      outbox_(config),
      requester_(config, outbox_),
      responder_(config, outbox_) {}

void Endpoint::attach(DevicePort& port, TimedPort& far_end) {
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
  if (pacer_ != nullptr) prefetch<3 * kCacheLineBytes>(pacer_);
}

[[gnu::flatten]] Time Endpoint::run_core(Time end) {
  fed_links_ |= stirred_ports_;
  if (config_.endpoints > kFewEndpoints && pacer_ == nullptr) foresee_arrivals(end);
  ArrivalOrder order(ports_.size(), end, [&](int link) {
    return fed_links_.has(link) ? ports_[link]->buffers.arrivals.next_time() : kNever;
  });
  for (Time arrival = order.time();;) {
    const Time paced = pacer_ == nullptr ? kNever : pacer_->due;
    const Time relief = outbox_.next_due();
    const Time now = earliest_of(arrival, paced, relief, next_task());
    if (now >= end) {
      if (arrival == kNever) fed_links_ = {};
      return now;
    }
    if (now == arrival) {
      const LocalPort link = order.link();
      PortBuffers& buffers = ports_[link]->buffers;
      receive(link, buffers);
      order.update(link, buffers.arrivals.next_time());
      arrival = order.time();
    } else if (now == paced) {
      pacer_->tick(now);
    } else if (now == relief) {
      outbox_.resume_senders(now);
    } else {
      run_next_task();
    }
  }
}

/// One by one, each packet would wait for memory half a dozen times.
void Endpoint::foresee_arrivals(Time end) const {
  for (const Foresight depth : {Foresight::Records, Foresight::Entries}) {
    for (const int link : fed_links_) {
      ports_[link]->buffers.arrivals.for_each_before(end, [&](const Arrival& arrival) {
        const Packet& packet = arrival.packet;
        if (depth == Foresight::Records && !is_response(packet.opcode)) config_.observer.foresee(packet);
        if (!is_sound(packet)) return;
        if (packet.opcode == Opcode::Write) responder_.foresee_write(packet, depth);
        if (packet.opcode == Opcode::Response) requester_.foresee_response(packet, depth);
      });
    }
  }
}

/// Only damage that escaped the CRC can name a source that does not exist, or bring another's packet here.
bool Endpoint::is_sound(const Packet& packet) const {
  return (index(packet.source) < static_cast<std::size_t>(config_.endpoints) ||
          packet.opcode == Opcode::Sum) &&
         (packet.target == config_.id || is_collective(packet.opcode));
}

void Endpoint::receive(LocalPort link, PortBuffers& buffers) {
  const Arrival& arrival = buffers.arrivals.front();
  const Packet& packet = arrival.packet;
  buffers.release(packet, arrival.time + config_.parameters.latency);
  if (packet.poisoned) [[unlikely]] {
    config_.errors.on_poison(config_.id, arrival.time);
  } else if (arrival.kind == ArrivalKind::Accepted && is_sound(packet)) [[likely]] {
    is_response(packet.opcode) ? requester_.on_response(packet, arrival.time)
                               : responder_.on_request(packet, link, arrival.time);
  }
  buffers.arrivals.pop();
}

}  // namespace nvlsim
