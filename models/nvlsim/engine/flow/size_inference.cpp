#include "nvlsim/engine/flow/size_inference.h"

#include <fmt/core.h>

#include <map>

#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/engine/flow/flawless_fabric.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kLeastInferredBytes = 16;
constexpr std::int64_t kMostInferredBytes = std::int64_t{1} << 36;

/// The time of one kind of collective against its size, worked out as far as it is asked for.
class TimeCurve {
 public:
  TimeCurve(Scenario& scenario, const Routes& routes, const Collective& kind, int members)
      : scenario_(scenario),
        routes_(routes),
        kind_{.kind = kind.kind, .kernel = kind.kernel},
        members_(members) {}

  /// The nearest where no size takes that long, as below the least or where NCCL changes its protocol.
  std::int64_t size_for(Time time) {
    std::int64_t below = kLeastInferredBytes;
    if (time_of(below) >= time) return below;
    std::int64_t above = 2 * below;
    for (; time_of(above) < time && above < kMostInferredBytes; above *= 2) below = above;
    // To 1%, so that kernels of much the same time share a plan and a measurement.
    const std::int64_t grain = std::max(kLeastInferredBytes, below / 64);
    while (above - below > grain) {
      const std::int64_t middle = (below + above) / 2;
      (time_of(middle) < time ? below : above) = middle;
    }
    return time - time_of(below) < time_of(above) - time ? below : above;
  }

 private:
  Time time_of(std::int64_t bytes) {
    const auto [known, is_new] = times_.try_emplace(bytes);
    if (!is_new) return known->second;
    kind_.bytes = bytes;
    Workload workload{.groups = {first_numbers(members_)}, .collectives = {kind_}};
    workload.ranks.assign(members_, {Step{.collective = 0}});
    scenario_.work = CollectiveWork{.workload = std::move(workload)};
    return known->second = run_flawless(scenario_, routes_).collectives.at(0).duration;
  }

  Scenario& scenario_;
  const Routes& routes_;
  Collective kind_;
  int members_;
  std::map<std::int64_t, Time> times_;
};

}  // namespace

Workload load_sized_workload(const TraceRequest& request) {
  Workload workload = load_workload(request);
  if (std::ranges::none_of(workload.collectives, &Collective::is_unsized)) return workload;
  Scenario scenario{.system = load_resolved_system(workload.recording_system, {})};
  scenario.fidelity = Fidelity::Flow;
  const Routes routes(scenario.system.topology);
  std::map<std::tuple<CollectiveKind, KernelKind, int>, TimeCurve> curves;
  std::vector<std::int64_t> sizes;
  for (Collective& collective : workload.collectives) {
    if (!std::exchange(collective.is_unsized, false)) continue;
    const auto members = static_cast<int>(workload.groups[collective.group].size());
    TimeCurve& curve =
        curves
            .try_emplace({collective.kind, collective.kernel, members}, scenario, routes, collective, members)
            .first->second;
    sizes.push_back(collective.bytes = curve.size_for(collective.recorded_time.value_or(0)));
  }
  const auto [least, most] = std::ranges::minmax(sizes);
  workload.notes.push_back(fmt::format(
      "{} kernels have no size, so each was given the one that takes its shortest recorded time on {} among "
      "all ranks: {} to {}. A wait for a rank without a file inflates that; --size sets it",
      sizes.size(), workload.recording_system, readable_size(least), readable_size(most)));
  if (const auto quick = std::ranges::count(sizes, kLeastInferredBytes); quick > 0)
    workload.notes.push_back(fmt::format("{} of them were quicker than the model is at any size", quick));
  return workload;
}

}  // namespace nvlsim
