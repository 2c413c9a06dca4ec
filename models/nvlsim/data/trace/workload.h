// What a simulation replays: each rank's steps, with every communication matched up across its ranks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/base/core/time.h"
#include "nvlsim/data/trace/coverage.h"

namespace nvlsim {

/// SendRecv is nccl-tests' pattern, in which every member sends to the next. Send has two members: the
/// source, then the destination.
enum class CollectiveKind : std::uint8_t {
  AllReduce,
  AllGather,
  ReduceScatter,
  AllToAll,
  Broadcast,
  Reduce,
  SendRecv,
  Send
};

/// As users type them, in the order of CollectiveKind: "all_reduce", ..., "alltoall", ..., "sendrecv",
/// "send".
const std::vector<std::string>& collective_names();

/// What runs a collective, where the trace says. An all-reduce pulls by reading its peers' buffers, and
/// pushes by writing to them.
enum class KernelKind : std::uint8_t {
  Any,
  NcclInGraph,
  OneShotPull,
  OneShotPush,
  TwoShotPull,
  TwoShotPush,
  Multimem,
  Dispatch,  // an all-to-all that takes tokens to their experts
  Combine    // and one that brings back their answers
};
const std::vector<std::string>& kernel_kind_names();
constexpr bool is_inference_all_reduce(KernelKind kind) {
  return kind >= KernelKind::OneShotPull && kind <= KernelKind::Multimem;
}
constexpr bool is_for_experts(KernelKind kind) { return kind >= KernelKind::Dispatch; }
/// Any, unless it is "dispatch" or "combine".
KernelKind expert_kernel_named(std::string_view name);

struct Collective {
  CollectiveKind kind;
  std::int64_t bytes;  // the whole buffer, as in nccl-tests; 0 only synchronises
  std::uint32_t group;
  int root = 0;  // a position in the group
  /// An uneven all-to-all: the bytes from member i to member j are at i * members + j. Empty for equal
  /// shares.
  std::vector<std::int64_t> splits;
  std::optional<Time> recorded_time;
  /// An uneven all-gather or reduce-scatter: each member's part of the buffer. Empty for equal shares.
  std::vector<std::int64_t> shares;
  bool by_copy_engine = false;  // an all-gather, all-to-all or send that is made of copies, with no kernel
  KernelKind kernel = KernelKind::Any;
  bool is_unsized = false;  // `bytes` are yet to be inferred from `recorded_time`
  /// Of a combine: a member's tokens, each as often as it has experts. 0 for as many as it receives.
  std::int64_t summed_bytes = 0;
};

/// One of collective_names(), or "dispatch" or "combine".
const std::string& name_of(const Collective& collective);

struct Step {
  Time compute_time = 0;                    // spent before the collective, if there is one
  std::optional<std::uint32_t> collective;  // index into Workload::collectives
  std::vector<std::uint32_t> after;         // earlier steps of the same rank, which must finish first
};

/// One of several traces that share a fabric.
struct PlacedJob {
  std::string name;
  std::vector<int> gpus;  // by its own ranks
};

/// Rank n runs on GPU n. A workload from a reader can always finish: the readers refuse any other.
struct Workload {
  std::vector<std::vector<int>> groups;  // the members' ranks
  std::vector<Collective> collectives;   // each is in exactly one step of each of its members
  std::vector<std::vector<Step>> ranks;
  std::optional<Time> recorded_time;
  std::vector<std::string> notes;  // what had to be assumed or left out, for the summary
  /// The steps are those of one kernel on each GPU, as in an MSCCL algorithm: the launch is paid once, and
  /// not for each Send.
  bool single_kernel = false;
  std::string protocol = "auto";  // as --protocol has it, which overrides it; an MSCCL file names one
  /// Of every profile, and of any other trace from which something was left out. The notes give the reasons.
  std::optional<Coverage> coverage;
  std::string recording_system;  // the preset nearest to the profile's GPU
  std::vector<PlacedJob> jobs;   // none for one trace on the first GPUs
};

}  // namespace nvlsim
