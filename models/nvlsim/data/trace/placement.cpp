#include "nvlsim/data/trace/placement.h"

#include <algorithm>
#include <functional>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {

void add_job(Workload& all, Workload job, PlacedJob place) {
  for (const PlacedJob& other : all.jobs) {
    const auto shared = std::ranges::find_first_of(place.gpus, other.gpus);
    if (shared != place.gpus.end())
      throw InputError("gpu{} is taken by {}; expected GPUs of its own", *shared, other.name);
  }
  if (!all.jobs.empty() &&
      std::tie(all.single_kernel, all.protocol) != std::tie(job.single_kernel, job.protocol))
    throw InputError("an MSCCL algorithm can share a run only with others of the same protocol");
  std::tie(all.single_kernel, all.protocol) = std::tie(job.single_kernel, job.protocol);

  const auto first_group = static_cast<std::uint32_t>(all.groups.size());
  const auto first_collective = static_cast<std::uint32_t>(all.collectives.size());
  for (std::vector<int>& members : job.groups) {
    for (int& rank : members) rank = place.gpus[rank];
    all.groups.push_back(std::move(members));
  }
  for (Collective& collective : job.collectives) {
    collective.group += first_group;
    all.collectives.push_back(std::move(collective));
  }
  if (job.ranks.size() < place.gpus.size()) {
    job.notes.push_back(fmt::format("it has {} ranks, so it leaves {} of its GPUs idle", job.ranks.size(),
                                    place.gpus.size() - job.ranks.size()));
  }
  all.ranks.resize(std::max<std::size_t>(all.ranks.size(), std::ranges::max(place.gpus) + 1));
  for (std::size_t rank = 0; rank < job.ranks.size(); ++rank) {
    for (Step& step : job.ranks[rank]) {
      if (step.collective) *step.collective += first_collective;
    }
    all.ranks[place.gpus[rank]] = std::move(job.ranks[rank]);
  }
  // The run is no better a prediction than its worst part.
  if (job.coverage) job.notes.push_back(job.coverage->sentence());
  if (job.coverage && (!all.coverage || job.coverage->left_out_share() > all.coverage->left_out_share()))
    all.coverage = job.coverage;
  for (const std::string& note : job.notes) all.notes.push_back(fmt::format("{}: {}", place.name, note));
  all.jobs.push_back(std::move(place));
}

void keep_only_job(Workload& all, std::size_t job) {
  const std::vector<int> gpus = all.jobs[job].gpus;
  const auto is_its = [&](int gpu) { return std::ranges::count(gpus, gpu) > 0; };
  // A job's collectives lie together.
  const auto is_own = [&](const Collective& collective) {
    return is_its(all.groups[collective.group].front());
  };
  const auto first =
      static_cast<std::uint32_t>(std::ranges::find_if(all.collectives, is_own) - all.collectives.begin());
  std::erase_if(all.collectives, std::not_fn(is_own));
  for (int gpu = 0; gpu < std::ssize(all.ranks); ++gpu) {
    if (!is_its(gpu)) all.ranks[gpu].clear();
    for (Step& step : all.ranks[gpu]) {
      if (step.collective) *step.collective -= first;
    }
  }
  all.jobs.clear();
}

}  // namespace nvlsim
