#include "nvlsim/engine/flow/flows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace nvlsim {
namespace {

/// A flow that uses less than this share of its fair rate leaves the rest to others.
constexpr double kSparingShare = 0.9;
/// In a job's crowd, what a flow leaves behind may lie unused for this share of its time. So a flow is rated
/// some twenty times in a crowd of any size, or half as often in one that is too large for the cache.
constexpr float kCrowdUnusedShare = 1.0F / 16;
constexpr std::size_t kCachedCrowd = 1 << 15;
/// Times that share: of the flows that may end before the next rating, and of their time for which a newcomer
/// may wait, which costs its whole rate.
constexpr double kEndedFactor = 4;
constexpr double kNewcomerFactor = 0.25;

float crowd_share_of(const Pipeline& pipeline, std::size_t pipelines) {
  // The waits of a chain's hops would add up.
  if (pipelines <= kCrowd || pipeline.upstream || pipeline.downstream) return 0;
  return pipelines > kCachedCrowd ? 2 * kCrowdUnusedShare : kCrowdUnusedShare;
}

}  // namespace

void Flows::begin(const Job& job, Pipeline& pipeline, std::size_t pipelines, Time could_have_begun,
                  Time now) {
  network_.lay(pipeline, *job.graph);
  Flow& flow = flows_.emplace_back(
      Flow{.job = &job,
           .pipeline = &pipeline,
           .began = now,
           // In a ring, the last member's own bytes take the longest way, whoever has gone ahead.
           .lateness_ps = pipeline.is_ring ? 0 : static_cast<double>(now - could_have_begun),
           .since = now,
           .crowd_share = crowd_share_of(pipeline, pipelines)});
  claims_.push_back({.pipeline = &pipeline, .graph = job.graph.get()});
  for (const Hop& hop : pipeline.hops) {
    const Transfer& transfer = *hop.transfer;
    flow.kernel_ps = std::max(flow.kernel_ps,
                              static_cast<double>(transfer.bytes * transfer.repeats) * transfer.pace.send_ps);
    flow.loads_gpu |= transfer.pace.gpu_ps > 0;
  }
  if (!is_plain(pipeline)) {
    flow.times =
        std::make_unique<HopTimes>(HopTimes{.services = std::vector<Service>(pipeline.hops.size()),
                                            .backlogs_ps = std::vector<double>(pipeline.hops.size())});
  }
  learn_links(flow);

  // Newcomers that follow each other closely, by the measure of their fellows' times, share one rating.
  const auto fellows = flow.crowd_share > 0 ? crowds_.find(job.id) : crowds_.end();
  const double wait_ps = fellows == crowds_.end() ? 0
                                                  : kNewcomerFactor * flow.crowd_share *
                                                        fellows->second.durations_ps / fellows->second.flows;
  rating_due_ = std::min(rating_due_, std::max(now, later_by(rated_at_, wait_ps)));
}

void Flows::on_links_changed(Time now) {
  for (Flow& flow : flows_) {
    if (flow.pipeline != nullptr) network_.lay(*flow.pipeline, *flow.job->graph);
    flow.knows_links = false;
  }
  if (!flows_.empty()) rating_due_ = now;
}

void Flows::step(Time now) {
  if (ends_.empty() || ends_.back().first > now) return rate(now);
  Flow& flow = flows_[ends_.back().second];
  ends_.pop_back();
  // The few that are left can gain much, and cost little to rate.
  if (static_cast<double>(++ended_) > kEndedFactor * unused_share(flow) * static_cast<double>(flows_.size()))
    rating_due_ = now;
  end(flow, now);
}

void Flows::end(Flow& flow, Time now) {
  const Pipeline& pipeline = *flow.pipeline;
  if (flow.times) {
    flow.finish();
  } else {
    plain_times_.services = {network_.delays_of(pipeline.hops[0])};
    plain_times_.services[0].byte_ps = flow.byte_ps;
    plain_times_.endings = {plain_ending(*pipeline.hops[0].transfer, plain_times_.services[0])};
  }
  network_.ledger.enter(pipeline, *flow.job->graph, flow.entered, 1);
  const Flow ended = std::exchange(flow, {});
  on_end_({ended.job, &pipeline, ended.began, ended.times ? *ended.times : plain_times_}, now);
}

double Flows::bytes_under_way(const Job& job, Time now) const {
  double bytes = 0;
  for (std::size_t n = 0; n < flows_.size(); ++n)
    bytes += flows_[n].job == &job ? flows_[n].progress_at(now) * claims_[n].bytes : 0;
  return bytes;
}

void Flows::enter_progress(Time now) {
  enter_progress(network_.ledger, now);
  for (Flow& flow : flows_) flow.entered = flow.progress_at(now);
}

void Flows::enter_progress(Ledger& copy, Time now) const {
  for (const Flow& flow : flows_) {
    if (flow.pipeline != nullptr)
      copy.enter(*flow.pipeline, *flow.job->graph, flow.entered, flow.progress_at(now));
  }
}

void Flows::rate(Time now) {
  rated_at_ = now;
  ended_ = 0;
  const bool has_several_jobs = catch_up(now);
  share_out();
  for (std::size_t n = 0; n < flows_.size(); ++n) {
    set_duration(n);
    note_departures(flows_[n]);
  }
  if (!departures_.has(Departure::Queues) && queues_decide(network_, claims_))
    departures_.add(Departure::Queues);
  if (uses_impaired_link(network_)) departures_.add(Departure::ImpairedLink);
  if (has_several_jobs) {
    give_back_spare_shares();
    share_gpus();
  }
  plan_ends(now);
  load_links(now);
}

/// Drops the flows that have ended, and has the others claim their rates afresh. True if they are of more
/// than one job.
bool Flows::catch_up(Time now) {
  std::size_t kept = 0;
  bool has_several_jobs = false;
  for (std::size_t n = 0; n < flows_.size(); ++n) {
    if (flows_[n].pipeline == nullptr) continue;
    if (kept != n) {
      flows_[kept] = std::move(flows_[n]);
      claims_[kept] = claims_[n];
    }
    Flow& flow = flows_[kept];
    Claim& claim = claims_[kept++];
    flow.advance_to(flow.progress_at(now));
    flow.since = now;
    if (!flow.knows_links) {
      learn_links(flow);
      claim.legs = flow.pipeline->legs;
    }
    claim.most_bytes_per_ps =
        std::min(1 / flow.window_byte_ps,
                 flow.kernel_ps == 0 ? std::numeric_limits<double>::max() : claim.bytes / flow.kernel_ps);
    has_several_jobs |= flow.job != flows_[0].job;
  }
  flows_.resize(kept);
  claims_.erase(claims_.begin() + static_cast<std::ptrdiff_t>(kept), claims_.end());
  return has_several_jobs;
}

void Flows::learn_links(Flow& flow) {
  flow.knows_links = true;
  flow.is_too_far = false;
  flow.window_byte_ps = 0;
  for (std::size_t n = 0; n < flow.pipeline->hops.size(); ++n) {
    const Hop& hop = flow.pipeline->hops[n];
    const Service delays = network_.delays_of(hop);
    if (flow.times) flow.times->services[n] = delays;
    flow.is_too_far |=
        delays.latency_ps + delays.answer_ps > static_cast<double>(network_.parameters.gpu.request_timeout);
    flow.window_byte_ps =
        std::max(flow.window_byte_ps, 1 / network_.window_bytes_per_ps(hop, *flow.job->graph, delays));
  }
}

double Flows::bytes_per_ps(std::size_t flow) const {
  return flows_[flow].duration_ps == 0 ? 0 : claims_[flow].bytes / flows_[flow].duration_ps;
}

void Flows::share_out() {
  network_.share(claims_);
  utilisations_.resize(network_.paths.stage_count());
  for (const StageId stage : network_.fair_share.stages_in_use())
    utilisations_[stage] = network_.fair_share.utilisation(stage);
}

/// The pipeline's fair rate is that of its tightest link. A hop whose links have room to spare sends each
/// chunk faster, and then waits for the next.
double Flows::byte_ps_of(std::span<const Leg> legs, const Flow& flow, const Claim& claim) const {
  double utilisation = claim.bytes_per_ps * flow.window_byte_ps;
  for (const Leg& leg : legs) {
    if (!leg.is_response) utilisation = std::max(utilisation, utilisations_[leg.stage]);
  }
  return utilisation / claim.bytes_per_ps;
}

void Flows::set_duration(std::size_t number) {
  Flow& flow = flows_[number];
  const Claim& claim = claims_[number];
  flow.duration_ps = 0;
  flow.fair_bytes_per_ps = claim.bytes_per_ps;
  if (claim.bytes_per_ps == 0) return;
  double last_departure_ps = 0;
  if (HopTimes* times = flow.times.get()) {
    for (std::size_t n = 0; n < times->services.size(); ++n)
      times->services[n].byte_ps = byte_ps_of(flow.pipeline->hops[n].legs, flow, claim);
    times->endings = find_endings(*flow.pipeline, times->services);
    last_departure_ps = times->last_departure_ps();
  } else {
    flow.byte_ps = byte_ps_of(claim.legs, flow, claim);
    last_departure_ps = std::max(claim.bytes * flow.byte_ps, flow.kernel_ps);
  }
  flow.duration_ps = std::max(last_departure_ps, claim.bytes / claim.bytes_per_ps);
}

/// A small ring spends most of its time on latency, and other jobs can use its links meanwhile.
void Flows::give_back_spare_shares() {
  const auto is_sparing = [this](std::size_t n) {
    return bytes_per_ps(n) < claims_[n].bytes_per_ps * kSparingShare;
  };
  std::vector<std::size_t> hungry;
  std::size_t first = 0;
  while (first < flows_.size() && !is_sparing(first)) ++first;
  if (first == flows_.size()) return;
  for (std::size_t n = 0; n < flows_.size(); ++n) {
    if (is_sparing(n)) {
      claims_[n].most_bytes_per_ps = bytes_per_ps(n);
    } else {
      hungry.push_back(n);
    }
  }
  if (hungry.empty()) return;
  share_out();
  for (const std::size_t n : hungry) set_duration(n);
}

/// Kernels that together ask more of a GPU than it has are slowed alike.
void Flows::share_gpus() {
  constexpr double kFull = 1.001;
  const auto sender = [](const Flow& flow, const Hop& hop) {
    return index(flow.job->graph->members[hop.transfer->source]);
  };
  std::vector<double> demands(network_.topology.endpoint_count());
  for (const Flow& flow : flows_) {
    if (flow.duration_ps == 0 || !flow.loads_gpu) continue;
    for (const Hop& hop : flow.pipeline->hops) {
      const Transfer& transfer = *hop.transfer;
      demands[sender(flow, hop)] +=
          static_cast<double>(transfer.bytes * transfer.repeats) * transfer.pace.gpu_ps / flow.duration_ps;
    }
  }
  if (std::ranges::max(demands) <= kFull) return;
  for (std::size_t n = 0; n < flows_.size(); ++n) {
    double demand = 0;
    for (const Hop& hop : flows_[n].pipeline->hops) {
      if (hop.transfer->pace.gpu_ps > 0) demand = std::max(demand, demands[sender(flows_[n], hop)]);
    }
    if (demand > kFull) claims_[n].most_bytes_per_ps = bytes_per_ps(n) / demand;
  }
  share_out();
  for (std::size_t n = 0; n < flows_.size(); ++n) set_duration(n);
}

/// Replays follow what is really sent.
void Flows::load_links(Time now) {
  for (const PortId port : std::exchange(loaded_, {})) network_.links.set_load(port, {}, now);
  if (!network_.links.loads_matter()) return;
  for (std::size_t n = 0; n < flows_.size(); ++n) claims_[n].bytes_per_ps = bytes_per_ps(n);
  loaded_ = network_.load_links(claims_, now);
}

/// Also plans the next rating, which the ends call for.
void Flows::plan_ends(Time now) {
  ends_.clear();
  crowds_.clear();
  rating_due_ = kNever;
  const Flow* longest_silent = nullptr;
  const Job* job = nullptr;
  Crowd* crowd = nullptr;
  for (std::uint32_t n = 0; n < flows_.size(); ++n) {
    Flow& flow = flows_[n];
    const bool is_silent = note_silence(flow, now);
    if (is_silent && (longest_silent == nullptr || flow.unanswered_since < longest_silent->unanswered_since))
      longest_silent = &flow;
    if (flow.duration_ps == 0) continue;
    if (flow.crowd_share > 0) {
      if (std::exchange(job, flow.job) != flow.job) crowd = &crowds_[job->id];
      crowd->durations_ps += flow.duration_ps;
      ++crowd->flows;
    }
    const double left_ps = (1 - flow.progress) * flow.duration_ps;
    if (left_ps > static_cast<double>(rating_due_ - now) + 1) continue;
    const Time end = std::min(kLatestEnd, later_by(now, left_ps));
    const double wait_ps = is_silent ? 0 : static_cast<double>(end - flow.began) * unused_share(flow);
    rating_due_ = std::min(rating_due_, end + static_cast<Time>(wait_ps));
    ends_.emplace_back(end, n);
  }
  std::erase_if(ends_, [this](const auto& end) { return end.first > rating_due_; });
  std::ranges::sort(ends_, std::greater());
  longest_silence_ = longest_silent == nullptr ? Silence{} : silence_of(*longest_silent);
}

/// Of its own time: for so long what a flow leaves behind may lie unused.
double Flows::unused_share(const Flow& flow) const {
  if (flow.crowd_share > 0) return flow.crowd_share;
  return flows_.size() > kCrowd ? kCrowdTolerance : 0;
}

/// True if its requests go unanswered.
bool Flows::note_silence(Flow& flow, Time now) const {
  const auto timeout_ps = static_cast<double>(network_.parameters.gpu.request_timeout);
  const bool is_unanswered = flow.fair_bytes_per_ps * timeout_ps < kFlitBytes || flow.is_too_far;
  flow.unanswered_since = is_unanswered ? std::min(flow.unanswered_since, now) : kNever;
  return is_unanswered;
}

Silence Flows::silence_of(const Flow& flow) const {
  const auto stuck = std::ranges::min_element(flow.pipeline->hops, {},
                                              [&](const Hop& hop) { return network_.least_capacity(hop); });
  return Silence::of(*flow.job->graph, *stuck->transfer, flow.unanswered_since);
}

void Flows::note_departures(const Flow& flow) {
  if (flow.fair_bytes_per_ps * flow.window_byte_ps > kFullShare) departures_.add(Departure::FullWindow);
  if (flow.lateness_ps > kLateMemberShare * flow.duration_ps) departures_.add(Departure::LateMember);
}

}  // namespace nvlsim
