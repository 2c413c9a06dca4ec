// How long after the first rank each of the others began its recorded work. The early ones waited for that in
// their first collective, so it is part of the step.
//
// The files' clocks are believed unless they show something impossible, as those of two hosts can. Then the
// ranks are aligned at the ends of the collectives that they share.
#pragma once

#include <map>
#include <vector>

#include "nvlsim/data/trace/capture.h"

namespace nvlsim {

class StartTimes {
 public:
  /// One GPU's part in a collective or a send.
  struct Part {
    int gpu;
    const RankTrace& rank;
    const Call& call;
  };

  explicit StartTimes(std::size_t gpus) : origins_ns_(gpus) {}

  /// Takes two parts of the same communication. Those without recorded times tell nothing.
  void meet(const Part& first, const Part& second);
  bool clocks_disagree() const { return clocks_disagree_; }
  /// By GPU. Among ranks that communicate with each other, the earliest has 0. Throws InputError.
  std::vector<Time> delays() const;

 private:
  struct Link {
    std::int64_t lead_ns;  // of the first GPU's start over the second's, if both parts ended together
    bool ends_together;    // as no member can finish without the data of all others
  };

  std::vector<__int128_t> origins_ns_;
  std::map<std::pair<int, int>, Link> links_;
  bool clocks_disagree_ = false;
};

}  // namespace nvlsim
