#include "nvlsim/gpu/endpoint.h"

namespace nvlsim {
namespace {

Time first_time(const Ring<Arrival>& arrivals) { return arrivals.empty() ? kNever : arrivals.front().time; }

}  // namespace

Endpoint::Endpoint(const sc_core::sc_module_name& name, Timebase& timebase, const EndpointConfig& config,
                   Outbox::Unreachable unreachable)
    : TimedDevice(name, timebase),
      config_(config),
      outbox_(config, std::move(unreachable)),
      requester_(config, outbox_),
      responder_(config, outbox_) {}

void Endpoint::attach(DevicePort& port) {
  TimedDevice::attach(port);
  outbox_.attach(port.buffers);
  next_arrivals_.push_back(kNever);
}

void Endpoint::use_routes(const Routes& routes, Time now) {
  outbox_.use_routes(routes, now);
  requester_.reissue(now);
}

Time Endpoint::run_core(Time end) {
  for (std::size_t link = 0; link < ports_.size(); ++link)
    next_arrivals_[link] = first_time(ports_[link]->buffers.arrivals);
  for (;;) {
    const auto arrival = std::ranges::min_element(next_arrivals_);
    const Time paced = pacer_ == nullptr ? kNever : pacer_->due;
    const Time relief = outbox_.next_due();
    const Time now = std::min({*arrival, paced, relief, next_task()});
    if (now >= end) return now;
    if (now == *arrival) {
      receive(static_cast<LocalPort>(arrival - next_arrivals_.begin()));
    } else if (now == paced) {
      pacer_->tick(now);
    } else if (now == relief) {
      outbox_.resume_senders(now);
    } else {
      run_next_task();
    }
  }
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
  if (arrival.kind == ArrivalKind::Accepted && sound) [[likely]] {
    is_response(packet.opcode) ? requester_.on_response(packet, arrival.time)
                               : responder_.on_request(packet, link, arrival.time);
  }
  buffers.arrivals.pop();
  next_arrivals_[link] = first_time(buffers.arrivals);
}

}  // namespace nvlsim
