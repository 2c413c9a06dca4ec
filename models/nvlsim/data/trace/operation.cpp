#include "nvlsim/data/trace/operation.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/text.h"

namespace nvlsim {

CollectiveKind kind_of(Operation operation) {
  static_assert(static_cast<int>(Operation::Send) == static_cast<int>(CollectiveKind::Send));
  switch (operation) {
    case Operation::Recv: return CollectiveKind::Send;
    case Operation::Gather:
    case Operation::Scatter: return CollectiveKind::AllToAll;
    default: return static_cast<CollectiveKind>(operation);
  }
}

std::string_view name_of(Operation operation) {
  if (operation == Operation::Recv) return "recv";
  return collective_names()[static_cast<std::size_t>(kind_of(operation))];
}

std::optional<Operation> operation_named(std::string_view name) {
  // In the order of Operation.
  constexpr std::array<std::string_view, 11> kStems{"allreduce", "allgather", "reducescatter", "alltoall",
                                                    "broadcast", "reduce",    "sendrecv",      "send",
                                                    "recv",      "gather",    "scatter"};
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"", "v", "base", "oop", "single", "vsingle", "pexec", "tensor", "intotensor", "coalesced",
       "singlecoalesced", "tensorcoalesced", "intotensorcoalesced"});
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char c) { return c == '_' || c == '-' || c == ' '; });
  if (letters.starts_with("all2all")) letters.replace(3, 1, "to");
  for (std::size_t i = 0; i < kStems.size(); ++i) {
    if (letters.starts_with(kStems[i]) &&
        std::ranges::count(kEndings, letters.substr(kStems[i].size())) > 0) {
      return static_cast<Operation>(i);
    }
  }
  return std::nullopt;
}

}  // namespace nvlsim
