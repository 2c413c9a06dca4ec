#include "nvlsim/data/trace/workload.h"

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {

const std::vector<std::string>& collective_names() {
  static const std::vector<std::string> names{"all_reduce", "all_gather", "reduce_scatter", "alltoall",
                                              "broadcast",  "reduce",     "sendrecv",       "send"};
  return names;
}

const std::vector<std::string>& kernel_kind_names() {
  static const std::vector<std::string> names{"any",           "nccl_in_graph", "one_shot_pull",
                                              "one_shot_push", "two_shot_pull", "two_shot_push",
                                              "multimem",      "dispatch",      "combine"};
  return names;
}

KernelKind expert_kernel_named(std::string_view name) {
  for (const KernelKind kind : {KernelKind::Dispatch, KernelKind::Combine}) {
    if (lower_case(name) == kernel_kind_names()[index(kind)]) return kind;
  }
  return KernelKind::Any;
}

const std::string& name_of(const Collective& collective) {
  return is_for_experts(collective.kernel) ? kernel_kind_names()[index(collective.kernel)]
                                           : collective_names()[index(collective.kind)];
}

}  // namespace nvlsim
