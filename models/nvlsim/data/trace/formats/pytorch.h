// What PyTorch's profiles, execution traces and flight recorder have in common.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/value.h"

namespace nvlsim {

/// The node of an execution trace that lists the process groups.
constexpr std::string_view kGroupListName = "process_group:init";

/// What a call says about its group. Files of before 2024 say nothing.
struct GroupClue {
  std::string name;
  std::vector<int> members;
  int size = 0;
  bool has_global_peers = false;  // the call names its peer by global rank, not by position

  auto operator<=>(const GroupClue&) const = default;
  /// Any of the three may be null, or negative for a group that is not evenly spaced.
  void set_layout(const Value& first_rank, const Value& stride, const Value& group_size);
};

/// The groups that a file declares.
struct ProcessGroups {
  GroupTable members;  // empty for every rank
  std::optional<int> world_size;

  /// Takes a list or a map of objects, each with a name and `ranks`.
  void add(const Value& groups);
  /// The same as text. PyTorch once cut long lists short; those are passed over.
  void add_json(std::string_view text);
  /// Throws InputError if an earlier file is of a job of another size.
  void give_world_size(Capture& capture) const;
  std::uint32_t resolve(const GroupClue& clue, Capture& capture) const;
};

/// After the last file: infers the size of the job if none gave it, and the members of groups that none
/// listed.
void settle_job(Capture& capture);

/// Empty if PyTorch cut the list short.
std::vector<int> ranks_in(const Value& list);

/// "Float", "c10::BFloat16", "unsigned char". Throws InputError.
std::int64_t element_bytes(std::string_view type);
/// The elements of a tensor's shape, or of a list of shapes.
std::int64_t element_count(const Value& shape);

/// The inputs or the outputs of a call.
struct Tensors {
  std::int64_t bytes = 0;           // 0 where they are not recorded
  std::vector<std::int64_t> parts;  // the bytes of each, or an all-to-all's splits in any unit

  void add(std::int64_t tensor_bytes);
};

/// From the name that PyTorch or torchcomms has for it: "allreduce", "nccl:send 0->3". A barrier is an
/// all-reduce.
std::optional<Operation> pytorch_operation(std::string_view name);
/// Whether the name is that of a wait or another record that moves no data.
bool is_bookkeeping(std::string_view name);
/// For a name that has a pytorch_operation(). The root is left unknown.
Call pytorch_call(std::string_view name, const Tensors& input, const Tensors& output);
/// The 3 of "nccl:send 0->3" or "nccl:recv 0<-3", or Group::kUnknownRank.
int peer_in(std::string_view name);

}  // namespace nvlsim
