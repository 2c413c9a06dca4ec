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

struct ProcessGroups {
  GroupTable members;  // empty for every rank
  std::optional<int> world_size;

  /// Takes a list of objects, each with `pg_name` and `ranks`.
  void add(const Value& list);
  /// The same as text. PyTorch once cut long lists short; those are passed over.
  void add_json(std::string_view text);
};

/// Empty if PyTorch cut the list short.
std::vector<int> ranks_in(const Value& list);

/// "Float", "c10::BFloat16", "unsigned char". Throws InputError.
std::int64_t element_bytes(std::string_view type);
/// The elements of a tensor's shape, or of a list of shapes.
std::int64_t element_count(const Value& shape);

/// A call from PyTorch's name for it ("allreduce", "nccl:send 0->3") and the bytes of its input. Nothing for
/// a wait and for what nvlsim does not know, which leaves a note.
std::optional<Call> pytorch_call(std::string_view name, std::int64_t input_bytes, Capture& capture);

/// Divides an all-to-all's bytes in proportion to `shares`, which count rows of the tensor.
void set_splits(Call& call, const std::vector<std::int64_t>& shares);

void note_assumed_root(Operation operation, Capture& capture);

}  // namespace nvlsim
