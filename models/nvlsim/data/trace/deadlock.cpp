#include "nvlsim/data/trace/deadlock.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace nvlsim {
namespace {

/// Runs a workload without time, to see whether it ends.
class DryRun {
 public:
  explicit DryRun(const Workload& workload) : workload_(workload), launched_(workload.collectives.size()) {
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

}  // namespace

std::optional<Deadlock> find_deadlock(const Workload& workload) {
  const DryRun rehearsal(workload);
  for (int gpu = 0; gpu < std::ssize(workload.ranks); ++gpu) {
    const std::optional<std::size_t> stuck = rehearsal.stuck_step(gpu);
    if (!stuck) continue;
    Deadlock deadlock{.gpu = gpu, .step = *stuck};
    const std::uint32_t index = workload.ranks[gpu][*stuck].collective.value();
    for (const int member : workload.groups[workload.collectives[index].group]) {
      const std::vector<Step>& steps = workload.ranks[member];
      const auto step = std::ranges::find(steps, index, &Step::collective) - steps.begin();
      if (!rehearsal.is_launched(member, step)) deadlock.missing.push_back(member);
    }
    deadlock.step_of_first_missing = rehearsal.stuck_step(deadlock.missing.at(0)).value();
    return deadlock;
  }
  return std::nullopt;
}

}  // namespace nvlsim
