// What PyTorch's profiles, execution traces and flight recorder have in common.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "nvlsim/trace/formats/reader.h"
#include "nvlsim/trace/value.h"

namespace nvlsim {

/// The node of an execution trace that lists the process groups.
constexpr std::string_view kGroupListName = "process_group:init";

/// What a call says about its group. Files of before 2024 say nothing.
struct GroupClue {
  std::string name;
  std::vector<int> members;
  int size = 0;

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

/// Empty if PyTorch cut the list short.
std::vector<int> ranks_in(const Value& list);

/// "Float", "c10::BFloat16", "unsigned char". Throws InputError.
std::int64_t element_bytes(std::string_view type);
/// The elements of a tensor's shape, or of a list of shapes.
std::int64_t element_count(const Value& shape);

/// A call from PyTorch's name for it ("allreduce", "nccl:send 0->3") and the bytes of its tensors, with 0 for
/// an unknown output. Nothing for a wait, and for what nvlsim does not know, which leaves a note.
std::optional<Call> pytorch_call(std::string_view name, std::int64_t input_bytes, std::int64_t output_bytes,
                                 Capture& capture);
/// The 3 of "nccl:send 0->3" or "nccl:recv 0<-3", or Group::kUnknownRank.
int peer_in(std::string_view name);

/// Divides an all-to-all's bytes in proportion to `shares`, which count rows of the tensor.
void set_splits(Call& call, const std::vector<std::int64_t>& shares);

}  // namespace nvlsim
