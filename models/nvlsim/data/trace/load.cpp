#include "nvlsim/data/trace/load.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/trace/domain.h"
#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/match.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/read.h"
#include "nvlsim/data/trace/unsized.h"

namespace nvlsim {
namespace {

std::vector<int> chosen_ranks(const TraceRequest& request) {
  if (request.ranks.empty()) return {};
  std::vector<int> ranks = with_context("--ranks", [&] { return parse_ranks(request.ranks); });
  std::ranges::sort(ranks);
  return ranks;
}

/// The size of the job, for a trace that does not give it.
std::optional<int> default_world_size(const TraceRequest& request) {
  if (request.gpus) return with_context("--gpus", [&] { return as_rank_count(*request.gpus); });
  const std::vector<int> chosen = chosen_ranks(request);
  const int size = std::max(request.system_gpus, chosen.empty() ? 0 : chosen.back() + 1);
  return size > 0 ? std::optional(size) : std::nullopt;
}

int world_size_of(Capture& capture, const TraceRequest& request) {
  const std::optional<int> fallback = default_world_size(request);
  if (!capture.world_size && !fallback) {
    throw InputError("the trace does not say how many ranks the job has; give --gpus");
  }
  const int known = capture.world_size.value_or(capture.ranks.rbegin()->first + 1);
  if (request.gpus && *request.gpus < known && request.ranks.empty()) {
    throw InputError(
        "the trace has {} ranks, but --gpus is {}; choose one NVLink domain with --ranks, such as 0-{}",
        known, *request.gpus, *request.gpus - 1);
  }
  if (!capture.world_size) {
    if (!request.gpus) {
      capture.note(
          fmt::format("the trace does not say how many ranks the job has; {} are assumed (see --gpus)",
                      std::max(known, *fallback)));
    }
    return std::max(known, *fallback);
  }
  if (request.gpus > known) {
    if (capture.world_size_is_inferred) return *request.gpus;
    capture.note(fmt::format("the trace is of a job of {} ranks, so it uses only {} of the {} GPUs", known,
                             known, *request.gpus));
  }
  return known;
}

std::vector<int> domain_of(int world_size, const TraceRequest& request) {
  std::vector<int> domain = request.ranks.empty() ? rank_range(world_size) : chosen_ranks(request);
  if (domain.back() >= world_size) {
    throw InputError("--ranks: found rank {}, but the trace has ranks 0-{}", domain.back(), world_size - 1);
  }
  if (request.system_gpus > 0 && std::ssize(domain) > request.system_gpus) {
    throw InputError(
        "{} {} ranks, but the system has only {} GPUs; choose a larger --system, or one NVLink domain "
        "with --ranks, such as 0-{}",
        request.ranks.empty() ? "the trace has" : "--ranks names", domain.size(), request.system_gpus,
        request.system_gpus - 1);
  }
  if (domain.size() > kMostReplayedRanks) {
    throw InputError(
        "found {} ranks, more than the limit of {} in one NVLink domain; choose one with --ranks",
        domain.size(), kMostReplayedRanks);
  }
  return domain;
}

}  // namespace

Workload load_workload(const TraceRequest& request) {
  const ReadOptions options{default_world_size(request), request.groups_file, request.size,
                            request.ranks.empty()};
  return to_workload(read_capture(request.paths, options), request);
}

Workload to_workload(Capture capture, const TraceRequest& request) {
  if (!capture.obstacle.empty()) throw InputError("{}", capture.obstacle);
  require_something_modelled(capture);
  const std::string file = capture.ranks.begin()->second.file;
  const int world_size = world_size_of(capture, request);
  const std::vector<int> domain = with_context(file, [&] { return domain_of(world_size, request); });
  select_domain(capture, world_size, domain);
  const RecordingSystem recording = recording_system(capture.gpu_model);
  Workload workload = match_ranks(std::move(capture));
  workload.recording_system = recording.preset;
  if (std::ranges::none_of(workload.collectives,
                           [](const Collective& each) { return each.bytes > 0 || each.is_unsized; })) {
    throw InputError("{}: there is nothing to replay: no communication among {} moves any data", file,
                     ranks_text(domain));
  }
  return workload;
}

}  // namespace nvlsim
