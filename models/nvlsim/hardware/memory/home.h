// The owner's side of remote memory, and its point of coherence. Every access to an endpoint's memory is
// served here, those to one line one after the other, and none changes a line while another CPU holds a copy.
#pragma once

#include <list>
#include <unordered_map>
#include <vector>

#include "nvlsim/hardware/memory/line_cache.h"
#include "nvlsim/hardware/memory/remote_memory.h"

namespace nvlsim {

/// Which endpoints cache which: every CPU caches every GPU's memory, unless caching is off.
struct Caching {
  int gpus;
  std::size_t capacity_lines;

  bool applies(DeviceId reader, DeviceId owner) const {
    return capacity_lines > 0 && static_cast<int>(reader) >= gpus && static_cast<int>(owner) < gpus;
  }
};

class Home final : public Memory, private AccessListener {
 public:
  /// Lies within one line.
  struct Job {
    Opcode opcode;  // Read, Write or AtomicAdd
    DeviceId source;
    std::uint64_t offset;
    std::span<std::uint8_t> data;  // an atomic's addend, and then the old value
    std::vector<std::uint8_t> byte_enables;
    Continuation done;
  };

  /// `cache` is this endpoint's own, which other owners probe.
  Home(DeviceId id, Caching caching, EndpointCore& core, Store& store, LineCache& cache)
      : id_(id), caching_(caching), core_(core), store_(&store), cache_(cache) {}

  void use(Store& store) { store_ = &store; }
  Store& store() { return *store_; }

  void submit(Job job, Time now);
  void serve(const Packet& request, Completer& completer, Time now) override;

 private:
  struct BusyLine {
    std::list<Job> jobs;  // the first is being served
    std::size_t open_probes = 0;
    std::array<std::uint8_t, sizeof(std::uint64_t)> word{};  // of an atomic
  };

  void begin(std::uint64_t line, Time now);
  void probe_sharers(std::uint64_t line, DeviceId writer, Time now);
  void on_access_done(std::uint64_t line, Time now) override;
  void access_store(std::uint64_t line, Time now);
  void finish(std::uint64_t line, Time now);

  DeviceId id_;
  Caching caching_;
  EndpointCore& core_;
  Store* store_;
  LineCache& cache_;
  std::unordered_map<std::uint64_t, BusyLine> busy_;
  /// The directory: the CPUs that may hold each line.
  std::unordered_map<std::uint64_t, std::vector<DeviceId>> sharers_;
};

}  // namespace nvlsim
