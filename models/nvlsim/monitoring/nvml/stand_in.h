// What NVML would answer on the host of a saved result. exports.cpp gives it NVML's calls.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "nvlsim/monitoring/nvml/abi.h"
#include "nvlsim/monitoring/nvml/replay_clock.h"

namespace nvlsim::nvml {

/// Thrown for a call that has no answer.
struct Refusal {
  Status status;
};

struct EventSet {
  std::vector<const GpuHandle*> gpus;
  std::size_t next_message = 0;  // in the kernel log
};

class StandIn {
 public:
  /// From NVLSIM_RESULT, NVLSIM_NODE, NVLSIM_AT and NVLSIM_CLOCK. Throws InputError.
  StandIn();
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;

  /// Before each call, so that all of one call shows one moment.
  void catch_up();

  const std::vector<GpuHandle>& handles() const { return handles_; }
  int generation() const { return host_.parameters().link.generation; }
  unsigned link_version() const;

  /// These three throw the Refusal that NVML would give, so they also serve to check arguments.
  const DeviceReading& gpu(const GpuHandle* handle) const;
  /// One that the GPU lacks is not supported, which is how clients find the last. One that no GPU has is
  /// invalid.
  const LinkReading& link(const GpuHandle* handle, unsigned number) const;
  /// Only a link that is up has a far end.
  const LinkReading& live_link(const GpuHandle* handle, unsigned number) const;
  LinkStatus link_status(const GpuHandle* handle, unsigned number);
  bool share_nvlink(const GpuHandle* one, const GpuHandle* other) const;
  FabricInfo fabric_info(const GpuHandle* handle) const;

  Count error_counter(const GpuHandle* handle, unsigned number, int which);
  void clear_errors(const GpuHandle* handle, unsigned number);
  /// Each field has a status of its own.
  void read_fields(const GpuHandle* handle, std::span<FieldValue> fields);
  void clear_fields(const GpuHandle* handle, std::span<FieldValue> fields);

  EventSet* add_event_set();
  EventSet& event_set(const EventSet* handle);
  void drop_event_set(const EventSet* handle) { event_sets_.erase(handle); }
  /// The next Xid that is due for the set's GPUs.
  std::optional<EventData> next_event(const EventSet* handle);
  /// A client that only waits for events would otherwise never move a stepping clock.
  void hear_wait();

 private:
  void hear(const ReplayClock::Question& question);
  int number_of(const GpuHandle* handle) const;
  std::optional<unsigned> state_field(const GpuHandle* handle, const FieldValue& field) const;
  Count counter_field(const GpuHandle* handle, const FieldValue& field) const;
  Count sum_over(const GpuHandle* handle, std::uint32_t scope, CounterSlot slot) const;

  Result result_;
  Host host_;
  ReplayClock clock_;
  std::vector<GpuHandle> handles_;
  std::optional<std::size_t> reading_;  // of the snapshot
  Snapshot snapshot_;
  bool has_read_counters_ = false;
  std::map<const EventSet*, std::unique_ptr<EventSet>> event_sets_;
};

}  // namespace nvlsim::nvml
