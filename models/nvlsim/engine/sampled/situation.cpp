#include "nvlsim/engine/sampled/situation.h"

#include <cmath>
#include <ranges>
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
/// An uneven all-to-all of a crowd is a long series of dear situations that never return. In a job that has
/// one, the waits also double with every so many packets beyond these, even for a stream without a precedent
/// if formulas can stand in.
constexpr double kUnevenCrowdPackets = 8e6;
constexpr double kDoublingPackets = 5e5;
constexpr double kMostDoublings = 24;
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
  return stream.bytes / estimate.bytes_per_ps + stream.repeats * estimate.arrival_ps;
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

/// The keys are copied first, as the streams of a crowd lie far apart in memory.
void sort_by_keys(std::vector<Stream*>& streams) {
  std::vector<std::pair<std::uint64_t, Stream*>> keyed;
  keyed.reserve(streams.size());
  for (Stream* stream : streams) keyed.emplace_back(stream->key, stream);
  std::ranges::sort(keyed, [](const auto& one, const auto& other) {
    if (one.first != other.first) return one.first < other.first;
    return std::tie(one.second->active_since, one.second->serial) <
           std::tie(other.second->active_since, other.second->serial);
  });
  std::ranges::copy(keyed | std::views::values, streams.begin());
}

bool holds_uneven_crowds(const Scenario& scenario) {
  const auto* work = std::get_if<CollectiveWork>(&scenario.work);
  return work != nullptr && std::ranges::any_of(work->workload.collectives, [](const Collective& collective) {
           return collective.splits.size() > kCrowd;
         });
}

bool shares_connection(const Company& company) {
  return std::ranges::any_of(company.streams,
                             [](const Stream* stream) { return *stream->track->active_streams > 1; });
}

}  // namespace

Track::Track(const TransferGraph& whole, const Transfer& transfer, PipelineArena& arena)
    : graph(&whole), pipeline(pipeline_of(transfer, arena)) {
  // Beyond this, a cold start no longer shows in a repeat's time.
  constexpr std::uint64_t kLongBytes = 16 << 20;
  ends = hash_of(transfer.kind, whole.members[transfer.source], whole.address_of(transfer));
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
    : network_(network),
      samples_(samples),
      has_default_hardware_(formulas_apply(scenario)),
      has_uneven_crowds_(holds_uneven_crowds(scenario)) {}

void Situations::recognise(Company& company) {
  sort_by_keys(company.streams);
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
        stream.bytes > company.situation->estimates[n].bytes_per_ps * kLongestWholePs)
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
  for (const Stream* stream : company.streams)
    claims.push_back({&stream->track->pipeline, stream->most_bytes_per_ps});
  network_.share(claims);

  Situation situation{.key = key};
  situation.estimates.reserve(claims.size());
  situation.shares_bytes_per_ps.reserve(claims.size());
  bool is_held_back = false;
  for (std::size_t n = 0; n < claims.size(); ++n) {
    const Claim& claim = claims[n];
    const Service& delays = company.streams[n]->delays;
    const bool is_stalled = claim.bytes_per_ps < kStalledBytesPerPs;
    situation.estimates.push_back(
        {is_stalled ? 0 : claim.bytes_per_ps, delays.latency_ps, delays.latency_ps + delays.answer_ps});
    situation.shares_bytes_per_ps.push_back(claim.bytes_per_ps);
    is_held_back |= claim.bytes_per_ps < claim.most_bytes_per_ps * (1 - kCrowdTolerance);
  }
  situation.is_noisy =
      network_.links.loads_matter() &&
      std::ranges::any_of(network_.fair_share.resources_in_use(), [&](Resource resource) {
        return network_.paths.is_port(resource) && time_for_errors(static_cast<PortId>(resource)) > 0;
      });
  situation.has_queues = is_held_back && network_.fair_share.has_shared_stage();
  situation.kind = hash_of(situation.has_queues, situation.is_noisy,
                           std::ranges::count(situation.estimates, 0, &StreamService::bytes_per_ps) > 0,
                           shares_connection(company));
  return situation;
}

Time Situations::measuring_due(const Company& company, double moved_packets, Time now) const {
  const Situation& situation = *company.situation;
  if (situation.sample != nullptr && situation.sample->measurement.is_final) return kNever;
  const bool has_formulas = has_default_hardware_ && !situation.is_noisy;
  const bool is_plain = has_formulas && !situation.has_queues;
  const double budget =
      (kFreePackets + kBudgetFactor * std::sqrt(moved_packets)) * (is_plain ? kPlainShare : 1);
  const double doublings = (samples_.work() - kUnevenCrowdPackets) / kDoublingPackets;
  const double excess = has_uneven_crowds_ ? std::exp2(std::clamp(doublings, 0.0, kMostDoublings)) : 1;
  const double thrift = (1 + std::pow(samples_.work() / budget, 4)) * excess;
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
      const double wait_ps = std::min(patience_ps, stream.piece_bytes / estimate.bytes_per_ps / 2);
      due = std::min(due, later_by(now, (has_formulas ? excess : 1) * wait_ps - unmeasured_ps));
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
