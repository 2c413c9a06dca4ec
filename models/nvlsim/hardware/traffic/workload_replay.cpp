#include "nvlsim/hardware/traffic/workload_replay.h"
#include "nvlsim/base/core/number_list.h"

#include <algorithm>

namespace nvlsim {
namespace {

CoverageRecord record_of(const Coverage& coverage) {
  return {.unit = coverage.unit,
          .modelled = {coverage.modelled.count, coverage.modelled.recorded_time()},
          .left_out = {coverage.left_out.count, coverage.left_out.recorded_time()},
          .left_out_share = coverage.left_out_share(),
          .is_prediction = !coverage.is_no_prediction()};
}

}  // namespace

WorkloadReplay::WorkloadReplay(const Scenario& scenario, Transport& transport, JobControl& control)
    : work_(std::get<CollectiveWork>(scenario.work)),
      workload_(work_.workload),
      nccl_(scenario.parameters().nccl),
      kernel_launch_time_(workload_.single_kernel ? nccl_.launch_time : 0),
      control_latency_(scenario.parameters().fabric.control_latency),
      transport_(transport),
      control_(control),
      jobs_(scenario, transport),
      log_(workload_, jobs_, transport) {
  transport.serve(*this);
  for (const std::vector<Step>& steps : workload_.ranks) {
    Rank& rank = ranks_.emplace_back(Rank{.steps_left = steps.size()});
    rank.followers.resize(steps.size());
    for (std::uint32_t step = 0; step < steps.size(); ++step) {
      rank.unmet.push_back(static_cast<std::uint32_t>(steps[step].after.size()));
      for (const std::uint32_t earlier : steps[step].after) rank.followers[earlier].push_back(step);
    }
    ranks_left_ += steps.empty() ? 0 : 1;
  }
}

void WorkloadReplay::start(Time time, const Routes& routes) {
  jobs_.plan_for(routes);
  start_ = time;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    for (std::uint32_t step = 0; step < ranks_[rank].unmet.size(); ++step) {
      if (ranks_[rank].unmet[step] == 0) begin_step(rank, step, time + kernel_launch_time_);
    }
  }
}

void WorkloadReplay::report(Time end, Result& result) const {
  log_.report(start_, result);
  if (workload_.coverage) {
    result.coverage = record_of(*workload_.coverage);
    if (workload_.jobs.empty()) result.notes.push_back(workload_.coverage->sentence());
  }
  result.notes.insert(result.notes.end(), workload_.notes.begin(), workload_.notes.end());
  result.recorded_time = workload_.recorded_time;
  for (const PlacedJob& job : workload_.jobs) {
    Time finished_at = start_;
    for (const int gpu : job.gpus)
      finished_at = std::max(finished_at, ranks_[gpu].steps_left > 0 ? kNever : ranks_[gpu].finished_at);
    result.jobs.push_back({job.name, as_ranges(job.gpus),
                           finished_at > end ? std::nullopt : std::optional(finished_at - start_)});
  }
  if (result.failure || work_.lockstep) return;
  result.exposed_communication =
      end - start_ - std::ranges::max_element(ranks_, {}, &Rank::finished_at)->compute_time;
}

void WorkloadReplay::begin_step(int rank, std::uint32_t step, Time now) {
  const Step& next = workload_.ranks[rank][step];
  Rank& state = ranks_[rank];
  const Time computed = now + next.compute_time;
  state.compute_time += std::max<Time>(0, computed - std::max(now, state.computing_until));
  state.computing_until = std::max(state.computing_until, computed);
  transport_.set_alarm(static_cast<DeviceId>(rank), step,
                       computed + (next.collective ? launch_time(*next.collective) : 0));
}

void WorkloadReplay::on_alarm(DeviceId member, std::uint32_t step, Time now) {
  const int rank = static_cast<int>(member);
  const std::optional<std::uint32_t> collective = workload_.ranks[rank][step].collective;
  if (!collective) return finish_own_step(rank, step, now);
  const std::vector<int>& group = workload_.groups[workload_.collectives[*collective].group];
  const auto position = static_cast<int>(std::ranges::find(group, rank) - group.begin());
  // In lockstep, a rank waits for a collective that it has no part in.
  if (position == std::ssize(group)) return;
  Rank& state = ranks_[rank];
  const Time launch = launch_time(*collective);
  state.host_free_at =
      std::max(state.host_free_at, now - launch) + host_time(workload_.collectives[*collective]);
  state.calls[*collective] = {step, state.host_free_at};
  transport_.report(member, [this, id = *collective, now, launch] { log_.on_join(id, now, launch); });
  transport_.join(jobs_.open(*collective).job, position, now);
}

/// The host enqueues one call while the GPU runs another, so this time shows only where it is the longer.
Time WorkloadReplay::host_time(const Collective& collective) const {
  if (!nccl_.kernel_limits || work_.plain_copy || workload_.single_kernel) return 0;
  // A kernel that the trace names is started by the GPU, or has its call among the recorded gaps.
  if (work_.launch == Launch::Graph || collective.kernel != KernelKind::Any) return 0;
  const std::int64_t members = std::ssize(workload_.groups[collective.group]);
  const Time for_one_gpu =
      nccl_.call_time + (collective.kind == CollectiveKind::AllToAll ? members * nccl_.peer_call_time : 0);
  return work_.launch == Launch::SingleThread
             ? std::min<std::int64_t>(members, work_.gpus_per_thread) * for_one_gpu
             : for_one_gpu;
}

void WorkloadReplay::on_job_done(const Job& job, int position, Time now) {
  const DeviceId member = job.graph->members[position];
  const Call call = ranks_[index(member)].calls.extract(job.id).mapped();
  const Time done = std::max(now, call.enqueued_at);
  transport_.report(member, [this, id = job.id, step = call.step, done] {
    const std::optional<Time> all_done = log_.on_done(id, done);
    if (all_done && work_.lockstep) release_all(step, *all_done);
  });
  if (!work_.lockstep) finish_own_step(static_cast<int>(member), call.step, done);
}

void WorkloadReplay::finish_own_step(int rank, std::uint32_t step, Time now) {
  if (finish_step(rank, step, now))
    transport_.report(static_cast<DeviceId>(rank), [this, now] { on_rank_done(now); });
}

/// True if it was the rank's last.
bool WorkloadReplay::finish_step(int rank, std::uint32_t step, Time now) {
  Rank& state = ranks_[rank];
  for (const std::uint32_t follower : state.followers[step]) {
    if (--state.unmet[follower] == 0) begin_step(rank, follower, now);
  }
  if (--state.steps_left > 0) return false;
  state.finished_at = now;
  return true;
}

/// The barrier of a benchmark, in which all ranks have the same steps.
void WorkloadReplay::release_all(std::uint32_t step, Time time) {
  if (!ranks_.front().followers[step].empty()) time += control_latency_;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    if (finish_step(rank, step, time)) on_rank_done(time);
  }
}

void WorkloadReplay::on_rank_done(Time now) {
  last_rank_done_ = std::max(last_rank_done_, now);
  if (--ranks_left_ == 0) control_.finish(last_rank_done_);
}

}  // namespace nvlsim
