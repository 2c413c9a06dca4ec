#pragma once

#include "nvlsim/hardware/gpu/forwarder.h"
#include "nvlsim/hardware/gpu/requester.h"
#include "nvlsim/hardware/gpu/responder.h"

namespace nvlsim {

/// An endpoint's transaction layer, between its memory and its ports. Its endpoint steps it.
class Packetizer final : public sc_core::sc_module {
 public:
  Packetizer(const sc_core::sc_module_name& name, const EndpointConfig& config,
             std::span<DevicePort* const> ports, ErrorListener& errors);

  /// Takes the first of the link's arrivals.
  void receive(LocalPort link, PortBuffers& buffers);
  void prefetch_for(const Packet& packet, PrefetchStage stage) const;

  DeliveryLog log;
  Outbox outbox;
  Requester requester;
  Responder responder;

 private:
  [[gnu::noinline]] bool forward(const Arrival& arrival, LocalPort link);
  bool is_sound(const Packet& packet) const;

  const EndpointConfig& config_;
  ErrorListener& errors_;
  std::unique_ptr<Forwarder> forwarder_;
};

}  // namespace nvlsim
