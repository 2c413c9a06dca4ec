#include "nvlsim/data/trace/omissions.h"

#include <fmt/core.h>

#include "nvlsim/base/core/units.h"

namespace nvlsim {

Coverage::Tally tally_of_one(std::optional<Time> time, std::int64_t bytes) {
  return {
      .count = 1, .untimed = time ? 0 : 1, .timed = time.value_or(0), .bytes = static_cast<double>(bytes)};
}

void Omissions::add(const std::string& what, const Coverage::Tally& tally, const std::string& example) {
  constexpr std::size_t kMostEntries = 20;
  Entry& entry = entries_[entries_.size() < kMostEntries || entries_.contains(what) ? what : "others"];
  entry.tally.add(tally);
  if (entry.example.empty()) entry.example = example;
}

void Omissions::add(const Omissions& others) {
  for (const auto& [what, entry] : others.entries_) add(what, entry.tally, entry.example);
}

Coverage::Tally Omissions::total() const {
  Coverage::Tally total;
  for (const auto& [what, entry] : entries_) total.add(entry.tally);
  return total;
}

std::vector<std::string> Omissions::notes() const {
  std::vector<std::string> notes;
  for (const auto& [what, entry] : entries_) {
    std::string& note = notes.emplace_back(fmt::format("left out {}: {}", what, entry.tally.count));
    if (const auto time = entry.tally.recorded_time()) note += fmt::format(" ({})", readable_time(*time));
    if (!entry.example.empty()) note += ", such as " + entry.example;
  }
  return notes;
}

}  // namespace nvlsim
