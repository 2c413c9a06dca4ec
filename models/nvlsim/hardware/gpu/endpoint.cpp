#include "nvlsim/hardware/gpu/endpoint.h"

#include "nvlsim/hardware/gpu/arrival_order.h"

namespace nvlsim {
namespace {

/// With no more endpoints than this, what they know of each other stays in the cache.
constexpr int kFewEndpoints = 16;

}  // namespace

Endpoint::Endpoint(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& ports,
                   EndpointConfig config)
    : TimedDevice(name, timebase, ports),
      config_(std::move(config)),
      packetizer_("packetizer", config_, ports_, *this) {
  add_queue(packetizer_.log);
}

void Endpoint::before_end_of_elaboration() {
  if (make_generator_) generator_ = make_generator_("generator");
}

void Endpoint::use_routes(const Routes& routes, Time now) {
  packetizer_.outbox.use_routes(routes, now);
  packetizer_.requester.reissue(now);
}

void Endpoint::submit(const Access& access, Time now) {
  if (timer_is_free_) set_timer(now);
  packetizer_.requester.submit(access, now);
}

void Endpoint::set_timer(Time waiting_since) {
  timer_is_free_ = false;
  post(waiting_since + config_.parameters.request_timeout, static_cast<std::uint32_t>(config_.id),
       [this](Time now) { check_requests(now); });
}

/// Answers only ever move the timeout later, so the timer is left as it is and looked at when it goes off.
void Endpoint::check_requests(Time now) {
  const auto [since, target] = packetizer_.requester.oldest_request();
  if (since == kNever) return time_requests();
  if (now - since < config_.parameters.request_timeout) return set_timer(since);
  on_timeout(config_.id, target, now);
}

void Endpoint::prefetch_core() const {
  prefetch<sizeof packetizer_.outbox>(&packetizer_.outbox);
  if (pacer_ != nullptr) prefetch<3 * kCacheLineBytes>(pacer_);
}

[[gnu::flatten]] Time Endpoint::run_core(Time end) {
  fed_links_ |= active_ports_.lowest_ports();
  if (config_.endpoints > kFewEndpoints && pacer_ == nullptr) prefetch_arrivals(end);
  ArrivalOrder order(ports_.size(), end, [&](int link) {
    return (fed_links_ >> link & 1) != 0 ? ports_[link]->buffers.arrivals.next_time() : kNever;
  });
  for (Time arrival = order.time();;) {
    const Time paced = pacer_ == nullptr ? kNever : pacer_->due;
    const Time relief = packetizer_.outbox.next_due();
    const Time now = earliest_of(arrival, paced, relief, next_task());
    if (now >= end) {
      if (arrival == kNever) fed_links_ = 0;
      return now;
    }
    if (now == arrival) {
      const LocalPort link = order.link();
      PortBuffers& buffers = ports_[link]->buffers;
      packetizer_.receive(link, buffers);
      order.update(link, buffers.arrivals.next_time());
      arrival = order.time();
    } else if (now == paced) {
      pacer_->tick(now);
    } else if (now == relief) {
      packetizer_.outbox.resume_senders(now);
    } else {
      run_next_task();
    }
  }
}

/// One by one, each packet would wait for memory half a dozen times.
void Endpoint::prefetch_arrivals(Time end) const {
  for (const PrefetchStage stage : {PrefetchStage::Records, PrefetchStage::Entries}) {
    for (std::uint64_t links = fed_links_; links != 0; links &= links - 1) {
      ports_[std::countr_zero(links)]->buffers.arrivals.for_each_before(
          end, [&](const Arrival& arrival) { packetizer_.prefetch_for(arrival.packet, stage); });
    }
  }
}

void Endpoint::on_unreachable(DeviceId from, DeviceId target, Time now) {
  send_message([=, this] { config_.errors.on_unreachable(from, target, now); });
}

void Endpoint::on_timeout(DeviceId from, std::optional<DeviceId> target, Time now) {
  send_message([=, this] { config_.errors.on_timeout(from, target, now); });
}

void Endpoint::on_poison(DeviceId at, Time now) {
  send_message([=, this] { config_.errors.on_poison(at, now); });
}

}  // namespace nvlsim
