// Errors that were drawn in bulk have no times. Given their number, each is as likely at one moment as at any
// other, so they can be dealt out to the samples afterwards, and the totals stay what they were.
#pragma once

#include <span>
#include <vector>

#include "nvlsim/base/core/random.h"
#include "nvlsim/data/result/samples.h"

namespace nvlsim {

/// Lines the errors up, and lets a count of n stand for the first n of them, and the entries of a list for
/// one run of them after another. So counts that are equal, smaller or the sum of a list in the end are so at
/// every moment.
class ErrorSpread {
 public:
  explicit ErrorSpread(const PortCounts& totals);

  /// The errors within the first `share` of the time. Shares must not fall from one call to the next.
  PortCounts until(double share, Random& random);

 private:
  /// The errors numbered from `first` up to `end`, which one slot counts.
  struct Run {
    std::size_t slot;
    Count first;
    Count end;
  };
  /// Where a run begins or ends, and how many of the errors since the mark before have happened.
  struct Mark {
    Count number;
    Count happened = 0;
  };

  std::vector<Run> runs_;
  std::vector<Mark> marks_;
  double share_ = 0;
};

/// The time between two samples.
struct ErrorStretch {
  Count failures;
  double replay_chance;  // of each
};
/// Picks the failures that `replays` followed. Returns how many there were by the end of each stretch.
std::vector<Count> spread_replays(Count replays, std::span<const ErrorStretch> stretches, Random& random);

}  // namespace nvlsim
