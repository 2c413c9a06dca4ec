#pragma once

#include <array>
#include <unordered_map>

#include "nvlsim/hardware/memory/remote_memory.h"

namespace nvlsim {

/// An endpoint's built-in memory. It starts as zeros, takes no time, and holds only the lines written to.
class SparseStore final : public Store {
 public:
  void access(const StoreAccess& access, Continuation done, Time now) override {
    debug(access);
    done(now);
  }

  std::size_t debug(const StoreAccess& access) override {
    for (std::size_t byte = 0; byte < access.data.size();) {
      const std::uint64_t line = line_of(access.offset + byte);
      Line& bytes = access.writes || lines_.contains(line) ? lines_[line] : zeros_;
      for (std::size_t at = access.offset + byte - line; at < kLineBytes && byte < access.data.size();
           ++at, ++byte) {
        if (!access.writes) {
          access.data[byte] = bytes[at];
        } else if (access.byte_enables.empty() || access.byte_enables[byte] != 0) {
          bytes[at] = access.data[byte];
        }
      }
    }
    return access.data.size();
  }

 private:
  using Line = std::array<std::uint8_t, kLineBytes>;

  std::unordered_map<std::uint64_t, Line> lines_;
  Line zeros_{};
};

}  // namespace nvlsim
