// Which GPU kernels and PyTorch operators communicate, going by their names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "nvlsim/data/trace/operation.h"

namespace nvlsim {

struct KernelClass {
  enum class Role : std::uint8_t {
    Compute,
    Nccl,
    Direct,    // communicates without NCCL
    Copy,      // within a GPU, or into a peer's memory that is mapped there
    PeerCopy,  // from one GPU to another
  };

  Role role = Role::Compute;
  std::string unsized;                 // what to call such kernels where nothing gives their size
  bool runs_chains = false;            // NCCL's broadcasts or reduces, of which uneven collectives are made
  std::optional<Operation> operation;  // where the name says all but the size and the group
  KernelKind kind = KernelKind::Any;
};

KernelClass classify_kernel(std::string_view name);
bool is_nccl_kernel(std::string_view name);

/// The collective of an operator that bypasses NCCL, such as symm_mem::multimem_all_reduce_.
std::optional<Operation> direct_operator(std::string_view name);

}  // namespace nvlsim
