// The transport of the bit and packet levels. It expands each transfer into chunks and, once those that a
// chunk depends on have arrived at its source, hands it to the packetizer piece by piece at the kernel's
// pace.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "nvlsim/gpu/endpoint.h"
#include "nvlsim/traffic/connection.h"

namespace nvlsim {

class PacketTransport final : public Transport {
 public:
  PacketTransport(std::span<Endpoint* const> endpoints, const Parameters& parameters);
  ~PacketTransport() override;

  void serve(TransportClient& client) override { client_ = &client; }
  void join(const std::shared_ptr<Job>& job, int position, Time now) override;
  void set_alarm(DeviceId member, std::uint32_t token, Time at) override;
  double progress(const Job& job) const override;

 private:
  class Run;
  class Staging;

  std::unique_ptr<Connection>& connection(Opcode opcode, DeviceId source, DeviceId target);
  [[gnu::noinline]] std::unique_ptr<Connection>& other_connection(Opcode opcode, DeviceId source,
                                                                  DeviceId target);

  std::vector<Endpoint*> endpoints_;
  Time control_latency_;
  std::int64_t reduced_bytes_in_flight_;  // every member answers every member's reads, so all share these
  TransportClient* client_ = nullptr;
  std::map<std::uint32_t, std::shared_ptr<Run>> runs_;
  std::vector<std::unique_ptr<Staging>> stagings_;
  std::vector<std::unique_ptr<Connection>> pair_connections_;
  std::map<std::tuple<Opcode, DeviceId, DeviceId>, std::unique_ptr<Connection>> other_connections_;
};

}  // namespace nvlsim
