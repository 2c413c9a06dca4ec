#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace nvlsim {

/// Counts the FEC blocks that resent frames touch, each once.
class ResentBlocks {
 public:
  void restart() { last_block_ = -1; }
  /// The blocks that a frame adds, which fills the slots from `first` until `end`.
  std::int64_t add(std::int64_t first, std::int64_t end, std::int64_t block_slots) {
    const std::int64_t last = (end - 1) / block_slots;
    return last - std::max(std::exchange(last_block_, last), first / block_slots - 1);
  }

 private:
  std::int64_t last_block_ = -1;
};

}  // namespace nvlsim
