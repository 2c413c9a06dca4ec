// Ties a profile's communication kernels to the host's calls that describe them, and accounts for those of
// either kind that stay alone.
//
// One collective shows up as a GPU kernel, as an operator and as two annotations. The kernel is what counts.
// Since 2024 it carries its own description; before, that is on the host event that encloses its launch.
#pragma once

#include "nvlsim/data/trace/formats/host_events.h"
#include "nvlsim/data/trace/formats/kernel_names.h"
#include "nvlsim/data/trace/timeline.h"

namespace nvlsim {

struct KernelLaunch {
  std::int64_t correlation;
  std::int64_t time_ns;
  std::size_t thread;
};

/// The events of one file that matter, a few dozen bytes of each.
struct ProfileEvents {
  /// A kernel or copy that is not plain compute.
  struct Candidate {
    std::size_t kernel;
    const KernelClass* kind;
    std::int64_t place;  // in the file
    const KernelLaunch* launch = nullptr;
  };

  Timeline timeline;
  std::vector<std::int64_t> correlations;  // one for each kernel
  std::vector<Candidate> candidates;
  std::vector<KernelLaunch> launches;
  HostEvents records;      // record_param_comms
  HostEvents annotations;  // nccl:*, and operators that bypass NCCL
  HostEvents batches;      // nccl:coalesced, which launches the calls before it
};

/// The timeline, with a call on each kernel that has one. If no kernel has, it holds only the host's calls,
/// in their order. What is left out goes to `rank`.
Timeline link_kernels(ProfileEvents events, RankTrace& rank, Capture& capture);

}  // namespace nvlsim
