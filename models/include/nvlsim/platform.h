// An NVLink system for an outside SystemC platform: one address space over all its GPUs and CPUs, behind
// TLM-2.0 base-protocol sockets. docs/remote-memory.md has the details, and what is not modelled.
//
//   nvlsim::Platform nvlink("nvlink", {.system = "hgx-h100"});
//   my_core.socket.bind(nvlink.target_socket("gpu0"));  // gpu1's memory is at nvlink.region("gpu1").base
//   nvlink.memory_socket("gpu1").bind(my_dram.socket);  // or leave gpu1 its built-in memory
//
// - Any socket may stay unbound. The kernel's time resolution must be its default, 1 ps.
// - Reads and writes have any length, alignment and byte enables; tlm_extensions.h adds atomics and flush.
//   Streaming and DMI are refused.
// - Writes are posted. One socket's accesses to the same bytes take effect in order; others only by a flush.
// - An access enters the fabric at its annotated time, or `gpu.entry_latency` after the call if that is
// later,
//   and waits until the links have trained. Its completion reaches the initiator at exactly its own time.
// - An address outside the map, or an owner that no route leads to, gets TLM_ADDRESS_ERROR_RESPONSE. Once the
//   fabric has failed, outstanding and later accesses get TLM_GENERIC_ERROR_RESPONSE, and the result says
//   why.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <tlm>
#include <vector>

#include "nvlsim/gpu/tlm_extensions.h"
#include "nvlsim/nvlsim.h"

namespace nvlsim {

struct PlatformConfig {
  std::string system = "hgx-h100";      // a preset or a file, as for --system
  std::vector<std::string> settings{};  // "KEY=VALUE", as for --set
  std::string fault_file{};             // its times count from the end of training
  std::string fidelity = "packet";      // or "bit"
  std::uint64_t seed = 1;

  // These defaults are assumed.
  std::uint64_t memory_bytes = std::uint64_t{64} << 30;  // of each endpoint: whole 128-byte lines, to 1 TiB
  std::uint64_t cpu_cache_bytes = 1 << 20;               // of GPU memory in each CPU; 0 for no cache
  std::int64_t access_timeout = 100'000'000'000'000;     // 100 s in ps; a longer access fails the fabric
};

/// One endpoint's memory in the address map.
struct Region {
  std::string owner;  // "gpu3", "cpu0"
  std::uint64_t base;
  std::uint64_t bytes;
};

class Platform final : public sc_core::sc_module {
 public:
  using TargetSocket =
      tlm::tlm_target_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;
  using InitiatorSocket =
      tlm::tlm_initiator_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;
  enum class Calls : std::uint8_t { Blocking, NonBlocking };

  /// Throws a std::runtime_error for bad input, as do the functions below for a name that is no endpoint's.
  Platform(const sc_core::sc_module_name& name, const PlatformConfig& config);
  ~Platform() override;

  /// Accesses made here come from that endpoint.
  TargetSocket& target_socket(const std::string& endpoint);
  /// The target that is bound here holds that endpoint's memory, at addresses from 0.
  InitiatorSocket& memory_socket(const std::string& endpoint, Calls calls = Calls::Blocking);

  /// GPUs first, then CPUs.
  const std::vector<Region>& address_map() const;
  const Region& region(const std::string& endpoint) const;

  /// For code within nvlsim; other programs call result_of().
  Result result();

 private:
  class Model;

  void end_of_elaboration() override;

  std::unique_ptr<Model> model_;
};

/// Counters, events and integrity up to now. Packets still under way count as lost, so flush first.
RunResult result_of(Platform& platform);

}  // namespace nvlsim
