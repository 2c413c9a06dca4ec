#include "nvlsim/data/trace/domain.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/unmatched.h"
#include "nvlsim/data/trace/unsized.h"

namespace nvlsim {
namespace {

/// Calls `visit` with each step that communicates, and its call.
template <class Visit>
void for_each_call(RankTrace& rank, Visit visit) {
  for (Step& step : rank.steps) {
    if (step.collective) visit(step, rank.calls[*step.collective]);
  }
}

/// Ranks outside the domain matter only if none inside has a trace; then the nearest stays, to be mirrored.
void drop_outside_ranks(Capture& capture, const std::vector<int>& domain) {
  const auto is_inside = [&](const auto& rank) { return std::ranges::binary_search(domain, rank.first); };
  if (std::ranges::any_of(capture.ranks, is_inside)) {
    std::erase_if(capture.ranks, std::not_fn(is_inside));
    return;
  }
  const int nearest = std::ranges::min_element(capture.ranks, {}, [&](const auto& rank) {
                        return std::abs(rank.first - domain.front());
                      })->first;
  std::erase_if(capture.ranks, [&](const auto& rank) { return rank.first != nearest; });
}

void spell_out_groups(Capture& capture, int world_size) {
  std::vector<std::optional<std::uint32_t>> spelled(capture.groups.size());
  for (auto& [number, rank] : capture.ranks) {
    for (Call& call : rank.calls) {
      if (!spelled[call.group]) {
        const Group group = capture.groups[call.group];
        spelled[call.group] =
            group.members.empty() ? capture.group(group.name, rank_range(world_size)) : call.group;
      }
      call.group = *spelled[call.group];
    }
  }
}

void check_calls(const Capture& capture, int number, const RankTrace& rank) {
  std::set<std::uint32_t> joined;
  for (const Call& call : rank.calls) {
    const Group& group = capture.groups[call.group];
    const auto refusal = [&](const std::string& fault) {
      return InputError("{}: rank {}'s {} {}", capture.place_of(rank, call), number, name_of(call.operation),
                        fault);
    };
    if (joined.insert(call.group).second && !position_of(number, group.members)) {
      throw refusal(
          fmt::format("is in group {}, which has only {}", in_quotes(group.name), ranks_text(group.members)));
    }
    if (call.peer >= std::ssize(group.members)) {
      throw refusal(fmt::format("names member {} of a group of {}", call.peer, group.members.size()));
    }
    if (!call.splits.empty() && call.splits.size() != group.members.size()) {
      throw refusal(fmt::format("has {} splits for a group of {}", call.splits.size(), group.members.size()));
    }
  }
}

/// Calls that do not say with whom they communicate.
void leave_out_unplaced(Capture& capture, int world_size) {
  // Otherwise a member of which no file tells is a rank without a file.
  const bool has_all_ranks = std::ssize(capture.ranks) == world_size;
  std::vector<bool> lacks_members;
  lacks_members.reserve(capture.groups.size());
  for (const Group& group : capture.groups)
    lacks_members.push_back(has_all_ranks && position_of(Group::kUnknownRank, group.members));
  for (auto& [number, rank] : capture.ranks) {
    capture.leave_out_calls(rank, "sends and receives that do not name their peer",
                            [](const Call& call) { return call.peer == Group::kUnknownRank; });
    capture.leave_out_calls(rank, "operations of groups whose members are not all known",
                            [&](const Call& call) { return static_cast<bool>(lacks_members[call.group]); });
  }
}

/// Fixes the coverage, before ranks are added that have no file.
void account_for_omissions(Capture& capture) {
  require_something_modelled(capture);
  capture.coverage = coverage_of(capture);
  const std::vector<std::string> notes = omissions_of(capture).notes();
  capture.notes.insert(capture.notes.begin(), notes.begin(), notes.end());
}

/// Cuts calls down to the members inside the domain, and adds up what leaves it.
class Boundary {
 public:
  Boundary(Capture& capture, const std::vector<int>& domain) : capture_(capture), domain_(domain) {}

  void cut(int number, Step& step, Call& call) {
    const Inside& inside = inside_of(call.group);
    const auto size = std::ssize(capture_.groups[call.group].members);
    if (std::exchange(call.bytes_are_share, false)) call.bytes = size_product(call.bytes, size);
    if (call.operation == Operation::Gather || call.operation == Operation::Scatter)
      make_all_to_all(number, call);

    const int peer = capture_.groups[call.group].members[call.peer];
    const auto peer_inside = std::ranges::lower_bound(inside.positions, call.peer);
    const bool has_peer = peer_inside != inside.positions.end() && *peer_inside == call.peer;
    const bool is_pair = is_point_to_point(call.operation);
    const bool crosses = is_pair ? !has_peer : std::ssize(inside.positions) < size;
    if (crosses) cut_bytes(call, inside.positions, size);
    if (is_pair ? (crosses || peer == number) : inside.positions.size() == 1) {
      if (crosses) step.compute_time += call.recorded_time.value_or(0);
      step.collective.reset();
    }
    if (crosses && !call.is_unsized) call.recorded_time.reset();
    if (crosses && has_shares(call.operation)) call.splits.clear();
    call.peer = has_peer ? static_cast<int>(peer_inside - inside.positions.begin()) : 0;
    call.group = inside.group;
  }

  double bytes_out() const { return bytes_out_; }

 private:
  struct Inside {
    std::uint32_t group;
    std::vector<int> positions;  // in the whole group
  };

  const Inside& inside_of(std::uint32_t whole) {
    const auto [entry, is_new] = insides_.try_emplace(whole);
    if (!is_new) return entry->second;
    Group part{.name = capture_.groups[whole].name};
    int position = 0;
    for (const int member : capture_.groups[whole].members) {
      if (std::ranges::binary_search(domain_, member)) {
        part.members.push_back(member);
        entry->second.positions.push_back(position);
      }
      ++position;
    }
    // Two communicators stay two, even if they have the same members inside.
    entry->second.group = static_cast<std::uint32_t>(capture_.groups.size());
    capture_.groups.push_back(std::move(part));
    return entry->second;
  }

  void make_all_to_all(int number, Call& call) const {
    const std::vector<int>& members = capture_.groups[call.group].members;
    const std::int64_t share = call.bytes / std::ssize(members);
    const bool scatters = call.operation == Operation::Scatter && members[call.peer] == number;
    call.splits.assign(members.size(), scatters ? share : 0);
    if (call.operation == Operation::Gather) call.splits[call.peer] = share;
    call.operation = Operation::AllToAll;
  }

  /// A ring that passes through k ranks of the domain leaves it on one hop in k, and the other hops carry
  /// what a ring of just those k would. So only an all-to-all shrinks.
  void cut_bytes(Call& call, const std::vector<int>& positions, std::int64_t size) {
    const auto bytes = static_cast<double>(call.bytes);
    const double hop_share = bytes / static_cast<double>(positions.size());
    const double others = 1 - 1 / static_cast<double>(size);
    switch (call.operation) {
      case Operation::AllReduce: bytes_out_ += 2 * others * hop_share; break;
      case Operation::AllGather:
      case Operation::ReduceScatter: bytes_out_ += others * hop_share; break;
      case Operation::Send: bytes_out_ += bytes; break;
      case Operation::Recv: break;
      case Operation::AllToAll: cut_all_to_all(call, positions, size); break;
      default: bytes_out_ += hop_share;
    }
  }

  void cut_all_to_all(Call& call, const std::vector<int>& positions, std::int64_t size) {
    if (call.splits.empty()) {
      const std::int64_t kept = call.bytes / size * std::ssize(positions);
      bytes_out_ += static_cast<double>(std::exchange(call.bytes, kept) - kept);
      return;
    }
    std::vector<std::int64_t> inside(positions.size());
    for (std::size_t i = 0; i < inside.size(); ++i) std::swap(inside[i], call.splits[positions[i]]);
    for (const std::int64_t outside : call.splits) bytes_out_ += static_cast<double>(outside);
    call.bytes = std::accumulate(inside.begin(), inside.end(), std::int64_t{0}, size_sum);
    call.splits = std::move(inside);
  }

  Capture& capture_;
  const std::vector<int>& domain_;
  std::map<std::uint32_t, Inside> insides_;
  double bytes_out_ = 0;
};

}  // namespace

void require_something_modelled(const Capture& capture) {
  const Omissions omissions = omissions_of(capture);
  const auto has_calls = [](const auto& rank) { return !rank.second.calls.empty(); };
  if (omissions.empty() || std::ranges::any_of(capture.ranks, has_calls)) return;
  std::vector<std::string> reasons = omissions.notes();
  reasons.insert(reasons.end(), capture.notes.begin(), capture.notes.end());
  throw InputError("{}: no prediction can be made: {}; {}", capture.ranks.begin()->second.file,
                   coverage_of(capture)->sentence(), join(reasons, "; "));
}

void select_domain(Capture& capture, int world_size, const std::vector<int>& domain) {
  drop_outside_ranks(capture, domain);
  spell_out_groups(capture, world_size);
  for (const auto& [number, rank] : capture.ranks) check_calls(capture, number, rank);
  leave_out_unplaced(capture, world_size);
  leave_out_beyond_domain(capture, world_size, static_cast<int>(domain.size()));
  const std::vector<int> silent = capture.loses_records ? leave_out_unmatched(capture) : std::vector<int>{};
  account_for_omissions(capture);
  join_silent_ranks(capture, silent);
  mirror_missing_ranks(capture, world_size, domain);
  drop_outside_ranks(capture, domain);

  Boundary boundary(capture, domain);
  for (auto& [number, rank] : capture.ranks) {
    for_each_call(rank, [&, own = number](Step& step, Call& call) { boundary.cut(own, step, call); });
  }
  if (std::ssize(domain) < world_size) {
    constexpr double kLargestShown = 0x1p62;
    capture.note(fmt::format(
        "{} of {} replayed; {} of traffic left this domain and was not modelled", ranks_text(domain),
        world_size, readable_size(static_cast<std::int64_t>(std::min(boundary.bytes_out(), kLargestShown)))));
  }
}

}  // namespace nvlsim
