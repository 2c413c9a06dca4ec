// How much of a trace's communication is replayed, and how much had to be left out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// Added up over the ranks that have a file. Mirrored ranks do not count.
struct Coverage {
  struct Tally {
    std::int64_t count = 0;
    std::int64_t untimed = 0;  // those of `count` that have no recorded time
    Time timed = 0;            // the recorded time of the others
    double bytes = 0;          // of those that record a size

    /// Of them all, if each has one.
    std::optional<Time> recorded_time() const { return untimed == 0 ? std::optional(timed) : std::nullopt; }
    void add(const Tally& other);
  };

  std::string unit = "records";  // "kernels" in a profile
  Tally modelled;
  Tally left_out;

  /// By recorded time. Where some have none, the largest of the shares by time, count and bytes.
  double left_out_share() const;
  /// Over a tenth of the communication is left out, so the replay's time says little about the fabric.
  bool is_no_prediction() const { return left_out_share() > 0.1; }
  /// "1 of 21 communication kernels (20 us) modelled, 20 (1.2 ms) left out: 98% of the communication"
  std::string sentence() const;
};

}  // namespace nvlsim
