#include "nvlsim/engine/sampled/situation.h"

#include <cmath>
#include <set>

#include "nvlsim/engine/flow/limits.h"

namespace nvlsim {
namespace {

/// Queues take about this long to fill.
constexpr Time kEstablishingTime = 4 * kMicrosecond;
/// A kilobyte in a second.
constexpr double kStalledBytesPerPs = 1e-9;
constexpr std::size_t kMostRememberedStreams = 1'000'000;

/// A situation is measured once it has lasted this share of its shortest transfer, or this long. One that is
/// over sooner cannot do much harm.
constexpr double kPatienceShare = 1.0 / 32;
constexpr double kMostPatiencePs = 10 * kMicrosecond;
/// Many such can, so the present one is also measured when a transfer has spent this share in them.
constexpr double kUnmeasuredShare = 1.0 / 12;
/// A measurement that was cut short is made again when it has stood for this many times its length, and may
/// then take this share of that time.
constexpr double kRemeasuringFactor = 32;
constexpr double kWorthwhileShare = 0.25;
/// One with queues takes at least this share, as they can keep one order for a while and then find another.
constexpr double kLeastShare = 1.0 / 32;

/// Measuring has a budget in packets: so many, and this factor times the root of those that were moved. As it
/// runs out those three waits grow steeply, so that the rest goes to the situations that last longest.
constexpr double kFreePackets = 3e6;
constexpr double kBudgetFactor = 200;
/// A situation without queues or errors is seldom unlike its precedents, and may use only this share of it.
constexpr double kPlainShare = 1.0 / 16;
/// Costs in packets: of a busy port's windows in a microsecond, and of decoding a damaged Reed-Solomon
/// codeword.
constexpr double kPortWorkPerMicrosecond = 2;
constexpr double kCodewordWork = 40;

/// Streams that begin together run whole if they are over this soon, and have no more packets than this.
constexpr Time kTogetherTime = kMicrosecond;
constexpr double kLongestWholePs = 150 * kMicrosecond;
constexpr double kMostWholePackets = 1.5e6;

/// The standard error that a rate may keep from the errors on its links.
constexpr double kRateError = 0.007;

double transfer_ps(const Stream& stream, const StreamService& estimate) {
  return stream.track->pipeline.bytes / estimate.bytes_per_ps +
         stream.track->transfer().repeats * estimate.arrival_ps;
}

/// The shortest and the longest, of those that move.
std::pair<double, double> transfer_times_ps(const Company& company) {
  std::pair<double, double> times(std::numeric_limits<double>::infinity(), 0);
  for (std::size_t n = 0; n < company.streams.size(); ++n) {
    const StreamService& estimate = company.situation->estimates[n];
    if (estimate.bytes_per_ps == 0) continue;
    const double time_ps = transfer_ps(*company.streams[n], estimate);
    times = {std::min(times.first, time_ps), std::max(times.second, time_ps)};
  }
  return times;
}

bool shares_connection(const Company& company) {
  std::vector<std::uint64_t> ends;
  ends.reserve(company.streams.size());
  for (const Stream* stream : company.streams) ends.push_back(stream->track->ends);
  std::ranges::sort(ends);
  return std::ranges::adjacent_find(ends) != ends.end();
}

}  // namespace

Track::Track(const TransferGraph& whole, const Transfer& transfer, PipelineArena& arena)
    : graph(&whole), pipeline(pipeline_of(transfer, arena)) {
  // Beyond this, a cold start no longer shows in a repeat's time.
  constexpr std::uint64_t kLongBytes = 16 << 20;
  ends = hash_of(
      transfer.kind, whole.members[transfer.source],
      is_to_all(transfer.kind) ? whole.multicast_group : static_cast<int>(whole.members[transfer.target]));
  // Two streams of one connection take turns by their pieces.
  connection = hash_of(ends, whole.packet_bytes, whole.always_masked, whole.lines.wire_bytes,
                       std::bit_width(static_cast<unsigned>(transfer.pace.piece_bytes)) / 2);
  // The rate of a barrier's flags is no precedent for data.
  if (transfer.is_flag) ++connection;
  shape = hash_of(std::bit_cast<std::uint64_t>(transfer.pace.send_ps), timed_bytes_of(transfer),
                  std::bit_width(std::min<std::uint64_t>(transfer.bytes, kLongBytes)));
}

bool Company::is_established(const Stream& stream) const {
  return changed_at - stream.active_since > kEstablishingTime;
}

Situations::Situations(const Scenario& scenario, Network& network, const SampleBook& samples)
    : network_(network), samples_(samples), has_default_hardware_(formulas_apply(scenario)) {}

void Situations::recognise(Company& company) {
  std::ranges::sort(company.streams, {}, [](const Stream* stream) {
    return std::tie(stream->key, stream->active_since, stream->serial);
  });
  std::uint64_t key = 0;
  std::uint64_t established = 0;
  for (const Stream* stream : company.streams) {
    key += stream->key;
    established += company.is_established(*stream) ? stream->key : 0;
  }
  company.situation = find(key, company);
  if (can_run_whole(company)) {
    for (const Stream* stream : company.streams) key += hash_of(stream->key, stream->track->transfer().bytes);
    company.situation = find(key, company);
    company.situation->is_whole = true;
  } else if (company.situation->has_queues && established != 0 && established != key) {
    company.situation = find(hash_of(key, established), company);
  }
}

/// Queues that never settle, or not in so short a time, make such a run both cheaper and more exact.
bool Situations::can_run_whole(const Company& company) {
  if (!company.situation->has_queues || company.situation->is_noisy) return false;
  double packets = 0;
  for (std::size_t n = 0; n < company.streams.size(); ++n) {
    const Stream& stream = *company.streams[n];
    const Transfer& transfer = stream.track->transfer();
    const bool has_all_at_hand =
        transfer.repeats == 1 && (transfer.after.empty() || transfer.chunks_per_repeat() == 1);
    if (!has_all_at_hand || stream.began != stream.active_since ||
        company.changed_at - stream.began > kTogetherTime ||
        stream.track->pipeline.bytes > company.situation->estimates[n].bytes_per_ps * kLongestWholePs)
      return false;
    packets += work_for_each_packet(*stream.track->graph, transfer) *
               static_cast<double>(packets_of(*stream.track->graph, transfer, transfer.bytes));
  }
  return packets <= kMostWholePackets;
}

std::shared_ptr<Situation> Situations::find(std::uint64_t key, const Company& company) {
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  unmeasured_streams_ += company.streams.size();
  if (unmeasured_streams_ > kMostRememberedStreams) {
    std::erase_if(known_, [](const auto& entry) {
      return entry.second->sample == nullptr && entry.second.use_count() == 1;
    });
    unmeasured_streams_ = 0;
  }
  return known_[key] = std::make_shared<Situation>(estimate(key, company));
}

Situation Situations::estimate(std::uint64_t key, const Company& company) {
  std::vector<Claim> claims;
  claims.reserve(company.streams.size());
  for (const Stream* stream : company.streams) {
    const Track& track = *stream->track;
    claims.push_back(
        {&track.pipeline,
         std::min(kernel_bytes_per_ps(track.transfer()),
                  network_.window_bytes_per_ps(track.hop(), *track.graph, network_.delays_of(track.hop())))});
  }
  network_.share(claims);

  Situation situation{.key = key};
  bool is_held_back = false;
  std::vector<StageId> stages;
  for (const Claim& claim : claims) {
    const Hop& hop = claim.pipeline->hops[0];
    const Service delays = network_.delays_of(hop);
    const bool is_stalled = claim.bytes_per_ps < kStalledBytesPerPs;
    situation.estimates.push_back(
        {is_stalled ? 0 : claim.bytes_per_ps, delays.latency_ps, delays.latency_ps + delays.answer_ps});
    situation.shares_bytes_per_ps.push_back(claim.bytes_per_ps);
    is_held_back |= claim.bytes_per_ps < claim.most_bytes_per_ps * (1 - kCrowdTolerance);
    for (const Leg& leg : hop.legs) {
      if (!leg.is_response) stages.push_back(leg.stage);
    }
  }
  std::ranges::sort(stages);
  situation.is_noisy = std::ranges::any_of(network_.fair_share.resources_in_use(), [&](Resource resource) {
    return network_.paths.is_port(resource) && time_for_errors(static_cast<PortId>(resource)) > 0;
  });
  situation.has_queues = is_held_back && std::ranges::adjacent_find(stages) != stages.end();
  situation.kind = hash_of(situation.has_queues, situation.is_noisy,
                           std::ranges::count(situation.estimates, 0, &StreamService::bytes_per_ps) > 0,
                           shares_connection(company));
  return situation;
}

Time Situations::measuring_due(const Company& company, double moved_packets, Time now) const {
  const Situation& situation = *company.situation;
  if (situation.sample != nullptr && situation.sample->measurement.is_final) return kNever;
  const bool is_plain = has_default_hardware_ && !situation.has_queues && !situation.is_noisy;
  const double budget =
      (kFreePackets + kBudgetFactor * std::sqrt(moved_packets)) * (is_plain ? kPlainShare : 1);
  const double thrift = 1 + std::pow(samples_.work() / budget, 4);
  if (situation.sample != nullptr) {
    const double wait_ps =
        thrift * kRemeasuringFactor * static_cast<double>(situation.sample->measurement.length) -
        situation.time_spent_ps;
    return std::max({now, later_by(now, wait_ps), situation.not_before});
  }
  const double patience_ps = std::min(kMostPatiencePs, kPatienceShare * transfer_times_ps(company).first);
  Time due = kNever;
  for (std::size_t n = 0; n < company.streams.size(); ++n) {
    const Stream& stream = *company.streams[n];
    const StreamService& estimate = situation.estimates[n];
    if (estimate.bytes_per_ps == 0) continue;
    const auto unmeasured_ps = static_cast<double>(stream.unmeasured_time);
    if (stream.precedent->sample == nullptr) {
      due =
          std::min(due, later_by(now, std::min(patience_ps, stream.piece_bytes / estimate.bytes_per_ps / 2) -
                                          unmeasured_ps));
    } else {
      due = std::min(
          {due, later_by(stream.in_situation_since, thrift * patience_ps),
           later_by(now, thrift * kUnmeasuredShare * transfer_ps(stream, estimate) - unmeasured_ps)});
    }
  }
  return std::max({now, due, situation.not_before});
}

MeasurementRequest Situations::request_for(const Company& company, Time now) {
  const Situation& situation = *company.situation;
  // A long transfer may meet the same short ones again and again.
  const auto [shortest_ps, longest_ps] = transfer_times_ps(company);
  const double horizon_ps = std::max({situation.time_spent_ps, shortest_ps, kWorthwhileShare * longest_ps});
  MeasurementRequest request{.time = now,
                             .situation = situation.key,
                             .next_fault = kNever,
                             .is_whole = situation.is_whole,
                             .worthwhile_time = later_by(0, kWorthwhileShare * horizon_ps),
                             .least_time = situation.has_queues ? later_by(0, kLeastShare * horizon_ps) : 0,
                             .is_repeated = situation.sample != nullptr};
  const auto is_established = [&](const Stream* stream) { return company.is_established(*stream); };
  const bool has_newcomers = situation.has_queues && !std::ranges::all_of(company.streams, is_established);
  std::vector<Claim> claims = claims_of(company);
  for (std::size_t n = 0; n < claims.size(); ++n) {
    const Stream* stream = company.streams[n];
    request.streams.push_back({stream->track->graph, &stream->track->transfer(), situation.estimates[n],
                               has_newcomers && is_established(stream), stream->serial});
    claims[n].bytes_per_ps = situation.estimates[n].bytes_per_ps;
  }
  network_.fair_share.impose(claims);
  std::set<PortId> ports;
  for (const Resource resource : network_.fair_share.resources_in_use()) {
    if (!network_.paths.is_port(resource)) continue;
    const auto port = static_cast<PortId>(resource);
    ports.insert({port, network_.topology[port].peer});
    request.time_for_errors = std::max(request.time_for_errors, time_for_errors(port));
  }
  for (const PortId port : ports) {
    request.ports.push_back({port, network_.links.format(port)});
    request.work_per_ps += work_per_ps(port);
    request.next_fault = std::min(request.next_fault, network_.links.next_change(port, now));
  }
  return request;
}

double Situations::work_per_ps(PortId port) const {
  const LinkParameters& link = network_.parameters.links[network_.topology[port].link_class];
  const bool decodes = link.fec.code >= FecCode::Rs544 && network_.links.goodput(port).failures_per_ps > 0;
  const FecBlock block = fec_block(link);
  const double codewords_per_ps = block.codewords / (block.flits * flit_time_ps(link, full_format(link)));
  return kPortWorkPerMicrosecond / kMicrosecond + (decodes ? kCodewordWork * codewords_per_ps : 0);
}

/// Each replay costs about the same time, so n of them leave an error of the loss over the root of n.
Time Situations::time_for_errors(PortId port) const {
  const Goodput& goodput = network_.links.goodput(port);
  const double replays_per_ps =
      network_.fair_share.load(static_cast<Resource>(port)) * goodput.replays_per_byte;
  if (replays_per_ps == 0 || goodput.replay_loss < kRateError / 2) return 0;
  return later_by(1, std::pow(goodput.replay_loss / kRateError, 2) / replays_per_ps);
}

std::vector<Claim> Situations::claims_of(const Company& company) {
  std::vector<Claim> claims;
  claims.reserve(company.streams.size());
  for (const Stream* stream : company.streams)
    claims.push_back({.pipeline = &stream->track->pipeline,
                      .bytes_per_ps = std::max(stream->service.bytes_per_ps, stream->trickle_bytes_per_ps)});
  return claims;
}

}  // namespace nvlsim
