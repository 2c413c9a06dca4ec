#include "nvlsim/trace/capture.h"

#include <algorithm>

#include "nvlsim/core/input_error.h"

namespace nvlsim {

std::uint32_t RankTrace::add_compute(Time time, std::vector<std::uint32_t> after) {
  require_step_count(std::ssize(steps) + 1);
  std::ranges::sort(after);
  after.erase(std::unique(after.begin(), after.end()), after.end());
  steps.push_back({.compute_time = time, .after = std::move(after)});
  return static_cast<std::uint32_t>(steps.size() - 1);
}

std::uint32_t RankTrace::add_call(Call call, std::vector<std::uint32_t> after, Time compute_time) {
  const std::uint32_t step = add_compute(compute_time, std::move(after));
  steps.back().collective = static_cast<std::uint32_t>(calls.size());
  calls.push_back(std::move(call));
  return step;
}

std::vector<std::uint32_t> RankTrace::last_step() const {
  if (steps.empty()) return {};
  return {static_cast<std::uint32_t>(steps.size() - 1)};
}

RankTrace& Capture::add_rank(int rank, const std::string& file) {
  const auto [entry, is_new] = ranks.try_emplace(rank, RankTrace{.file = file});
  if (!is_new) {
    throw InputError("rank {} is in both {} and {}; expected one file for each rank", rank,
                     entry->second.file, file);
  }
  return entry->second;
}

std::uint32_t Capture::group(const std::string& name, const std::vector<int>& members) {
  const auto [entry, is_new] = group_indices_.try_emplace({name, members}, groups.size());
  if (is_new) {
    group_members_ += std::ssize(members);
    if (group_members_ > kMostTableEntries) {
      throw InputError("the groups have more members in all than the limit of {}", kMostTableEntries);
    }
    groups.push_back({name, members});
  }
  return entry->second;
}

void Capture::note(const std::string& text) {
  constexpr std::size_t kMostNotes = 40;
  if (notes.size() < kMostNotes && std::ranges::count(notes, text) == 0) notes.push_back(text);
}

void Capture::obstruct(const std::string& reason) {
  if (obstacle.empty()) obstacle = reason;
}

std::string Capture::place_of(const RankTrace& rank, const Call& call) const {
  return fmt::format("{}, {} {}", rank.file, place_name, call.place);
}

std::map<std::string_view, Total> totals_of(const Capture& capture, const RankTrace& rank) {
  std::map<std::string_view, Total> totals;
  for (const Call& call : rank.calls) {
    const std::vector<int>& members = capture.groups[call.group].members;
    const std::int64_t size = members.empty() ? capture.world_size.value_or(1) : std::ssize(members);
    Total& total = totals[name_of(call.operation)];
    ++total.count;
    total.bytes = size_sum(total.bytes, size_product(call.bytes, call.bytes_are_share ? size : 1));
  }
  return totals;
}

}  // namespace nvlsim
