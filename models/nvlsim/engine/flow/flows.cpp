#include "nvlsim/engine/flow/flows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace nvlsim {
namespace {

/// An uneven all-to-all has thousands of flows, each with a rate and an end of its own. In such a crowd,
/// rates this close count as equal, and what a flow leaves behind may lie unused for this share of the time
/// so far.
constexpr std::size_t kCrowd = 256;
constexpr double kCrowdTolerance = 1.0 / 64;
constexpr double kTolerance = 1e-6;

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

Flows::Flows(const Scenario& scenario, Links& links)
    : topology_(scenario.system.topology),
      parameters_(scenario.parameters()),
      links_(links),
      paths_(topology_),
      fair_share_(paths_, [this](Resource resource) { return capacity(resource); }),
      ledger_(topology_, parameters_.gpu.spray == "hash", paths_),
      adapts_(parameters_.gpu.spray == "adaptive" && !scenario.faults.empty()) {}

void Flows::begin(const Job& job, Pipeline& pipeline, Time now) {
  Flow flow{.job = &job, .pipeline = &pipeline, .began = now, .since = now};
  lay_out(flow);
  flows_.push_back(std::move(flow));
  rating_due_ = last_beginning_ = now;
}

void Flows::use_routes(const Routes& routes, Time now) {
  settled_ledger(now);
  paths_.use_routes(routes);
  for (const Flow& flow : flows_) {
    if (flow.pipeline != nullptr) lay_out(flow);
  }
  on_links_changed(now);
}

void Flows::on_links_changed(Time now) {
  delays_ps_.clear();
  steering_is_stale_ = adapts_;
  if (!flows_.empty()) rating_due_ = now;
}

std::optional<Flow> Flows::step(Time now) {
  if (ends_.empty() || ends_.back().first > now) {
    rate(now);
    return std::nullopt;
  }
  Flow& flow = flows_[ends_.back().second];
  ends_.pop_back();
  flow.finish();
  ledger_.enter(*flow.pipeline, *flow.job->graph, flow.entered, 1);
  const double wait_ps =
      ends_.size() > kCrowd ? static_cast<double>(now - last_beginning_) * kCrowdTolerance : 0;
  rating_due_ =
      std::min(rating_due_, flow.unanswered_since == kNever ? now + static_cast<Time>(wait_ps) : now);
  return std::exchange(flow, {});
}

double Flows::bytes_under_way(const Job& job, Time now) const {
  double bytes = 0;
  for (const Flow& flow : flows_)
    bytes += flow.job == &job ? flow.progress_at(now) * flow.pipeline->bytes : 0;
  return bytes;
}

const Ledger& Flows::settled_ledger(Time now) {
  for (Flow& flow : flows_) {
    if (flow.pipeline == nullptr) continue;
    const double progress = flow.progress_at(now);
    ledger_.enter(*flow.pipeline, *flow.job->graph, std::exchange(flow.entered, progress), progress);
  }
  ledger_.settle();
  return ledger_;
}

std::vector<PortCounts> Flows::counts_until(Time now) const {
  Ledger copy = ledger_;
  for (const Flow& flow : flows_) {
    if (flow.pipeline != nullptr)
      copy.enter(*flow.pipeline, *flow.job->graph, flow.entered, flow.progress_at(now));
  }
  copy.settle();
  return copy.counts();
}

double Flows::capacity(Resource resource) const {
  return paths_.is_port(resource) ? links_.goodput(static_cast<PortId>(resource)).bytes_per_ps
                                  : parameters_.nvswitch.sharp.gflops * kOperandBytes / kNanosecond;
}

/// A sprayed chunk has arrived when its part on the slowest link has.
double Flows::delay_ps(StageId stage) {
  delays_ps_.resize(paths_.stage_count());
  double& delay = delays_ps_[stage];
  const int hops = paths_[stage].hops;
  if (delay > 0 || hops == 0) return delay;
  for (const Portion& portion : paths_[stage].portions)
    delay = std::max(delay, hops * links_.goodput(static_cast<PortId>(portion.resource)).delay_ps);
  return delay;
}

void Flows::lay_out(const Flow& flow) {
  lay(*flow.pipeline, *flow.job->graph, topology_, parameters_, paths_);
}

void Flows::steer(Time now) {
  settled_ledger(now);
  paths_.steer_by([this](PortId port) { return links_.attraction(port); });
  for (const Flow& flow : flows_) lay_out(flow);
}

void Flows::rate(Time now) {
  rating_due_ = kNever;
  std::erase_if(flows_, [](const Flow& flow) { return flow.pipeline == nullptr; });
  if (std::exchange(steering_is_stale_, false)) steer(now);
  std::vector<Claim> claims;
  for (Flow& flow : flows_) {
    flow.advance_to(flow.progress_at(now));
    flow.since = now;
    measure_latencies(flow);
    flow.window_byte_ps = 1 / window_bytes_per_ps(flow);
    claims.push_back({flow.pipeline, std::min(1 / flow.window_byte_ps, kernel_bytes_per_ps(*flow.pipeline))});
  }
  share_out(claims);
  for (std::size_t n = 0; n < flows_.size(); ++n) set_duration(flows_[n], claims[n]);
  give_back_spare_shares(claims);
  load_links(claims, now);
  plan_ends(now);
  note_silences(now);
}

void Flows::measure_latencies(Flow& flow) {
  flow.services.clear();
  for (const Hop& hop : flow.pipeline->hops) {
    Service& service = flow.services.emplace_back();
    for (const Leg& leg : hop.legs)
      (leg.is_response ? service.answer_ps : service.latency_ps) += delay_ps(leg.stage);
  }
}

/// What the requests that may be open at once can carry in their round trip.
double Flows::window_bytes_per_ps(const Flow& flow) const {
  const TransferGraph& graph = *flow.job->graph;
  const double packet_payload_bytes =
      static_cast<double>(graph.packet_bytes) * graph.lines.payload_bytes / graph.lines.wire_bytes;
  double most = std::numeric_limits<double>::max();
  for (std::size_t n = 0; n < flow.services.size(); ++n) {
    const Hop& hop = flow.pipeline->hops[n];
    const double round_trip_ps =
        flow.services[n].latency_ps + flow.services[n].answer_ps + collapsing_ps(hop);
    most = std::min(most, parameters_.gpu.max_outstanding * packet_payload_bytes / round_trip_ps);
    if (hop.transfer->kind != TransferKind::ReducingRead) continue;
    // A sum is open from the switch's copies until their answers are back.
    const double open_ps =
        flow.services[n].latency_ps - delays_ps_[hop.legs.front().stage] - delays_ps_[hop.legs.back().stage];
    const auto ports = static_cast<double>(paths_[hop.legs.front().stage].portions.size());
    if (open_ps > 0)
      most = std::min(most, ports * parameters_.nvswitch.sharp.buffer_flits * kFlitBytes / open_ps);
  }
  return most;
}

/// A write waits for its response until those that share it have been sent too.
double Flows::collapsing_ps(const Hop& hop) const {
  const Leg& first = hop.legs.front();
  const auto [port, share] = paths_[first.stage].portions.front();
  if (is_read(hop.transfer->kind) || capacity(port) == 0) return 0;
  const double packet_bytes =
      static_cast<double>(first.byte_counts.raw_bytes) / static_cast<double>(first.byte_counts.packets);
  const int others = std::min(parameters_.gpu.writes_per_response, parameters_.gpu.max_outstanding) - 1;
  return others * packet_bytes * share / capacity(port);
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
  fair_share_.share(claims, flows_.size() > kCrowd ? kCrowdTolerance : kTolerance);
  utilisations_.resize(paths_.stage_count());
  for (const StageId stage : fair_share_.stages_in_use())
    utilisations_[stage] = fair_share_.utilisation(stage);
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
  if (std::ranges::all_of(flows_, [&](const Flow& flow) { return flow.job == flows_[0].job; })) return;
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

/// Replays follow what is really sent.
void Flows::load_links(std::vector<Claim>& claims, Time now) {
  links_.clear_loads(now);
  if (!links_.loads_matter()) return;
  for (std::size_t n = 0; n < flows_.size(); ++n) claims[n].bytes_per_ps = flows_[n].bytes_per_ps();
  fair_share_.impose(claims);
  for (const Resource resource : fair_share_.resources_in_use()) {
    if (!paths_.is_port(resource)) continue;
    const auto port = static_cast<PortId>(resource);
    links_.set_load(port, fair_share_.load(resource), now, fair_share_.carries_data(resource));
    links_.set_returning_load(port, fair_share_.load(static_cast<Resource>(topology_[port].peer)));
  }
}

void Flows::plan_ends(Time now) {
  ends_.clear();
  for (std::uint32_t n = 0; n < flows_.size(); ++n) {
    if (flows_[n].duration_ps == 0) continue;
    const double left_ps = (1 - flows_[n].progress) * flows_[n].duration_ps;
    ends_.emplace_back(std::min<Time>(kLatestEnd, now + std::llround(std::min<double>(left_ps, kLatestEnd))),
                       n);
  }
  std::ranges::sort(ends_, std::greater());
}

void Flows::note_silences(Time now) {
  const auto timeout_ps = static_cast<double>(parameters_.gpu.request_timeout);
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
                                              [&](const Hop& hop) { return least_capacity(hop); });
  const Transfer& transfer = *stuck->transfer;
  const std::vector<DeviceId>& members = longest->job->graph->members;
  longest_silence_ = {longest->unanswered_since, members[transfer.source],
                      is_to_all(transfer.kind) ? std::nullopt : std::optional(members[transfer.target])};
}

double Flows::least_capacity(const Hop& hop) const {
  double least = std::numeric_limits<double>::max();
  for (const Leg& leg : hop.legs) {
    for (const Portion& portion : paths_[leg.stage].portions)
      least = std::min(least, capacity(portion.resource));
  }
  return least;
}

}  // namespace nvlsim
