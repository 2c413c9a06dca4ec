#include "nvlsim/trace/capture.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "nvlsim/trace/limits.h"

namespace nvlsim {

CollectiveKind kind_of(Operation operation) {
  static_assert(static_cast<int>(Operation::Send) == static_cast<int>(CollectiveKind::Send));
  switch (operation) {
    case Operation::Recv: return CollectiveKind::Send;
    case Operation::Gather:
    case Operation::Scatter: return CollectiveKind::AllToAll;
    default: return static_cast<CollectiveKind>(operation);
  }
}

std::string_view name_of(Operation operation) {
  if (operation == Operation::Recv) return "recv";
  return collective_names()[static_cast<std::size_t>(kind_of(operation))];
}

std::optional<Operation> operation_named(std::string_view name) {
  // In the order of Operation.
  constexpr std::array<std::string_view, 11> kStems{"allreduce", "allgather", "reducescatter", "alltoall",
                                                    "broadcast", "reduce",    "sendrecv",      "send",
                                                    "recv",      "gather",    "scatter"};
  constexpr std::array<std::string_view, 10> kEndings{"",
                                                      "v",
                                                      "base",
                                                      "oop",
                                                      "single",
                                                      "tensor",
                                                      "intotensor",
                                                      "coalesced",
                                                      "tensorcoalesced",
                                                      "intotensorcoalesced"};
  std::string letters = lower_case(name);
  std::erase_if(letters, [](char c) { return c == '_' || c == '-' || c == ' '; });
  for (std::size_t i = 0; i < kStems.size(); ++i) {
    if (letters.starts_with(kStems[i]) &&
        std::ranges::count(kEndings, letters.substr(kStems[i].size())) > 0) {
      return static_cast<Operation>(i);
    }
  }
  return std::nullopt;
}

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

std::int64_t size_product(std::int64_t count, std::int64_t bytes_each) {
  std::int64_t bytes = 0;
  if (count < 0 || bytes_each < 0 || __builtin_mul_overflow(count, bytes_each, &bytes) ||
      bytes > kLargestSize) {
    throw InputError("found a size of {} x {}; expected 0 to {}", count, bytes_each,
                     exact_size(kLargestSize));
  }
  return bytes;
}

std::int64_t size_sum(std::int64_t total, std::int64_t bytes) {
  if (__builtin_add_overflow(total, bytes, &total)) throw InputError("the sizes add up to more than 8 EiB");
  return total;
}

Time duration_of(double count, Time unit) {
  if (std::isnan(count) || count < 0 || count > in_units(kLongestTime, unit)) {
    throw InputError("found a time of {} x {}; expected 0 to {}h", count, exact_time(unit),
                     kLongestTime / kHour);
  }
  return std::llround(count * static_cast<double>(unit));
}

void require_step_count(std::int64_t steps) {
  if (steps > kMostSteps) {
    throw InputError(
        "the trace has more than the limit of {} operations and compute gaps, counted over all ranks",
        kMostSteps);
  }
}

}  // namespace nvlsim
