#include "nvlsim/data/trace/capture.h"

#include <algorithm>
#include <numeric>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/input_error.h"

namespace nvlsim {
namespace {

std::int64_t whole_bytes(const Capture& capture, const Call& call) {
  const std::vector<int>& members = capture.groups[call.group].members;
  const std::int64_t size = members.empty() ? capture.world_size.value_or(1) : std::ssize(members);
  return size_product(call.bytes, call.bytes_are_share ? size : 1);
}

/// The time of a kernel counts once, however many calls it carries.
Coverage::Tally tally_of(const Capture& capture, const Call& call) {
  return tally_of_one(call.shares_kernel ? 0 : call.recorded_time, whole_bytes(capture, call));
}

void add_details(const Call& call, const std::vector<int>& members, Total& total) {
  if (has_root(call.operation) && call.knows_root)
    total.roots.insert(call.peer < std::ssize(members) ? members[call.peer] : call.peer);
  if (call.operation == Operation::Gather) total.forms.insert("gather");
  if (call.operation == Operation::Scatter) total.forms.insert("scatter");
  if (call.evenness == Evenness::Uneven || !are_all_equal(call.splits)) total.forms.insert("uneven");
  if (call.by_copy_engine) total.forms.insert("by copy engine");
  if (call.kernel > KernelKind::NcclInGraph) total.forms.insert(kernel_kind_names()[index(call.kernel)]);
  if (call.is_unsized) total.forms.insert("without a size");
}

}  // namespace

Time Span::duration() const {
  return end_ns > start_ns ? duration_of(static_cast<double>(end_ns - start_ns), kNanosecond) : 0;
}

void Call::set_shares(const std::vector<std::int64_t>& shares) {
  if (are_all_equal(shares)) return;
  splits = shares;
  bytes = as_size(std::accumulate(shares.begin(), shares.end(), std::int64_t{0}, size_sum));
  bytes_are_share = false;
}

void Call::split_in_proportion(const std::vector<std::int64_t>& weights) {
  const std::int64_t total = std::accumulate(weights.begin(), weights.end(), std::int64_t{0}, size_sum);
  if (total == 0) return;
  splits.clear();
  for (const std::int64_t weight : weights)
    splits.push_back(static_cast<std::int64_t>(static_cast<__int128_t>(bytes) * weight / total));
}

CallKey CallKeys::next(const Call& call) {
  const std::int64_t sequence = call.sequence.value_or(-1);
  return {call.group, sequence, turns_[{call.group, sequence}]++};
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

void Capture::leave_out_calls(RankTrace& rank, const std::string& what,
                              const std::function<bool(const Call&)>& is_left_out) const {
  std::uint32_t kept = 0;
  for (Step& step : rank.steps) {
    if (!step.collective) continue;
    Call& call = rank.calls[*step.collective];
    if (is_left_out(call)) {
      rank.omissions.add(what, tally_of(*this, call),
                         fmt::format("the {} at {}", name_of(call.operation), place_of(rank, call)));
      if (call.is_unsized) step.compute_time += call.recorded_time.value_or(0);
      step.collective.reset();
    } else {
      if (kept != step.collective) rank.calls[kept] = std::move(call);
      step.collective = kept++;
    }
  }
  rank.calls.resize(kept);
}

std::map<std::string_view, Total> totals_of(const Capture& capture, const RankTrace& rank) {
  std::map<std::string_view, Total> totals;
  for (const Call& call : rank.calls) {
    Total& total = totals[name_of(call.operation)];
    ++total.count;
    total.bytes = size_sum(total.bytes, whole_bytes(capture, call));
    add_details(call, capture.groups[call.group].members, total);
  }
  return totals;
}

Omissions omissions_of(const Capture& capture) {
  Omissions all = capture.omissions;
  for (const auto& [number, rank] : capture.ranks) all.add(rank.omissions);
  return all;
}

std::optional<Coverage> coverage_of(const Capture& capture) {
  if (capture.coverage) return capture.coverage;
  Coverage coverage{.unit = capture.is_profile ? "kernels" : "records",
                    .left_out = omissions_of(capture).total()};
  if (!capture.is_profile && coverage.left_out.count == 0) return std::nullopt;
  for (const auto& [number, rank] : capture.ranks) {
    for (const Call& call : rank.calls) {
      Coverage::Tally tally = tally_of(capture, call);
      if (call.shares_kernel) tally.count = 0;
      coverage.modelled.add(tally);
    }
  }
  return coverage;
}

}  // namespace nvlsim
