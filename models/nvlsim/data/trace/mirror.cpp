#include <algorithm>
#include <set>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/domain.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

/// How far `to` lies after `from`, round a group of `size`.
int offset(int from, int to, std::size_t size) {
  return (to - from + static_cast<int>(size)) % static_cast<int>(size);
}

/// The members of the group that is to `copy` what `members` is to `original`. Jobs lay their groups out on a
/// grid; one that does not fit it, such as the first and last stage of a pipeline, is shifted as a whole.
std::optional<std::vector<int>> counterpart(std::vector<int> members, int original, int copy,
                                            int world_size) {
  if (std::ranges::count(members, Group::kUnknownRank) > 0) return std::nullopt;
  const auto size = static_cast<int>(members.size());
  const int stride = size > 1 ? members[1] - members[0] : 1;
  if (stride > 0 && world_size % (std::int64_t{stride} * size) == 0 &&
      members == grid_group(original, size, stride)) {
    return grid_group(copy, size, stride);
  }
  for (int& member : members) member += copy - original;
  const auto [lowest, highest] = std::ranges::minmax(members);
  return lowest >= 0 && highest < world_size ? std::optional(members) : std::nullopt;
}

class Mirror {
 public:
  Mirror(Capture& capture, int world_size, const std::vector<int>& domain)
      : capture_(capture), world_size_(world_size) {
    for (const auto& [number, rank] : capture.ranks) survey(number, rank);
    for (const int rank : domain) models_[rank] = capture.ranks.contains(rank) ? rank : choose_model(rank);
  }

  int model_for(int rank) const { return models_.at(rank); }

  RankTrace reflect(int original, int copy) {
    RankTrace trace = capture_.ranks.at(original);
    trace.file += fmt::format(" (mirrored from rank {})", original);
    std::map<std::uint32_t, std::pair<std::uint32_t, int>> moves;  // the new group, and the shift within it
    for (const auto& [group, ordinal] : ordinals_.at(original)) {
      const std::uint32_t moved = move_group(group, ordinal, original, copy);
      const std::vector<int>& members = capture_.groups[moved].members;
      moves[group] = {moved, offset(*position_of(original, capture_.groups[group].members),
                                    *position_of(copy, members), members.size())};
    }
    for (Call& call : trace.calls) {
      const auto [moved, shift] = moves.at(call.group);
      const std::vector<int>& members = capture_.groups[moved].members;
      if (call.operation == Operation::AllToAll && !call.splits.empty())
        std::rotate(call.splits.begin(), call.splits.end() - shift, call.splits.end());
      if (is_point_to_point(call.operation)) {
        const int original_peer = capture_.groups[call.group].members[call.peer];
        call.peer = (call.peer + shift) % static_cast<int>(members.size());
        // Nothing is in doubt if the other end is outside the domain, or is a copy of the original's other
        // end.
        const auto peer_model = models_.find(members[call.peer]);
        if (peer_model != models_.end() && peer_model->second != original_peer)
          require_symmetry(original, call.group, copy);
      }
      call.group = moved;
    }
    return trace;
  }

 private:
  /// Communicators are told apart by their members and, among those with the same, by the order of first use.
  void survey(int number, const RankTrace& rank) {
    std::map<std::uint32_t, int>& ordinals = ordinals_[number];
    std::map<std::vector<int>, int> seen;
    for (const Call& call : rank.calls) {
      if (ordinals.contains(call.group)) continue;
      const std::vector<int>& members = capture_.groups[call.group].members;
      ordinals[call.group] = seen[members]++;
      known_.try_emplace({members, ordinals[call.group]}, call.group);
    }
  }

  /// The present rank with which `missing` shares its smallest group, as it most likely does the same work.
  int choose_model(int missing) const {
    const auto distance = [&](const auto& original) {
      std::size_t smallest = SIZE_MAX;
      for (const auto& [group, ordinal] : original.second) {
        const std::vector<int>& members = capture_.groups[group].members;
        if (members.size() < smallest && position_of(missing, members)) smallest = members.size();
      }
      return std::tuple(smallest, original.first > missing, std::abs(original.first - missing));
    };
    return std::ranges::min_element(ordinals_, {}, distance)->first;
  }

  std::uint32_t move_group(std::uint32_t group, int ordinal, int original, int copy) {
    if (position_of(copy, capture_.groups[group].members)) return group;
    const Group model = capture_.groups[group];
    const auto members = counterpart(model.members, original, copy, world_size_);
    if (!members) {
      throw InputError(
          "rank {} has no trace, and cannot be mirrored from rank {}: nothing tells which group is its "
          "counterpart of {}; give the files of all ranks, or choose those at hand with --ranks",
          copy, original, in_quotes(model.name));
    }
    const auto [entry, is_new] = known_.try_emplace({*members, ordinal});
    if (is_new) entry->second = capture_.group(fmt::format("like {}", model.name), *members);
    return entry->second;
  }

  /// Sends and receives can be mirrored if they are a ring or an all-to-all: what goes some way round the
  /// group also comes from as far back. A mere pair could just as well be two stages of a pipeline.
  void require_symmetry(int original, std::uint32_t group, int copy) {
    if (!symmetric_.emplace(original, group).second) return;
    const std::vector<int>& members = capture_.groups[group].members;
    const int own = *position_of(original, members);
    std::map<int, std::vector<std::int64_t>> sent;
    std::map<int, std::vector<std::int64_t>> received;
    for (const Call& call : capture_.ranks.at(original).calls) {
      if (call.group != group || call.peer == own) continue;
      if (call.operation == Operation::Send)
        sent[offset(own, call.peer, members.size())].push_back(call.bytes);
      if (call.operation == Operation::Recv)
        received[offset(call.peer, own, members.size())].push_back(call.bytes);
    }
    const auto is_pair = [&](const auto& way) { return 2 * way.first == std::ssize(members); };
    if (sent != received || std::ranges::all_of(sent, is_pair)) {
      throw InputError(
          "rank {} has no trace, and cannot be mirrored from rank {} ({}), whose sends and receives are "
          "those of a pipeline stage; give the files of its peers too, or choose one stage with --ranks",
          copy, original, capture_.ranks.at(original).file);
    }
  }

  Capture& capture_;
  int world_size_;
  std::map<int, int> models_;                             // by rank of the domain; a present rank is its own
  std::map<int, std::map<std::uint32_t, int>> ordinals_;  // by present rank, then by group
  std::map<std::pair<std::vector<int>, int>, std::uint32_t> known_;
  std::set<std::pair<int, std::uint32_t>> symmetric_;
};

}  // namespace

void mirror_missing_ranks(Capture& capture, int world_size, const std::vector<int>& domain) {
  std::vector<int> missing;
  std::ranges::copy_if(domain, std::back_inserter(missing),
                       [&](int rank) { return !capture.ranks.contains(rank); });
  if (missing.empty()) return;

  Mirror mirror(capture, world_size, domain);
  std::int64_t steps = 0;
  for (const auto& [number, rank] : capture.ranks) steps += std::ssize(rank.steps);
  std::vector<int> models;
  for (const int rank : missing) {
    models.push_back(mirror.model_for(rank));
    require_step_count(steps += std::ssize(capture.ranks.at(models.back()).steps));
  }
  for (std::size_t i = 0; i < missing.size(); ++i)
    capture.ranks[missing[i]] = mirror.reflect(models[i], missing[i]);

  if (capture.ranks_are_alike) return;
  const std::set<int> distinct(models.begin(), models.end());
  capture.note(fmt::format("no trace for {}; mirrored from {}", ranks_text(missing),
                           ranks_text({distinct.begin(), distinct.end()})));
}

}  // namespace nvlsim
