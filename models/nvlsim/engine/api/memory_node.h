#pragma once

#include <fmt/core.h>

#include "nvlsim/engine/fabric/fabric.h"
#include "nvlsim/hardware/memory/memory_agent.h"
#include "nvlsim/hardware/memory/sparse_store.h"
#include "nvlsim/hardware/memory/tlm_sockets.h"

namespace nvlsim {

/// All that remote memory adds to one endpoint.
class MemoryNode final : public EndpointCore {
 public:
  MemoryNode(Endpoint& endpoint, Fabric& fabric, Caching caching, AddressSpace& space)
      : endpoint_(endpoint),
        id_(endpoint.config().id),
        cache(caching.capacity_lines),
        home(id_, caching, *this, built_in_, cache),
        agent(id_, caching, endpoint.config().parameters.kernel_packet_bytes, *this, home, cache),
        entry((std::string(endpoint.basename()) + "_entry").c_str(), id_, space),
        outside((std::string(endpoint.basename()) + "_memory").c_str(), *this,
                [&fabric, &endpoint](const tlm::tlm_generic_payload& payload) {
                  fabric.manager().fail(
                      kernel_time(),
                      fmt::format("{}'s memory answered an access at {:#x} with {}", endpoint.basename(),
                                  payload.get_address(), payload.get_response_string()));
                }) {
    endpoint.map(kFirstPacketAddress, home);
    fabric.manager().on_start(
        [this](Time start) { enter(start, [this](Time now) { agent.on_links_trained(now); }); });
  }

  void submit(const Access& access, Time now) override { endpoint_.submit(access, now); }
  void enter(Time time, Continuation task) override {
    defer(std::max(time, kernel_time() + endpoint_.config().parameters.entry_latency), std::move(task));
  }
  void defer(Time now, Continuation task) override { endpoint_.post(now, kRemoteMemory, std::move(task)); }
  bool reaches(DeviceId target) const override { return endpoint_.packetizer().outbox.reaches(target); }

 private:
  /// Among the tasks of one instant, these come after the devices' and before the fabric manager's.
  static constexpr std::uint32_t kRemoteMemory = ~std::uint32_t{0} - 1;

  Endpoint& endpoint_;
  DeviceId id_;
  SparseStore built_in_;

 public:
  LineCache cache;
  Home home;
  MemoryAgent agent;
  TlmEntry entry;
  TlmStore outside;
};

}  // namespace nvlsim
