// Passes other GPUs' packets on, whole and after gpu.latency. A packet keeps its credits until it has room at
// its output, where the inputs take turns, ahead of the GPU's own senders.
#pragma once

#include <map>
#include <tuple>

#include "nvlsim/hardware/gpu/outbox.h"

namespace nvlsim {

class Forwarder {
 public:
  Forwarder(const RoutingConfig& config, Time latency, std::span<DevicePort* const> ports, Outbox& outbox)
      : latency_(latency), ports_(ports), outbox_(outbox), wayfinder_(config, ports) {}

  /// False if the packet has no way on.
  bool take(const Packet& packet, LocalPort input, Time now) {
    const std::vector<LocalPort>& ways = outbox_.links_to(packet.target);
    const std::optional<Exit> exit = ways.empty() ? std::nullopt : wayfinder_.admit(packet, input, ways, now);
    if (!exit) return false;
    Queue& queue =
        queues_
            .try_emplace({input, packet.vc, exit->port}, *this, ports_[input]->buffers, packet.vc, exit->port)
            .first->second;
    queue.packets.push(packet);
    queue.packets.back().vc = exit->vc;
    if (queue.packets.size() == 1) queue.resume(now);
    return true;
  }

 private:
  struct Queue final : Sender {
    Queue(Forwarder& its_owner, PortBuffers& its_input, Vc its_vc, LocalPort its_output)
        : owner(its_owner), input(its_input), input_vc(its_vc), output(its_output) {}

    void resume(Time now) override {
      for (; !packets.empty() && owner.outbox_.claim_link(output, packets.front(), *this, now);
           packets.pop()) {
        owner.wayfinder_.dismiss(packets.front(), output);
        owner.outbox_.send(packets.front(), output, now);
        input.release({now + owner.latency_, input_vc, packets.front().data_flits});
      }
    }

    Forwarder& owner;
    PortBuffers& input;
    Vc input_vc;
    LocalPort output;
    Ring<Packet> packets;
  };

  Time latency_;
  std::span<DevicePort* const> ports_;
  Outbox& outbox_;
  Wayfinder wayfinder_;
  std::map<std::tuple<LocalPort, Vc, LocalPort>, Queue> queues_;  // by input, its channel, and output
};

}  // namespace nvlsim
