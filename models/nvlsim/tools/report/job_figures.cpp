// A long job's progress, and what held it back.
#include <algorithm>
#include <map>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/report/sections.h"
#include "nvlsim/tools/report/time_axis.h"
#include "nvlsim/tools/report/wording.h"

namespace nvlsim::report {
namespace {

std::string words_for(Loss kind) { return in_words(loss_names()[index(kind)]); }

Figure progress_figure(const Result& result) {
  constexpr std::size_t kMostPoints = 4000;
  const LongJobRecord& job = *result.job;
  const TimeAxis axis(result);
  Line progress{.label = "the job"};
  const std::size_t stride = job.progress.size() / kMostPoints + 1;
  for (std::size_t n = 0; n < job.progress.size(); ++n) {
    if (n % stride == 0 || n + 1 == job.progress.size())
      progress.points.push_back({axis.x_of(job.progress[n].time), job.progress[n].steps});
  }
  const Line ideal{.label = "without faults or checkpoints",
                   .points = {{0, 0},
                              {axis.x_of(result.sim_time),
                               in_units(result.sim_time, std::max<Time>(1, job.healthy_step))}}};
  return axis.figure("progress", "Progress", {"steps done"}, {progress, ideal});
}

Figure losses_figure(const Result& result) {
  constexpr std::size_t kMostLosses = 12;
  const std::vector<LongJobRecord::LostTime>& losses = result.job->losses;
  Table table{{"Lost to", "Fault", "Time", "Share of the run"}};
  for (const auto& [kind, cause, time] : losses) {
    if (time > 0 && table.rows.size() < kMostLosses)
      table.rows.push_back(
          {words_for(kind), cause, readable_time(time), percent(in_units(time, result.sim_time))});
  }
  return {"losses", "Where the rest of the time went",
          losses.size() > kMostLosses ? fmt::format("The largest {} of {}.", kMostLosses, losses.size()) : "",
          std::move(table)};
}

}  // namespace

std::vector<Figure> job_figures(const Result& result) {
  if (!result.job) return {};
  return {progress_figure(result), losses_figure(result)};
}

std::string job_finding(const Result& result) {
  const LongJobRecord& job = *result.job;
  std::string text = fmt::format("Goodput is {} over {}, with {}.", percent(job.goodput),
                                 readable_time(result.sim_time), counted(job.restarts, "restart"));
  if (job.losses.empty()) return text;
  const Loss largest = std::ranges::max(job.losses, {}, [&](const LongJobRecord::LostTime& loss) {
                         return job.lost_to(loss.kind);
                       }).kind;
  text += fmt::format(" The largest loss is {}, at {}.", words_for(largest),
                      percent(in_units(job.lost_to(largest), result.sim_time)));
  std::map<std::string, Time> by_cause;
  for (const auto& [kind, cause, time] : job.losses) by_cause[cause] += cause.empty() ? 0 : time;
  const auto costliest =
      std::ranges::max_element(by_cause, {}, [](const auto& entry) { return entry.second; });
  if (costliest->second <= 0) return text;
  return text + fmt::format(" The costliest fault is {}, at {}.", printable(costliest->first),
                            readable_time(costliest->second));
}

}  // namespace nvlsim::report
