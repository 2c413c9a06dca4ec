// Which all-reduce an inference library picks, by the rules in its public source. It times nothing.
#pragma once

#include "nvlsim/hardware/traffic/nccl_tuner.h"

namespace nvlsim {

struct LibraryChoice {
  KernelKind kernel;
  bool is_staged = false;  // other kernels copy the input to a symmetric buffer, and the result back
};

/// If not, it goes to NCCL whatever its group.
bool may_bypass_nccl(const Collective& collective, const CollectiveWork& work);
/// None where it goes to NCCL.
std::optional<LibraryChoice> choose_all_reduce(const Collective& collective, const CollectiveWork& work,
                                               const GroupTopology& group, const Parameters& parameters);

}  // namespace nvlsim
