#include "nvlsim/engine/flow/flows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace nvlsim {
namespace {

/// A flow that uses less than this share of its fair rate leaves the rest to others.
constexpr double kSparingShare = 0.9;

}  // namespace

double Flow::progress_at(Time now) const {
  return duration_ps == 0 ? progress
                          : std::min(1.0, progress + static_cast<double>(now - since) / duration_ps);
}

void Flow::advance_to(double later_progress) {
  backlogs_ps.resize(endings.size());
  for (std::size_t n = 0; n < endings.size(); ++n) {
    const int repeats = pipeline->hops[n].transfer->repeats;
    const auto of_last_repeat = [&](double share) { return std::max(0.0, 1 - (1 - share) * repeats); };
    const double passed = of_last_repeat(later_progress) - of_last_repeat(progress);
    backlogs_ps[n] = std::max(0.0, backlogs_ps[n] + passed * endings[n].backlog_ps);
  }
  progress = later_progress;
}

void Flow::finish() {
  advance_to(1);
  for (std::size_t n = 0; n < endings.size(); ++n) {
    Ending& ending = endings[n];
    ending.receiver_ps += backlogs_ps[n] - std::max(0.0, ending.backlog_ps);
    if (is_read(pipeline->hops[n].transfer->kind)) ending.source_ps = ending.receiver_ps;
  }
}

double Flow::last_departure_ps() const {
  return std::ranges::max(endings, {}, &Ending::departure_ps).departure_ps;
}

void Flows::begin(const Job& job, Pipeline& pipeline, Time could_have_begun, Time now) {
  network_.lay(pipeline, *job.graph);
  flows_.push_back(
      {.job = &job, .pipeline = &pipeline, .began = now, .could_have_begun = could_have_begun, .since = now});
  rating_due_ = last_beginning_ = now;
}

void Flows::on_links_changed(Time now) {
  for (const Flow& flow : flows_) {
    if (flow.pipeline != nullptr) network_.lay(*flow.pipeline, *flow.job->graph);
  }
  if (!flows_.empty()) rating_due_ = now;
}

void Flows::step(Time now) {
  if (ends_.empty() || ends_.back().first > now) return rate(now);
  Flow& flow = flows_[ends_.back().second];
  ends_.pop_back();
  flow.finish();
  network_.ledger.enter(*flow.pipeline, *flow.job->graph, flow.entered, 1);
  const double wait_ps =
      ends_.size() > kCrowd ? static_cast<double>(now - last_beginning_) * kCrowdTolerance : 0;
  rating_due_ =
      std::min(rating_due_, flow.unanswered_since == kNever ? now + static_cast<Time>(wait_ps) : now);
  on_end_(std::exchange(flow, {}), now);
}

double Flows::bytes_under_way(const Job& job, Time now) const {
  double bytes = 0;
  for (const Flow& flow : flows_)
    bytes += flow.job == &job ? flow.progress_at(now) * flow.pipeline->bytes : 0;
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
  rating_due_ = kNever;
  std::erase_if(flows_, [](const Flow& flow) { return flow.pipeline == nullptr; });
  std::vector<Claim> claims;
  for (Flow& flow : flows_) {
    flow.advance_to(flow.progress_at(now));
    flow.since = now;
    flow.services.clear();
    flow.window_byte_ps = 0;
    for (const Hop& hop : flow.pipeline->hops) {
      flow.services.push_back(network_.delays_of(hop));
      flow.window_byte_ps =
          std::max(flow.window_byte_ps, 1 / network_.window_bytes_per_ps(hop, *flow.job->graph));
    }
    claims.push_back({flow.pipeline, std::min(1 / flow.window_byte_ps, kernel_bytes_per_ps(*flow.pipeline)),
                      0, flow.job->graph.get()});
  }
  share_out(claims);
  for (std::size_t n = 0; n < flows_.size(); ++n) set_duration(flows_[n], claims[n]);
  note_departures(claims);
  if (std::ranges::any_of(flows_, [&](const Flow& flow) { return flow.job != flows_[0].job; })) {
    give_back_spare_shares(claims);
    share_gpus(claims);
  }
  load_links(claims, now);
  plan_ends(now);
  note_silences(now);
}

double Flows::kernel_bytes_per_ps(const Pipeline& pipeline) {
  double least_ps = 0;
  for (const Hop& hop : pipeline.hops) {
    const Transfer& transfer = *hop.transfer;
    least_ps =
        std::max(least_ps, static_cast<double>(transfer.bytes * transfer.repeats) * transfer.pace.send_ps);
  }
  return least_ps == 0 ? std::numeric_limits<double>::max() : pipeline.bytes / least_ps;
}

void Flows::share_out(std::vector<Claim>& claims) {
  network_.share(claims);
  utilisations_.resize(network_.paths.stage_count());
  for (const StageId stage : network_.fair_share.stages_in_use())
    utilisations_[stage] = network_.fair_share.utilisation(stage);
}

/// The pipeline's fair rate is that of its tightest link. A hop whose links have room to spare sends each
/// chunk faster, and then waits for the next.
void Flows::set_duration(Flow& flow, const Claim& claim) const {
  flow.duration_ps = 0;
  flow.fair_bytes_per_ps = claim.bytes_per_ps;
  if (claim.bytes_per_ps == 0) return;
  for (std::size_t n = 0; n < flow.services.size(); ++n) {
    double utilisation = claim.bytes_per_ps * flow.window_byte_ps;
    for (const Leg& leg : flow.pipeline->hops[n].legs) {
      if (!leg.is_response) utilisation = std::max(utilisation, utilisations_[leg.stage]);
    }
    flow.services[n].byte_ps = utilisation / claim.bytes_per_ps;
  }
  flow.endings = find_endings(*flow.pipeline, flow.services);
  flow.duration_ps = std::max(flow.last_departure_ps(), flow.pipeline->bytes / claim.bytes_per_ps);
}

/// A small ring spends most of its time on latency, and other jobs can use its links meanwhile.
void Flows::give_back_spare_shares(std::vector<Claim>& claims) {
  std::vector<std::size_t> hungry;
  for (std::size_t n = 0; n < flows_.size(); ++n) {
    const double pace = flows_[n].bytes_per_ps();
    if (pace < claims[n].bytes_per_ps * kSparingShare) {
      claims[n].most_bytes_per_ps = pace;
    } else {
      hungry.push_back(n);
    }
  }
  if (hungry.empty() || hungry.size() == flows_.size()) return;
  share_out(claims);
  for (const std::size_t n : hungry) set_duration(flows_[n], claims[n]);
}

/// Kernels that together ask more of a GPU than it has are slowed alike.
void Flows::share_gpus(std::vector<Claim>& claims) {
  constexpr double kFull = 1.001;
  const auto sender = [](const Flow& flow, const Hop& hop) {
    return index(flow.job->graph->members[hop.transfer->source]);
  };
  std::vector<double> demands(network_.topology.endpoint_count());
  for (const Flow& flow : flows_) {
    if (flow.duration_ps == 0) continue;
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
    if (demand > kFull) claims[n].most_bytes_per_ps = flows_[n].bytes_per_ps() / demand;
  }
  share_out(claims);
  for (std::size_t n = 0; n < flows_.size(); ++n) set_duration(flows_[n], claims[n]);
}

/// Replays follow what is really sent.
void Flows::load_links(std::vector<Claim>& claims, Time now) {
  for (const PortId port : std::exchange(loaded_, {})) network_.links.set_load(port, {}, now);
  if (!network_.links.loads_matter()) return;
  for (std::size_t n = 0; n < flows_.size(); ++n) claims[n].bytes_per_ps = flows_[n].bytes_per_ps();
  loaded_ = network_.load_links(claims, now);
}

void Flows::plan_ends(Time now) {
  ends_.clear();
  for (std::uint32_t n = 0; n < flows_.size(); ++n) {
    if (flows_[n].duration_ps == 0) continue;
    const double left_ps = (1 - flows_[n].progress) * flows_[n].duration_ps;
    ends_.emplace_back(std::min(kLatestEnd, later_by(now, left_ps)), n);
  }
  std::ranges::sort(ends_, std::greater());
}

void Flows::note_silences(Time now) {
  const auto timeout_ps = static_cast<double>(network_.parameters.gpu.request_timeout);
  const auto is_too_far = [&](const Service& service) {
    return service.latency_ps + service.answer_ps > timeout_ps;
  };
  const Flow* longest = nullptr;
  for (Flow& flow : flows_) {
    const bool is_unanswered =
        flow.fair_bytes_per_ps * timeout_ps < kFlitBytes || std::ranges::any_of(flow.services, is_too_far);
    flow.unanswered_since = is_unanswered ? std::min(flow.unanswered_since, now) : kNever;
    if (is_unanswered && (longest == nullptr || flow.unanswered_since < longest->unanswered_since))
      longest = &flow;
  }
  longest_silence_ = {};
  if (longest == nullptr) return;
  const auto stuck = std::ranges::min_element(longest->pipeline->hops, {},
                                              [&](const Hop& hop) { return network_.least_capacity(hop); });
  longest_silence_ = Silence::of(*longest->job->graph, *stuck->transfer, longest->unanswered_since);
}

void Flows::note_departures(std::span<const Claim> claims) {
  using enum Departure;
  const auto note = [this](Departure departure, bool holds) {
    if (holds) departures_.add(departure);
  };
  note(Queues, departures_.has(Queues) || queues_decide(network_, claims));
  note(ImpairedLink, uses_impaired_link(network_));
  for (const Flow& flow : flows_) {
    note(FullWindow, flow.fair_bytes_per_ps * flow.window_byte_ps > kFullShare);
    // In a ring, the last member's own bytes take the longest way, whoever has gone ahead.
    note(LateMember, !flow.pipeline->is_ring && static_cast<double>(flow.began - flow.could_have_begun) >
                                                    kLateMemberShare * flow.duration_ps);
  }
}

}  // namespace nvlsim
