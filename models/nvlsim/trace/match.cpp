#include "nvlsim/trace/match.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/trace/limits.h"
#include "nvlsim/trace/rank_list.h"

namespace nvlsim {
namespace {

/// Runs a workload without time, to see whether it ends.
class Rehearsal {
 public:
  explicit Rehearsal(const Workload& workload) : workload_(workload), launched_(workload.collectives.size()) {
    for (const std::vector<Step>& steps : workload.ranks) {
      first_.push_back(static_cast<std::uint32_t>(waits_.size()));
      waits_.resize(waits_.size() + steps.size());
    }
    link_dependents();
    parked_.assign(workload.collectives.size(), kNone);
    next_parked_.assign(waits_.size(), kNone);
    done_.resize(waits_.size());
    while (!ready_.empty()) {
      const std::uint32_t id = ready_.back();
      ready_.pop_back();
      launch(id);
    }
  }

  bool is_launched(int gpu, std::size_t step) const { return waits_[first_[gpu] + step] == 0; }

  /// The first step of `gpu` that never ends. All before it have ended, so it is launched.
  std::optional<std::size_t> stuck_step(int gpu) const {
    for (std::size_t step = 0; step < workload_.ranks[gpu].size(); ++step) {
      if (!done_[first_[gpu] + step]) return step;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  void link_dependents() {
    const auto for_each_edge = [&](auto visit) {
      for (std::size_t gpu = 0; gpu < first_.size(); ++gpu) {
        std::uint32_t id = first_[gpu];
        for (const Step& step : workload_.ranks[gpu]) {
          for (const std::uint32_t earlier : step.after) visit(first_[gpu] + earlier, id);
          ++id;
        }
      }
    };
    dependents_start_.resize(waits_.size() + 1);
    for_each_edge([&](std::uint32_t from, std::uint32_t to) {
      ++dependents_start_[from];
      ++waits_[to];
    });
    std::partial_sum(dependents_start_.begin(), dependents_start_.end(), dependents_start_.begin());
    dependents_.resize(dependents_start_.back());
    for_each_edge([&](std::uint32_t from, std::uint32_t to) { dependents_[--dependents_start_[from]] = to; });
    for (std::uint32_t id = 0; id < waits_.size(); ++id) {
      if (waits_[id] == 0) ready_.push_back(id);
    }
  }

  void launch(std::uint32_t id) {
    const auto gpu = std::ranges::upper_bound(first_, id) - first_.begin() - 1;
    const std::optional<std::uint32_t> index = workload_.ranks[gpu][id - first_[gpu]].collective;
    if (!index) return finish(id);
    const Collective& collective = workload_.collectives[*index];
    const std::vector<int>& members = workload_.groups[collective.group];
    if (collective.kind == CollectiveKind::Send && members[0] == gpu) {
      finish(id);
    } else {
      next_parked_[id] = std::exchange(parked_[*index], id);
    }
    if (++launched_[*index] < members.size()) return;
    for (std::uint32_t parked = parked_[*index]; parked != kNone; parked = next_parked_[parked])
      finish(parked);
  }

  void finish(std::uint32_t id) {
    done_[id] = true;
    for (std::size_t i = dependents_start_[id]; i < dependents_start_[id + 1]; ++i) {
      if (--waits_[dependents_[i]] == 0) ready_.push_back(dependents_[i]);
    }
  }

  // Steps are numbered through all ranks.
  const Workload& workload_;
  std::vector<std::uint32_t> first_;  // by GPU
  std::vector<std::uint32_t> waits_;
  std::vector<bool> done_;
  std::vector<std::size_t> dependents_start_;
  std::vector<std::uint32_t> dependents_;
  std::vector<std::uint32_t> ready_;
  std::vector<std::uint32_t> launched_;  // by collective
  std::vector<std::uint32_t> parked_;    // by collective: the head of a list of the steps that wait in it
  std::vector<std::uint32_t> next_parked_;
};

class Matcher {
 public:
  explicit Matcher(Capture& capture) : capture_(capture) {
    for (const auto& [number, rank] : capture.ranks) numbers_.push_back(number);
    workload_.notes = capture.notes;
    workload_.single_kernel = capture.single_kernel;
  }

  Workload run() {
    for (const int number : numbers_) add_rank(number, capture_.ranks.at(number));
    for (const auto& [key, channel] : channels_) require_complete(channel);
    for (Collective& collective : workload_.collectives) settle_splits(collective);
    require_progress();
    return std::move(workload_);
  }

 private:
  /// Calls that meet in order: those of one group, or the sends from one rank to another with one tag.
  struct Channel {
    std::uint32_t group;                     // of the workload
    std::vector<std::uint32_t> collectives;  // in order
    std::vector<std::size_t> joined;         // how many of them each member has called
    // Of the rank that is being added:
    int gpu = -1;
    int position = 0;
    std::uint32_t last_step = 0;
  };

  struct Origin {
    int number;
    const Call* call;
  };

  int gpu_of(int number) const {
    return static_cast<int>(std::ranges::lower_bound(numbers_, number) - numbers_.begin());
  }

  Channel& channel_of(int number, const Call& call) {
    const std::vector<int>& group = capture_.groups[call.group].members;
    const bool is_pair = is_point_to_point(call.operation);
    std::pair ends(-1, -1);
    if (is_pair) ends = {number, group[call.peer]};
    if (call.operation == Operation::Recv) std::swap(ends.first, ends.second);
    const auto [entry, is_new] = channels_.try_emplace({call.group, ends, call.tag});
    if (!is_new) return entry->second;

    std::vector<int> gpus = is_pair ? std::vector{ends.first, ends.second} : group;
    for (int& member : gpus) member = gpu_of(member);
    entry->second.joined.resize(gpus.size());
    const auto fresh = static_cast<std::uint32_t>(workload_.groups.size());
    entry->second.group = is_pair ? pair_groups_.try_emplace(ends, fresh).first->second : fresh;
    if (entry->second.group == fresh) workload_.groups.push_back(std::move(gpus));
    return entry->second;
  }

  void add_rank(int number, RankTrace& rank) {
    const int gpu = gpu_of(number);
    std::vector<Step>& steps = workload_.ranks.emplace_back(std::move(rank.steps));
    std::vector<std::uint32_t>& calls = call_of_step_.emplace_back(steps.size());
    workload_.recorded_time = std::max(workload_.recorded_time, rank.recorded_time);
    Time computed = 0;
    for (std::uint32_t index = 0; index < steps.size(); ++index) {
      Step& step = steps[index];
      computed += step.compute_time;
      if (computed > kLongestTime) {
        throw InputError("{}: rank {} computes for longer than the limit of {}h", rank.file, number,
                         kLongestTime / kHour);
      }
      if (!step.collective) continue;
      calls[index] = *step.collective;
      const Call& call = rank.calls[*step.collective];
      Channel& channel = channel_of(number, call);
      if (std::exchange(channel.gpu, gpu) != gpu) {
        channel.position = position_of(gpu, workload_.groups[channel.group]).value();
      } else if (!is_point_to_point(call.operation) &&
                 std::ranges::count(step.after, channel.last_step) == 0) {
        step.after.push_back(channel.last_step);
      }
      channel.last_step = index;
      step.collective = join(channel, {number, &call});
    }
  }

  std::uint32_t join(Channel& channel, Origin origin) {
    const Call& call = *origin.call;
    const std::size_t turn = channel.joined[channel.position]++;
    if (turn == channel.collectives.size()) {
      channel.collectives.push_back(static_cast<std::uint32_t>(workload_.collectives.size()));
      origins_.push_back(origin);
      workload_.collectives.push_back({.kind = kind_of(call.operation),
                                       .bytes = call.bytes,
                                       .group = channel.group,
                                       .root = is_point_to_point(call.operation) ? 0 : call.peer});
    }
    const std::uint32_t index = channel.collectives[turn];
    Collective& collective = workload_.collectives[index];
    const bool is_all_to_all = collective.kind == CollectiveKind::AllToAll;
    const bool has_root =
        collective.kind == CollectiveKind::Broadcast || collective.kind == CollectiveKind::Reduce;
    if (collective.kind != kind_of(call.operation) || (collective.bytes != call.bytes && !is_all_to_all) ||
        (has_root && collective.root != call.peer)) {
      throw InputError("the ranks disagree on operation {} of their group: {} meets {}", turn + 1,
                       describe(origins_[index]), describe(origin));
    }
    if (is_all_to_all &&
        (!call.splits.empty() || !collective.splits.empty() || call.bytes != collective.bytes)) {
      set_row(collective, channel.position, call);
    }
    // The time on any one rank includes its wait for the others.
    if (call.recorded_time) {
      collective.recorded_time = std::min(collective.recorded_time.value_or(kNever), *call.recorded_time);
    }
    return index;
  }

  void set_row(Collective& collective, int position, const Call& call) {
    const auto size = std::ssize(workload_.groups[collective.group]);
    if (collective.splits.empty()) {
      split_entries_ += size * size;
      if (split_entries_ > kMostTableEntries) {
        throw InputError("the uneven all-to-alls have more splits in all than the limit of {}",
                         kMostTableEntries);
      }
      collective.splits.assign(size * size, collective.bytes / size);
    }
    for (std::int64_t to = 0; to < size; ++to) {
      collective.splits[position * size + to] = call.splits.empty() ? call.bytes / size : call.splits[to];
    }
    collective.bytes = std::max(collective.bytes, call.bytes);
  }

  static void settle_splits(Collective& collective) {
    if (std::ranges::adjacent_find(collective.splits, std::not_equal_to{}) == collective.splits.end()) {
      collective.splits = {};
    }
  }

  void require_complete(const Channel& channel) const {
    const std::size_t fewest = std::ranges::min(channel.joined);
    if (fewest == channel.collectives.size()) return;
    std::vector<int> missing;
    for (std::size_t i = 0; i < channel.joined.size(); ++i) {
      if (channel.joined[i] == fewest) missing.push_back(numbers_[workload_.groups[channel.group][i]]);
    }
    throw InputError(
        "the trace can never finish: {} is operation {} of its group, and has no counterpart on {}",
        describe(origins_[channel.collectives[fewest]]), fewest + 1, ranks_text(missing));
  }

  void require_progress() const {
    const Rehearsal rehearsal(workload_);
    for (int gpu = 0; gpu < std::ssize(numbers_); ++gpu) {
      const std::optional<std::size_t> stuck = rehearsal.stuck_step(gpu);
      if (!stuck) continue;
      const std::uint32_t index = workload_.ranks[gpu][*stuck].collective.value();
      std::vector<int> missing;
      for (const int member : workload_.groups[workload_.collectives[index].group]) {
        const std::vector<Step>& steps = workload_.ranks[member];
        const auto step = std::ranges::find(steps, index, &Step::collective) - steps.begin();
        if (!rehearsal.is_launched(member, step)) missing.push_back(numbers_[member]);
      }
      const int peer = gpu_of(missing.at(0));
      throw InputError("the trace can never finish: {} waits for {}, while {} waits too",
                       describe(gpu, *stuck), ranks_text(missing),
                       describe(peer, rehearsal.stuck_step(peer).value()));
    }
  }

  std::string describe(int gpu, std::size_t step) const {
    return describe({numbers_[gpu], &capture_.ranks.at(numbers_[gpu]).calls[call_of_step_[gpu][step]]});
  }

  /// "rank 3's broadcast of 4096 bytes from rank 0 (step.3.et, node 12)"
  std::string describe(Origin origin) const {
    const Call& call = *origin.call;
    const Group& group = capture_.groups[call.group];
    std::string detail;
    if (call.operation == Operation::Send || call.operation == Operation::Reduce) detail = " to rank ";
    if (call.operation == Operation::Recv || call.operation == Operation::Broadcast) detail = " from rank ";
    if (!detail.empty()) detail += std::to_string(group.members[call.peer]);
    if (call.tag != 0) detail += fmt::format(" with tag {}", call.tag);
    if (!group.name.empty()) detail += " in group " + in_quotes(group.name);
    return fmt::format("rank {}'s {} of {} bytes{} ({})", origin.number, name_of(call.operation), call.bytes,
                       detail, capture_.place_of(capture_.ranks.at(origin.number), call));
  }

  Capture& capture_;
  Workload workload_;
  std::vector<int> numbers_;  // the trace's rank, by GPU
  std::map<std::tuple<std::uint32_t, std::pair<int, int>, std::int64_t>, Channel> channels_;
  std::map<std::pair<int, int>, std::uint32_t> pair_groups_;
  std::vector<Origin> origins_;                           // by collective
  std::vector<std::vector<std::uint32_t>> call_of_step_;  // by GPU
  std::int64_t split_entries_ = 0;
};

}  // namespace

Workload match_ranks(Capture capture) { return Matcher(capture).run(); }

}  // namespace nvlsim
