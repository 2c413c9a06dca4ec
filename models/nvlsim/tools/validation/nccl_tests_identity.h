// Which test a table of nccl-tests is of, and on how many GPUs. The text may say so; the columns and the
// ratio of the two bandwidths check what it says, and stand in where it is silent.
#pragma once

#include "nvlsim/tools/validation/benchmarks.h"
#include "nvlsim/tools/validation/nccl_tests_log.h"

namespace nvlsim {

/// What the user has said.
struct GivenIdentity {
  std::optional<CollectiveKind> kind;
  std::optional<int> gpus;
  /// It is said of this very run, and so counts for more than a command or a cut list of ranks. Of several
  /// runs, it picks those that fit.
  bool is_of_only_run = false;
};

struct RunIdentity {
  CollectiveKind kind;
  int gpus;
  int hosts = 0;  // that those GPUs are known to be on
  /// Under NCCL_TESTS_SPLIT, the ranks of each group. The table is the first group's.
  std::vector<std::vector<int>> groups;
  /// What was worked out, and not read.
  std::vector<std::string> notes;
};

/// `run` has rows. Throws InputError if that cannot be told, differs from `given`, or is not modelled.
RunIdentity identify(const NcclTestsRun& run, const GivenIdentity& given);

}  // namespace nvlsim
