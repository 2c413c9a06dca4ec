#include "nvlsim/data/trace/reconcile.h"

#include <algorithm>

#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

/// One collective, as far as the files hold it.
struct Recorded {
  int members = 0;
  std::map<int, Call*> calls;  // by position in the group

  template <class Predicate>
  bool any(Predicate predicate) const {
    return std::ranges::any_of(calls,
                               [&](const auto& entry) { return predicate(entry.first, *entry.second); });
  }

  template <class Figure>
  bool differ_in(Figure figure) const {
    return any([&](int, const Call& call) { return figure(call) != figure(*calls.begin()->second); });
  }

  /// A figure of each member's call. Those without a file get the mean of the others.
  template <class Figure>
  std::vector<std::int64_t> by_member(Figure figure) const {
    std::int64_t sum = 0;
    for (const auto& [position, call] : calls) sum = size_sum(sum, figure(*call));
    std::vector<std::int64_t> figures(members, sum / std::ssize(calls));
    for (const auto& [position, call] : calls) figures[position] = figure(*call);
    return figures;
  }
};

class Reconciler {
 public:
  explicit Reconciler(Capture& capture) : capture_(capture) {}

  void run() {
    for (auto& [number, rank] : capture_.ranks) {
      CallKeys keys;
      for (Call& call : rank.calls) {
        if (!is_point_to_point(call.operation)) take(number, call, keys.next(call));
      }
    }
    for (const auto& [key, collective] : collectives_) {
      // Ranks that disagree are refused when they are matched.
      if (collective.differ_in([](const Call& call) { return call.operation; })) continue;
      const Operation operation = collective.calls.begin()->second->operation;
      if (has_root(operation)) {
        settle_root(collective);
      } else if (operation == Operation::AllToAll) {
        estimate_splits(collective);
      } else {
        settle_shares(collective);
      }
    }
  }

 private:
  void take(int number, Call& call, const CallKey& key) {
    const bool lacks_splits =
        call.splits.empty() && (call.evenness != Evenness::Even || call.received_bytes > 0);
    if (!lacks_splits && !has_root(call.operation)) return;
    const std::vector<int>& members = capture_.groups[call.group].members;
    const int size =
        members.empty() ? capture_.world_size.value_or(number + 1) : static_cast<int>(members.size());
    const std::optional<int> position = members.empty() ? number : position_of(number, members);
    if (!position) return;
    Recorded& collective = collectives_[key];
    collective.members = std::max(collective.members, size);
    collective.calls[*position] = &call;
  }

  void settle_root(const Recorded& collective) {
    // Some writers put the caller's own rank where the root belongs.
    const bool name_themselves =
        collective.calls.size() > 1 && !collective.any([](int position, const Call& call) {
          return !call.knows_root || call.peer != position;
        });
    std::optional<int> root;
    for (const auto& [position, call] : collective.calls) {
      if (name_themselves) call->knows_root = false;
      if (call->knows_root) root = call->peer;
    }
    if (!root) capture_.note("where the trace names no root, the first rank of the group is assumed");
    for (const auto& [position, call] : collective.calls) {
      if (call->knows_root) continue;
      call->peer = root.value_or(0);
      call->knows_root = root.has_value();
    }
  }

  void settle_shares(const Recorded& collective) {
    const auto share = [&](const Call& call) {
      return call.bytes / (call.bytes_are_share ? 1 : collective.members);
    };
    const bool differ = collective.differ_in(share);
    const bool is_uneven =
        differ || collective.any([](int, const Call& call) { return call.evenness == Evenness::Uneven; });
    if (is_uneven && std::ssize(collective.calls) < collective.members) {
      capture_.note(
          "in uneven all-gathers and reduce-scatters, ranks without a trace are given the mean share of the "
          "others");
    }
    if (!differ) return;
    reserve_splits(collective);
    const std::vector<std::int64_t> shares = collective.by_member(share);
    for (const auto& [position, call] : collective.calls) call->set_shares(shares);
  }

  void estimate_splits(const Recorded& collective) {
    const auto received = [](const Call& call) { return call.received_bytes; };
    if (collective.differ_in(received)) {
      reserve_splits(collective);
      const std::vector<std::int64_t> weights = collective.by_member(received);
      for (const auto& [position, call] : collective.calls) call->split_in_proportion(weights);
      capture_.note(
          "where an uneven all-to-all records no splits, each rank's bytes go to its peers in proportion to "
          "what "
          "these received in all");
    } else if (collective.any([](int, const Call& call) { return call.evenness == Evenness::Uneven; })) {
      capture_.note(
          "where an uneven all-to-all records neither its splits nor who received more, equal shares are "
          "assumed");
    }
  }

  void reserve_splits(const Recorded& collective) {
    require_split_count(split_entries_ += collective.members * std::ssize(collective.calls));
  }

  Capture& capture_;
  std::map<CallKey, Recorded> collectives_;
  std::int64_t split_entries_ = 0;
};

}  // namespace

void reconcile_ranks(Capture& capture) { Reconciler(capture).run(); }

}  // namespace nvlsim
