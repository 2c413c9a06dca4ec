#include "nvlsim/traffic/workload_replay.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/core/number_list.h"
#include "nvlsim/traffic/job_data.h"

namespace nvlsim {
namespace {

/// About how much simulating a collective costs.
double weight_of(const Collective& collective) { return 1 + static_cast<double>(collective.bytes); }

Time launch_time_of(const CollectiveWork& work, const Parameters& parameters) {
  if (!work.plain_copy) return parameters.nccl.launch_time;
  return work.plain_copy->by_copy_engine ? parameters.gpu.copy_start_time : 0;
}

/// The last member to call then still has a whole share to send.
bool all_send_alike(const Collective& collective) {
  using enum CollectiveKind;
  return collective.splits.empty() && !SetOf{Send, Broadcast, Reduce}.has(collective.kind);
}

/// As a CSV trace has them. A send's two are its source and its target, and no range.
std::string ranks_of(const Collective& collective, const std::vector<int>& members) {
  return collective.kind == CollectiveKind::Send ? fmt::format("{} {}", members.front(), members.back())
                                                 : as_ranges(members);
}

CoverageRecord record_of(const Coverage& coverage) {
  return {.unit = coverage.unit,
          .modelled = {coverage.modelled.count, coverage.modelled.recorded_time()},
          .left_out = {coverage.left_out.count, coverage.left_out.recorded_time()},
          .left_out_share = coverage.left_out_share(),
          .is_prediction = !coverage.is_no_prediction()};
}

}  // namespace

WorkloadReplay::WorkloadReplay(const Scenario& scenario, const Routes& healthy_routes, Transport& transport,
                               JobControl& control)
    : work_(std::get<CollectiveWork>(scenario.work)),
      workload_(work_.workload),
      nccl_(scenario.parameters().nccl),
      launch_time_(workload_.single_kernel ? 0 : launch_time_of(work_, scenario.parameters())),
      kernel_launch_time_(workload_.single_kernel ? nccl_.launch_time : 0),
      control_latency_(scenario.parameters().fabric.control_latency),
      carries_data_(scenario.fidelity == Fidelity::Bit),
      planner_(scenario.system, work_, healthy_routes),
      transport_(transport),
      control_(control) {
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
  for (const Collective& collective : workload_.collectives) total_weight_ += weight_of(collective);
}

void WorkloadReplay::start(Time time) {
  start_ = time;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    for (std::uint32_t step = 0; step < ranks_[rank].unmet.size(); ++step) {
      if (ranks_[rank].unmet[step] == 0) begin_step(rank, step, time + kernel_launch_time_);
    }
  }
}

double WorkloadReplay::progress(Time /*now*/) const {
  double weight = finished_weight_;
  for (const auto& [collective, call] : calls_) {
    weight += weight_of(workload_.collectives[collective]) * transport_.progress(*call.job);
  }
  return weight / total_weight_;
}

void WorkloadReplay::report(Time end, Result& result) const {
  auto records = records_;
  std::ranges::sort(records, {},
                    [](const auto& entry) { return std::pair(entry.second.start, entry.first); });
  for (auto& [collective, record] : records) {
    // A packet with damaged data has been counted already; this catches a wrong result that has no such
    // cause.
    if (record.wrong_bytes > 0 && result.integrity->intact()) result.integrity->corrupted = 1;
    result.collectives.push_back(std::move(record));
  }
  if (workload_.coverage) {
    result.coverage = record_of(*workload_.coverage);
    result.notes.push_back(workload_.coverage->sentence());
  }
  result.notes.insert(result.notes.end(), workload_.notes.begin(), workload_.notes.end());
  result.recorded_time = workload_.recorded_time;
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
  transport_.set_alarm(static_cast<DeviceId>(rank), step, computed + (next.collective ? launch_time_ : 0));
}

void WorkloadReplay::on_alarm(DeviceId member, std::uint32_t step, Time now) {
  const int rank = static_cast<int>(member);
  const std::optional<std::uint32_t> collective = workload_.ranks[rank][step].collective;
  if (!collective) return finish_step(rank, step, now);
  Call& call = call_of(*collective);
  const std::vector<DeviceId>& members = call.plan->graph.members;
  const auto position = static_cast<int>(std::ranges::find(members, member) - members.begin());
  // In lockstep, a rank waits for a collective that it has no part in.
  if (position >= std::ssize(call.steps)) return;
  call.steps[position] = step;
  Time& host_free_at = ranks_[rank].host_free_at;
  call.enqueued_at[position] = host_free_at =
      std::max(host_free_at, now - launch_time_) + host_time(workload_.collectives[*collective]);
  call.clock.on_join(now, launch_time_);
  transport_.join(std::shared_ptr(call.job), position, now);
}

WorkloadReplay::Call& WorkloadReplay::call_of(std::uint32_t collective) {
  Call& call = calls_[collective];
  if (call.job) return call;
  call.plan = planner_.plan(workload_.collectives[collective]);
  call.job = std::make_shared<Job>(Job{.id = collective, .graph = {call.plan, &call.plan->graph}});
  if (carries_data_) fill_buffers(*call.job, *call.plan);
  call.members_left = call.plan->graph.members.size() - call.plan->graph.relays;
  call.steps.resize(call.members_left);
  call.enqueued_at.resize(call.members_left);
  return call;
}

/// The host enqueues one call while the GPU runs another, so this time shows only where it is the longer.
Time WorkloadReplay::host_time(const Collective& collective) const {
  if (!nccl_.kernel_limits || work_.plain_copy || workload_.single_kernel) return 0;
  const std::int64_t members = std::ssize(workload_.groups[collective.group]);
  const Time for_one_gpu =
      nccl_.call_time + (collective.kind == CollectiveKind::AllToAll ? members * nccl_.peer_call_time : 0);
  return work_.launch == Launch::SingleThread ? members * for_one_gpu : for_one_gpu;
}

void WorkloadReplay::on_sent(const Job& job, Time from, Time until) {
  if (!all_send_alike(workload_.collectives[job.id])) calls_.at(job.id).clock.on_sent(from, until);
}

void WorkloadReplay::on_job_done(const Job& job, int position, Time now) {
  Call& call = calls_.at(job.id);
  const Time done = std::max(now, call.enqueued_at[position]);
  call.clock.on_done(done);
  const std::uint32_t step = call.steps[position];
  const int rank = static_cast<int>(job.graph->members[position]);
  const std::optional<Time> all_done =
      --call.members_left == 0 ? std::optional(record(job.id)) : std::nullopt;
  if (!work_.lockstep) return finish_step(rank, step, done);
  if (!all_done) return;
  const Time next_start = *all_done + (ranks_[rank].followers[step].empty() ? 0 : control_latency_);
  for (int each = 0; each < std::ssize(ranks_); ++each) finish_step(each, step, next_start);
}

Time WorkloadReplay::record(std::uint32_t collective) {
  const Call call = std::move(calls_.extract(collective).mapped());
  const Collective& done = workload_.collectives[collective];
  const auto [start, duration] = call.clock.span();
  CollectiveRecord record{.op = collective_names()[index(done.kind)],
                          .size_bytes = done.bytes,
                          .gpus = static_cast<int>(call.steps.size()),
                          .algorithm = call.plan->algorithm,
                          .protocol = call.plan->protocol,
                          .start = start - start_,
                          .duration = duration,
                          .recorded = done.recorded_time,
                          .ranks = ranks_of(done, workload_.groups[done.group])};
  if (!call.job->buffers.empty()) record.wrong_bytes = count_wrong_bytes(*call.job, *call.plan, done);
  records_.emplace_back(collective, std::move(record));
  finished_weight_ += weight_of(done);
  return call.clock.last_done();
}

void WorkloadReplay::finish_step(int rank, std::uint32_t step, Time now) {
  Rank& state = ranks_[rank];
  for (const std::uint32_t follower : state.followers[step]) {
    if (--state.unmet[follower] == 0) begin_step(rank, follower, now);
  }
  if (--state.steps_left > 0) return;
  state.finished_at = now;
  if (--ranks_left_ == 0)
    control_.finish(std::ranges::max_element(ranks_, {}, &Rank::finished_at)->finished_at);
}

}  // namespace nvlsim
