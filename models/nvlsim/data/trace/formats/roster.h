// NCCL knows communicators, but no global ranks. This works them out for its debug and Inspector logs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

/// Whether NCCL's count is that of one member's share, and not of the whole buffer.
inline bool counts_one_share_in_nccl(Operation operation) {
  const CollectiveKind kind = kind_of(operation);
  return kind == CollectiveKind::AllGather || kind == CollectiveKind::ReduceScatter ||
         kind == CollectiveKind::AllToAll;
}

class Roster {
 public:
  struct Gpu {
    std::string host;
    std::int64_t device = 0;
    std::int64_t process = 0;
    auto operator<=>(const Gpu&) const = default;
  };

  /// A GPU's place in one communicator.
  struct Seat {
    Gpu gpu;
    std::string file;
    std::string communicator;  // the same on every member; empty if the log does not say
    std::optional<int> position;
    int size = 1;
    std::optional<int> global_rank;
    std::string slot;  // tells the GPU from the others of its host, whichever process uses it; may be empty
    std::optional<Span> lifetime;
    std::int64_t records = 0;
    // Set by settle():
    bool is_of_other_run = false;
    int rank = 0;
    std::uint32_t group = 0;
  };

  std::vector<Seat> seats;

  /// Adds the ranks and groups to `capture`, and sets its world size. Of several runs on the same GPUs, the
  /// one with the most records stays, and the records of the others count as left out.
  void settle(Capture& capture);

 private:
  void mark_other_runs();
  void number_ranks(Capture& capture);
  void form_groups(Capture& capture);

  std::vector<Seat*> kept_;
};

}  // namespace nvlsim
