#include "nvlsim/engine/sampled/measuring_run.h"

#include <cmath>
#include <numeric>

#include "nvlsim/engine/sampled/bundles.h"
#include "nvlsim/hardware/traffic/piece.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kEndlessBytes = std::int64_t{1} << 50;

// In round trips of the slowest stream:
constexpr Time kWarmUpTrips = 5;
constexpr Time kFirstCheckTrips = 3;

/// Each check comes this much later than the one before.
constexpr double kCheckGrowth = 1.5;
/// The rates have settled when they move less than this between two checks.
constexpr double kSettledChange = 0.005;
/// In packets. So few cost little more than the fork, and so many a second. A situation's first measurement
/// accepts more change the more it has cost beyond the few.
constexpr double kLittleWork = 50e3;
constexpr double kMostWork = 1.5e6;
constexpr Time kLongestMeasurement = 5 * kMillisecond;
/// A link that gets this many of the longest streaks of replays will hardly be out of recovery.
constexpr Count kMostLongStreaks = 100;
constexpr Count kMostStreaks = 10'000;

Measurement::PortTally tally_of(PortId port, const PortCounts& before, const PortCounts& after) {
  const auto added = [&](Count PortCounts::*count) {
    return std::max(after.*count, before.*count) - before.*count;
  };
  Measurement::PortTally tally{.port = port,
                               .raw_tx_bytes = added(&PortCounts::raw_tx_bytes),
                               .rewinds = added(&PortCounts::replays_tx) + added(&PortCounts::plr_retries),
                               .intact_markers = added(&PortCounts::replays_rx),
                               .replayed_flits_tx = added(&PortCounts::replayed_flits_tx),
                               .control_flits_tx = added(&PortCounts::control_flits_tx),
                               .framing_tx_bytes = added(&PortCounts::framing_tx_bytes),
                               .stomped_packets_rx = added(&PortCounts::stomped_packets_rx),
                               .crc_escapes = added(&PortCounts::crc_escapes),
                               .malformed_packets_rx = added(&PortCounts::malformed_packets_rx),
                               .credit_stall_ps = added(&PortCounts::credit_stall_ps),
                               .replay_stall_ps = added(&PortCounts::replay_stall_ps),
                               .arbitration_stall_ps = added(&PortCounts::arbitration_stall_ps)};
  std::ranges::transform(after.latency_histogram, before.latency_histogram, tally.latency_histogram.begin(),
                         std::minus());
  return tally;
}

}  // namespace

MeasuringRun::MeasuringRun(const MeasurementRequest& request, const Scenario& scenario, Fabric& fabric,
                           StreamPlayer& player)
    : request_(request),
      topology_(scenario.system.topology),
      seed_(hash_of(scenario.seed, request.time, request.situation)),
      fabric_(fabric),
      player_(player),
      lookahead_(scenario.parameters().gpu.latency),
      first_start_(request.time + lookahead_),
      last_start_(first_start_),
      links_change_at_(request.next_fault),
      curves_(request.streams.begin(), request.streams.end()),
      last_byte_ps_(curves_.size()),
      streaks_(request.ports.size()) {
  for (const MeasurementRequest::Stream& stream : request.streams)
    round_trip_ = std::max(round_trip_, static_cast<Time>(stream.estimate.answer_ps) + lookahead_);
  if (std::ranges::any_of(request.streams, &MeasurementRequest::Stream::is_established))
    last_start_ += kWarmUpTrips * round_trip_;
}

Measurement MeasuringRun::run() {
  player_.observe_pieces(*this);
  // An all-to-all's order keeps its members out of each other's way.
  std::vector<std::uint32_t> order(curves_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [this](std::uint32_t n) { return request_.streams[n].turn; });
  for (const std::uint32_t n : order) {
    Transfer transfer = *request_.streams[n].transfer;
    // A multicast of sums cannot outrun the reads that fetch them, as it would if it waited for nothing.
    if (const double share = request_.streams[n].estimate.bytes_per_ps;
        transfer.kind == TransferKind::Multicast && !transfer.after.empty() && !request_.is_whole &&
        share > 0)
      transfer.pace.send_ps = std::max(transfer.pace.send_ps, 1 / share);
    const StreamPlayer::Length whole{transfer.bytes, transfer.chunk_bytes};
    // Its pieces are all of a size.
    const std::int64_t piece_bytes = timed_bytes_of(transfer);
    const StreamPlayer::Length endless{
        kEndlessBytes, std::max<std::int64_t>(1, transfer.chunk_size(0) / piece_bytes) * piece_bytes};
    player_.play(n, *request_.streams[n].graph, transfer, request_.is_whole ? whole : endless, start_of(n));
  }
  player_.on_drained = [this](Time last_answer) {
    has_drained_ = true;
    const Time over = last_answer + lookahead_;
    if (!request_.is_whole || over >= links_change_at_) return stop_kernel();
    pause_at(over, &MeasuringRun::conclude_whole);
  };
  for (const auto& [port, format] : request_.ports) {
    if (topology_[port].kind != LinkKind::Pcie) fabric_.link_end(port).watch_states(*this);
  }
  fabric_.timebase().on_pause = [this] { (this->*next_)(); };
  pause_at(first_start_, &MeasuringRun::check_links);
  sc_core::sc_start();

  measurement_.integrity = fabric_.scoreboard().integrity();
  // What is still under way has not been lost.
  if (!has_drained_) measurement_.integrity.lost = 0;
  if (!measurement_.integrity.intact()) note_escapes();
  measurement_.latencies = fabric_.scoreboard().latencies().bins();
  return measurement_;
}

void MeasuringRun::note_escapes() {
  const std::vector<PortCounts> counts = read_ports(kernel_time() + 2 * lookahead_);
  for (std::size_t n = 0; n < counts.size(); ++n) {
    if (counts[n].crc_escapes > 0)
      measurement_.escapes.push_back({request_.ports[n].id, counts[n].crc_escapes});
  }
}

void MeasuringRun::on_arrival(std::uint32_t job, DeviceId at, Time time) {
  curves_[job].add_arrival(at, time - start_of(job));
}

void MeasuringRun::on_answer(std::uint32_t job, Time time) { curves_[job].add_answer(time - start_of(job)); }

void MeasuringRun::on_change(const ManagedEnd& /*end*/, const StateChange& change) {
  if (!kCarriesTraffic.has(change.from) && !kCarriesTraffic.has(change.to)) return;
  when_alone([this, time = change.time] {
    links_change_at_ = std::min(links_change_at_, time + lookahead_);
    Time& pause = fabric_.timebase().pause;
    if (next_ == &MeasuringRun::check_rates) pause = std::min(pause, links_change_at_);
  });
}

/// News of a link's state takes a while, so the request may be for one that has passed.
void MeasuringRun::check_links() {
  for (std::size_t n = 0; n < request_.ports.size(); ++n) {
    const auto& [port, format] = request_.ports[n];
    if (topology_[port].kind == LinkKind::Pcie) continue;
    LinkEnd& end = fabric_.link_end(port);
    if ((kCarriesTraffic.has(end.state()) ? end.format().lanes : 0) != format.lanes) return stop_kernel();
    // Recoveries are drawn at their own rate, and each measurement needs errors of its own.
    end.outlast_replay_limit(streaks_[n]);
    end.reseed_errors(hash_of(seed_, port), first_start_);
  }
  pause_at(last_start_, &MeasuringRun::begin_counting);
}

void MeasuringRun::begin_counting() {
  if (links_change_at_ <= last_start_) return stop_kernel();
  counts_before_ = read_ports(last_start_);
  std::ranges::fill(streaks_, Transmitter::Streaks{});
  if (request_.is_whole)
    return pause_at(std::min(links_change_at_, last_start_ + kLongestMeasurement),
                    &MeasuringRun::stop_kernel);
  pause_at(std::min(links_change_at_, last_start_ + kFirstCheckTrips * round_trip_),
           &MeasuringRun::check_rates);
}

void MeasuringRun::check_rates() {
  const Time now = fabric_.timebase().pause;
  const Time length = now - last_start_;
  // Messages about the present window have yet to come.
  const Time known_until = now - lookahead_;
  measurement_.packets = 0;
  measurement_.work = request_.work_per_ps * static_cast<double>(length);
  for (std::size_t n = 0; n < curves_.size(); ++n) count_packets(n, packets_by(n, known_until));
  const double work = measurement_.work;
  if (length < kFirstCheckTrips * round_trip_) return stop_kernel();

  const bool is_first = length == kFirstCheckTrips * round_trip_;
  const double change = change_of_rates(known_until);
  const bool has_seen_errors = length >= request_.time_for_errors;
  const bool has_settled = has_seen_errors && change <= kSettledChange && length >= request_.least_time;
  if (has_settled || (work >= kMostWork && !is_first) || length >= kLongestMeasurement ||
      has_replayed_enough())
    return conclude(now, true);
  const bool will_do = length >= request_.worthwhile_time || (has_seen_errors && !request_.is_repeated &&
                                                              change <= kSettledChange * work / kLittleWork);
  if (now >= links_change_at_ || (will_do && work >= kLittleWork && !is_first)) return conclude(now, false);
  const auto later = static_cast<Time>(static_cast<double>(length) * kCheckGrowth);
  pause_at(std::min(links_change_at_, last_start_ + later), &MeasuringRun::check_rates);
}

void MeasuringRun::stop_kernel() {
  pause_at(kNever, nullptr);
  sc_core::sc_pause();
}

void MeasuringRun::pause_at(Time time, void (MeasuringRun::*next)()) {
  fabric_.timebase().pause = time;
  next_ = next;
}

Time MeasuringRun::start_of(std::size_t stream) const {
  return request_.streams[stream].is_established ? first_start_ : last_start_;
}

Count MeasuringRun::packets_by(std::size_t stream, Time until) const {
  const auto& [graph, transfer, estimate, is_established, turn] = request_.streams[stream];
  return curves_[stream].pieces_by(until - start_of(stream)) *
         packets_of(*graph, *transfer, timed_bytes_of(*transfer));
}

void MeasuringRun::count_packets(std::size_t stream, Count packets) {
  measurement_.packets += packets;
  measurement_.work +=
      static_cast<double>(packets) *
      work_for_each_packet(*request_.streams[stream].graph, *request_.streams[stream].transfer);
}

bool MeasuringRun::has_replayed_enough() const {
  return std::ranges::any_of(streaks_, [](const Transmitter::Streaks& streaks) {
    return streaks.front() >= kMostStreaks || streaks.back() >= kMostLongStreaks;
  });
}

/// Since the last check, as a root mean square.
double MeasuringRun::change_of_rates(Time until) {
  double squares = 0;
  for (std::size_t n = 0; n < curves_.size(); ++n) {
    if (request_.streams[n].estimate.bytes_per_ps == 0) continue;
    const std::optional<double> now =
        curves_[n].byte_ps((last_start_ + until) / 2 - start_of(n), until - start_of(n));
    const std::optional<double> before = std::exchange(last_byte_ps_[n], now);
    squares += now && before ? std::pow(*now / *before - 1, 2) : 1;
  }
  return std::sqrt(squares / static_cast<double>(curves_.size()));
}

std::vector<PortCounts> MeasuringRun::read_ports(Time now) {
  std::vector<PortCounts> counts;
  counts.reserve(request_.ports.size());
  for (const auto& [port, format] : request_.ports) counts.push_back(fabric_.status_of(port, now).counts);
  return counts;
}

/// The packets under way then get as long again to arrive, so that a lost one shows.
void MeasuringRun::conclude(Time now, bool is_final) {
  measurement_.length = now - last_start_;
  measurement_.is_final = is_final;
  for (std::size_t n = 0; n < curves_.size(); ++n) {
    Measurement::Stream& stream =
        measurement_.streams.emplace_back(curves_[n].summary({.from = last_start_ - start_of(n),
                                                              .until = now - lookahead_ - start_of(n),
                                                              .is_noisy = request_.time_for_errors > 0,
                                                              .found_queues = last_start_ > first_start_}));
    stream.packets = packets_by(n, now - lookahead_);
    stream.time_ps = static_cast<double>(measurement_.length);
  }
  tally_ports(now);
  // In a quiet fabric the kernel has gone past the pause.
  player_.stop(std::max(now, kernel_time()) + lookahead_);
  pause_at(now + measurement_.length, &MeasuringRun::stop_kernel);
}

void MeasuringRun::conclude_whole() {
  const Time now = fabric_.timebase().pause;
  measurement_.is_final = true;
  for (std::size_t n = 0; n < curves_.size(); ++n) {
    const auto& [graph, transfer, estimate, is_established, turn] = request_.streams[n];
    Measurement::Stream& stream = measurement_.streams.emplace_back(curves_[n].summary_of_whole());
    stream.packets = packets_of(*graph, *transfer, transfer->bytes);
    count_packets(n, stream.packets);
    stream.time_ps = static_cast<double>(counted_bytes(transfer->bytes)) / stream.cold_bytes_per_ps;
  }
  measurement_.length = now - last_start_;
  tally_ports(now);
  stop_kernel();
}

void MeasuringRun::tally_ports(Time now) {
  const std::vector<PortCounts> counts = read_ports(now);
  for (std::size_t n = 0; n < counts.size(); ++n) {
    measurement_.ports.push_back(tally_of(request_.ports[n].id, counts_before_[n], counts[n]));
    measurement_.ports.back().streaks = streaks_[n];
  }
}

}  // namespace nvlsim
