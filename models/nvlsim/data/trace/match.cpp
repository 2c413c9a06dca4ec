#include "nvlsim/data/trace/match.h"

#include <algorithm>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/deadlock.h"
#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/start_times.h"

namespace nvlsim {
namespace {

class Matcher {
 public:
  explicit Matcher(Capture& capture) : capture_(capture), start_times_(capture.ranks.size()) {
    for (const auto& [number, rank] : capture.ranks) numbers_.push_back(number);
    workload_.notes = capture.notes;
    workload_.single_kernel = capture.single_kernel;
    workload_.protocol = capture.protocol;
    workload_.coverage = capture.coverage;
  }

  Workload run() {
    for (const int number : numbers_) add_rank(number, capture_.ranks.at(number));
    for (const auto& [key, channel] : channels_) require_complete(channel);
    for (Collective& collective : workload_.collectives) {
      if (are_all_equal(collective.splits)) collective.splits = {};
    }
    require_progress();
    delay_late_ranks();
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
                                       .root = has_root(call.operation) ? call.peer : 0,
                                       .by_copy_engine = call.by_copy_engine,
                                       .kernel = call.kernel,
                                       .is_unsized = call.is_unsized});
      if (has_shares(call.operation)) workload_.collectives.back().shares = call.splits;
    } else if (call.span) {
      start_times_.meet(part_of(origins_[channel.collectives[turn]]), part_of(origin));
    }
    const std::uint32_t index = channel.collectives[turn];
    Collective& collective = workload_.collectives[index];
    const bool is_all_to_all = collective.kind == CollectiveKind::AllToAll;
    if (collective.kind != kind_of(call.operation) || (collective.bytes != call.bytes && !is_all_to_all) ||
        (has_root(call.operation) && collective.root != call.peer)) {
      throw InputError("the ranks disagree on operation {} of their group: {} meets {}", turn + 1,
                       describe(origins_[index]), describe(origin));
    }
    if (is_all_to_all &&
        (!call.splits.empty() || !collective.splits.empty() || call.bytes != collective.bytes)) {
      set_row(collective, channel.position, call);
    }
    collective.summed_bytes = std::max(collective.summed_bytes, call.summed_bytes);
    // The time on any one rank includes its wait for the others.
    if (call.recorded_time) {
      collective.recorded_time = std::min(collective.recorded_time.value_or(kNever), *call.recorded_time);
    }
    return index;
  }

  void set_row(Collective& collective, int position, const Call& call) {
    const auto size = std::ssize(workload_.groups[collective.group]);
    if (collective.splits.empty()) {
      require_split_count(split_entries_ += size * size);
      collective.splits.assign(size * size, collective.bytes / size);
    }
    for (std::int64_t to = 0; to < size; ++to) {
      collective.splits[position * size + to] = call.splits.empty() ? call.bytes / size : call.splits[to];
    }
    collective.bytes = std::max(collective.bytes, call.bytes);
  }

  StartTimes::Part part_of(Origin origin) const {
    return {gpu_of(origin.number), capture_.ranks.at(origin.number), *origin.call};
  }

  void delay_late_ranks() {
    const std::vector<Time> delays = start_times_.delays();
    for (std::size_t gpu = 0; gpu < delays.size(); ++gpu) {
      for (Step& step : workload_.ranks[gpu]) step.compute_time += step.after.empty() ? delays[gpu] : 0;
      if (const std::optional<Time> recorded = capture_.ranks.at(numbers_[gpu]).recorded_time)
        workload_.recorded_time = std::max(workload_.recorded_time.value_or(0), delays[gpu] + *recorded);
    }
    if (start_times_.clocks_disagree()) {
      workload_.notes.emplace_back(
          "the ranks' clocks disagree, so the ranks are aligned at the ends of the collectives that they "
          "share");
    }
    if (const Time latest = std::ranges::max(delays); latest > 0) {
      workload_.notes.push_back(
          fmt::format("the ranks start up to {} apart, as they were recorded; a late start counts as compute",
                      readable_time(latest)));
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
    const std::optional<Deadlock> deadlock = find_deadlock(workload_);
    if (!deadlock) return;
    std::vector<int> missing = deadlock->missing;
    for (int& member : missing) member = numbers_[member];
    throw InputError("the trace can never finish: {} waits for {}, while {} waits too",
                     describe(deadlock->gpu, deadlock->step), ranks_text(missing),
                     describe(deadlock->missing[0], deadlock->step_of_first_missing));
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
    if (call.tag != 0 && !capture_.loses_records) detail += fmt::format(" with tag {}", call.tag);
    if (!group.name.empty()) detail += " in group " + in_quotes(group.name);
    return fmt::format("rank {}'s {} of {} bytes{} ({})", origin.number, name_of(call.operation), call.bytes,
                       detail, capture_.place_of(capture_.ranks.at(origin.number), call));
  }

  Capture& capture_;
  StartTimes start_times_;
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
