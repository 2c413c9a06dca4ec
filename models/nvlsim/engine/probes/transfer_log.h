#pragma once

#include <fmt/core.h>

#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/data/result/timeline.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// Keeps a workload's transfers for the timeline.
class TransferLog {
 public:
  explicit TransferLog(const Scenario& scenario) : scenario_(scenario) {}

  void add(const Job& job, const Transfer& transfer, Time start, Time end) {
    if (++seen_ > kMostTransfers) return;
    const Topology& topology = scenario_.system.topology;
    const std::vector<DeviceId>& members = job.graph->members;
    const Collective& collective = std::get<CollectiveWork>(scenario_.work).workload.collectives[job.id];
    spans_.push_back({.source = topology[members[transfer.source]].name,
                      .name = name_of(transfer.kind, topology[members[transfer.target]].name),
                      .op = collective_names()[index(collective.kind)],
                      .bytes = transfer.bytes * transfer.repeats,
                      .start = start,
                      .end = end});
  }

  /// Says in the notes if it had to leave some out.
  void write(DraftFile& file, Result& result) {
    if (seen_ > kMostTransfers)
      result.notes.push_back(
          fmt::format("the timeline has the first {} of {} transfers", kMostTransfers, seen_));
    for (TransferSpan& span : spans_) {
      span.start -= result.training_time;
      span.end -= result.training_time;
    }
    write_timeline(file, result, std::move(spans_));
  }

 private:
  /// About 70 MB of JSON.
  static constexpr std::size_t kMostTransfers = 500'000;

  static std::string name_of(TransferKind kind, const std::string& target) {
    if (kind == TransferKind::Multicast) return "multicast";
    if (kind == TransferKind::ReducingRead) return "reducing read";
    return (kind == TransferKind::Write ? "write to " : "read from ") + target;
  }

  const Scenario& scenario_;
  std::vector<TransferSpan> spans_;
  std::size_t seen_ = 0;
};

}  // namespace nvlsim
