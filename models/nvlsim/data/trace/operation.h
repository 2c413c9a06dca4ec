// What one rank can ask for, under every producer's name for it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

/// CollectiveKind, and then what only one rank's view needs. Gather and Scatter replay as uneven all-to-alls.
enum class Operation : std::uint8_t {
  AllReduce,
  AllGather,
  ReduceScatter,
  AllToAll,
  Broadcast,
  Reduce,
  SendRecv,
  Send,
  Recv,
  Gather,
  Scatter
};

CollectiveKind kind_of(Operation operation);
/// One of collective_names(), or "recv".
std::string_view name_of(Operation operation);
/// Reads every producer's spelling: "AllGather", "_allgather_base", "all_to_all_v_single", "All2All".
std::optional<Operation> operation_named(std::string_view name);

/// One in which all members of a group do the same.
constexpr bool is_plain_collective(Operation operation) { return operation <= Operation::Reduce; }

constexpr bool is_point_to_point(Operation operation) {
  return operation == Operation::Send || operation == Operation::Recv;
}

constexpr bool has_root(Operation operation) {
  return operation == Operation::Broadcast || operation == Operation::Reduce ||
         operation == Operation::Gather || operation == Operation::Scatter;
}

/// Each member has a part of the buffer, and these may differ in size.
constexpr bool has_shares(Operation operation) {
  return operation == Operation::AllGather || operation == Operation::ReduceScatter;
}

/// One that only moves data to where it stays, so that NCCL can do it with copies.
constexpr bool has_copy_engine_form(Operation operation) {
  return operation == Operation::AllGather || operation == Operation::AllToAll ||
         operation == Operation::Gather || operation == Operation::Scatter;
}

}  // namespace nvlsim
