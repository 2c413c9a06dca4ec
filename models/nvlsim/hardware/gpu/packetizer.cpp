#include "nvlsim/hardware/gpu/packetizer.h"

namespace nvlsim {

Packetizer::Packetizer(const sc_core::sc_module_name& name, const EndpointConfig& config,
                       std::span<DevicePort* const> ports, ErrorListener& errors)
    : sc_module(name),
      log(config.id, config.groups, config.observer),
      outbox(config, ports, errors),
      requester(config, outbox, log),
      responder(config, outbox, log),
      config_(config),
      errors_(errors) {
  if (config.forwarding)
    forwarder_ = std::make_unique<Forwarder>(*config.forwarding, config.parameters.latency, ports, outbox);
}

void Packetizer::receive(LocalPort link, PortBuffers& buffers) {
  const Arrival& arrival = buffers.arrivals.front();
  const Packet& packet = arrival.packet;
  if (forwarder_ && forward(arrival, link)) [[unlikely]]
    return buffers.arrivals.pop();
  buffers.release(packet, arrival.time + config_.parameters.latency);
  if (packet.poisoned) [[unlikely]] {
    errors_.on_poison(config_.id, arrival.time);
  } else if (arrival.kind == ArrivalKind::Accepted && is_sound(packet)) [[likely]] {
    is_response(packet.opcode) ? requester.on_response(packet, arrival.time)
                               : responder.on_request(packet, link, arrival.time);
  }
  buffers.arrivals.pop();
}

bool Packetizer::forward(const Arrival& arrival, LocalPort link) {
  const DeviceId target = arrival.packet.target;
  return arrival.kind == ArrivalKind::Accepted && target != config_.id &&
         index(target) < static_cast<std::size_t>(config_.endpoints) &&
         forwarder_->take(arrival.packet, link, arrival.time);
}

void Packetizer::prefetch_for(const Packet& packet, PrefetchStage stage) const {
  if (!is_sound(packet)) return;
  if (packet.opcode == Opcode::Write) responder.prefetch_write(packet, stage);
  if (packet.opcode == Opcode::Response) requester.prefetch_response(packet, stage);
}

/// Only damage that escaped the CRC can name a source that does not exist, or bring another's packet here.
bool Packetizer::is_sound(const Packet& packet) const {
  return (index(packet.source) < static_cast<std::size_t>(config_.endpoints) ||
          packet.opcode == Opcode::Sum) &&
         (packet.target == config_.id || is_collective(packet.opcode));
}

}  // namespace nvlsim
