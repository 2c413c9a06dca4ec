#include "nvlsim/data/trace/formats/kernel_names.h"

#include <fmt/core.h>

#include <array>
#include <cctype>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

/// "twoShotAllReduce<half>" becomes "_two_shot_all_reduce_half_", so that "small_reduce" is no all-reduce.
std::string as_words(std::string_view name) {
  std::string words = "_";
  unsigned char previous = ' ';
  for (const unsigned char letter : name) {
    const bool begins_word = std::isupper(letter) != 0 && std::islower(previous) != 0;
    if ((begins_word || std::isalnum(letter) == 0) && words.back() != '_') words += '_';
    if (std::isalnum(letter) != 0) words += static_cast<char>(std::tolower(letter));
    previous = letter;
  }
  return words;
}

std::optional<Operation> collective_in(std::string_view name) {
  using enum Operation;
  static constexpr auto kSpellings = std::to_array<std::pair<std::string_view, Operation>>({
      {"_all_reduce", AllReduce},
      {"_allreduce", AllReduce},
      {"_cross_device_reduce", AllReduce},
      {"_all_gather", AllGather},
      {"_allgather", AllGather},
      {"_reduce_scatter", ReduceScatter},
      {"_reducescatter", ReduceScatter},
      {"_all_to_all", AllToAll},
      {"_alltoall", AllToAll},
      {"_all2all", AllToAll},
      {"_a2a", AllToAll},
  });
  const std::string words = as_words(name);
  for (const auto& [spelling, operation] : kSpellings) {
    if (contains(words, spelling)) return operation;
  }
  return std::nullopt;
}

/// Libraries whose kernels communicate, although their names hold no collective.
std::string_view library_of(std::string_view name) {
  static constexpr auto kMarks = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"deep_ep::", "DeepEP"},
      {"dpsk::ep::", "DeepEP"},
      {"hybrid_ep::", "DeepEP"},
      {"::dispatchKernel<", "expert dispatch and combine"},
      {"::combineKernel<", "expert dispatch and combine"},
      {"nvshmem", "NVSHMEM"},
      {"mscclpp", "MSCCL++"},
      {"userbuffers_", "Transformer Engine's Userbuffers"},
      {"multimem", "symmetric-memory"},
      {"symmetric_memory::", "symmetric-memory"},
  });
  for (const auto& [mark, library] : kMarks) {
    if (contains(name, mark)) return library;
  }
  return {};
}

/// TorchInductor names a compute kernel after the graph's nodes that it touches, collectives among them.
/// DeepEP counts its tokens locally before it sends them.
bool only_sounds_like_communication(std::string_view name) {
  return (name.starts_with("triton_") && contains(name, "_fused_")) || contains(name, "get_dispatch_layout");
}

/// Any for a kernel that moves no tokens, such as one that only counts them for a dispatch.
KernelKind expert_kind(std::string_view name) {
  const std::string letters = lower_case(name.substr(0, name.find('<')));
  if (contains(letters, "notify") || contains(letters, "prepare")) return KernelKind::Any;
  if (contains(letters, "dispatch")) return KernelKind::Dispatch;
  return contains(letters, "combine") ? KernelKind::Combine : KernelKind::Any;
}

/// One that does not say is taken for the quickest.
KernelKind all_reduce_kind(std::string_view name) {
  using enum KernelKind;
  static constexpr auto kMarks =
      std::to_array<std::pair<std::string_view, KernelKind>>({{"multimem", Multimem},
                                                              {"2stage", TwoShotPull},
                                                              {"twoshot", TwoShotPush},
                                                              {"lamport", OneShotPush},
                                                              {"push", OneShotPush},
                                                              {"1stage", OneShotPull},
                                                              {"oneshot", OneShotPull}});
  std::string letters = lower_case(name);
  std::erase(letters, '_');
  for (const auto& [mark, kind] : kMarks) {
    if (contains(letters, mark)) return kind;
  }
  return OneShotPush;
}

}  // namespace

bool is_nccl_kernel(std::string_view name) {
  return contains(name, "ncclKernel") || contains(name, "ncclDevKernel") ||
         contains(name, "ncclSymkDevKernel") || contains(name, "rcclGenericKernel") ||
         contains(name, "mscclKernel");
}

KernelClass classify_kernel(std::string_view name) {
  using Role = KernelClass::Role;
  if (name.starts_with("Memcpy PtoP")) return {Role::PeerCopy, "copies between GPUs outside any collective"};
  if (name.starts_with("Memcpy DtoD")) return {Role::Copy};
  if (name.starts_with("nccl") || is_nccl_kernel(name)) {
    const bool runs_chains =
        contains(name, "_Broadcast") || contains(name, "_Reduce_") || contains(name, "_AllGatherV");
    return {Role::Nccl, "NCCL kernels without a size", runs_chains,
            runs_chains ? std::nullopt : collective_in(name), KernelKind::NcclInGraph};
  }
  if (only_sounds_like_communication(name)) return {};
  const std::optional<Operation> operation = collective_in(name);
  const std::string_view kind = operation ? name_of(*operation) : library_of(name);
  if (kind.empty()) return {};
  KernelClass direct{Role::Direct, fmt::format("{} kernels without a size", kind), false, operation,
                     KernelKind::NcclInGraph};
  if (operation == Operation::AllReduce) {
    direct.kind = all_reduce_kind(name);
  } else if (const KernelKind expert = expert_kind(name); expert != KernelKind::Any) {
    direct.operation = Operation::AllToAll;
    direct.kind = expert;
  } else if (operation == Operation::AllToAll) {
    // It may only prepare one.
    direct.operation.reset();
  }
  return direct;
}

std::optional<Operation> direct_operator(std::string_view name) {
  if (!name.starts_with("symm_mem::") && !name.starts_with("_C_custom_ar::")) return std::nullopt;
  return collective_in(name);
}

}  // namespace nvlsim
