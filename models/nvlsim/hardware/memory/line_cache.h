#pragma once

#include <array>
#include <list>
#include <unordered_map>
#include <unordered_set>

#include "nvlsim/hardware/memory/remote_memory.h"

namespace nvlsim {

/// A CPU's copies of lines of GPU memory, by their addresses. It is fully associative and evicts the line
/// used least recently. No line is ever dirty, so a line can go without a word to its owner.
class LineCache {
 public:
  using Line = std::array<std::uint8_t, kLineBytes>;

  explicit LineCache(std::size_t capacity_lines) : capacity_lines_(capacity_lines) {}

  Line* find(std::uint64_t line) {
    const auto found = places_.find(line);
    if (found == places_.end()) return nullptr;
    by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
    return &found->second->bytes;
  }

  /// A probe can pass the data on their way here. A line that is given up before its fill is not kept.
  void await(std::uint64_t line) { awaited_.insert(line); }

  void fill(std::uint64_t line, const Line& bytes) {
    if (awaited_.erase(line) == 0) return;
    places_[line] = by_recency_.insert(by_recency_.begin(), {line, bytes});
    if (places_.size() > capacity_lines_) give_up(by_recency_.back().line);
  }

  void give_up(std::uint64_t line) {
    awaited_.erase(line);
    if (const auto place = places_.extract(line)) by_recency_.erase(place.mapped());
  }

 private:
  struct Copy {
    std::uint64_t line;
    Line bytes;
  };

  std::size_t capacity_lines_;
  std::list<Copy> by_recency_;
  std::unordered_map<std::uint64_t, std::list<Copy>::iterator> places_;
  std::unordered_set<std::uint64_t> awaited_;
};

}  // namespace nvlsim
