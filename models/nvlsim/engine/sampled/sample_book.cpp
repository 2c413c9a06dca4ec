#include "nvlsim/engine/sampled/sample_book.h"

#include <cmath>
#include <numeric>

namespace nvlsim {
namespace {

constexpr double kForkWorkPerPort = 20;
constexpr double kMostLoadFactor = 1.5;
constexpr Count kEnoughReplays = 10;
constexpr double kEnoughFailures = 30;

/// How many times over the measurement has happened to these streams, each weighed by its packets.
double repetitions(const Sample& sample, std::span<const std::uint32_t> streams, Time now) {
  double weighed = 0;
  double weights = 0;
  for (const std::uint32_t stream : streams) {
    const auto weight = static_cast<double>(sample.measurement.streams[stream].packets + 1);
    weighed += weight * sample.uses[stream].time_ps(now) / sample.measurement.streams[stream].time_ps;
    weights += weight;
  }
  return weighed / weights;
}

void add_scaled(const Measurement::PortTally& tally, double times, PortCounts& counts) {
  const auto scaled = [times](Count count) {
    return static_cast<Count>(std::llround(static_cast<double>(count) * times));
  };
  counts.control_flits_tx += scaled(tally.control_flits_tx);
  counts.framing_tx_bytes += scaled(tally.framing_tx_bytes);
  counts.stomped_packets_rx += scaled(tally.stomped_packets_rx);
  counts.crc_escapes += scaled(tally.crc_escapes);
  counts.malformed_packets_rx += scaled(tally.malformed_packets_rx);
  counts.credit_stall_ps += scaled(tally.credit_stall_ps);
  counts.replay_stall_ps += scaled(tally.replay_stall_ps);
  counts.arbitration_stall_ps += scaled(tally.arbitration_stall_ps);
  for (int bin = 0; bin < kLatencyHistogramBins; ++bin)
    counts.latency_histogram[bin] += scaled(tally.latency_histogram[bin]);
}

/// Sets how many streaks of replays passed the limit. Long ones are rare, so the chance that a streak goes on
/// is taken from the longest of which there are enough.
void add_recoveries(const Transmitter::Streaks& streaks, int limit, double length_ps,
                    Links::Replays& replays) {
  int length = std::min(limit, static_cast<int>(streaks.size()) - 1);
  while (length > 0 && streaks[length] < kEnoughReplays) --length;
  if (length == 0) return;
  const double going_on = static_cast<double>(streaks[length]) / static_cast<double>(streaks[length - 1]);
  replays.fruitless_chance = std::pow(going_on, limit + 1);
  // Here a streak went on where a real one ends in a recovery, and a fruitless one in another.
  replays.recoveries =
      static_cast<double>(streaks[length]) * std::pow(going_on, limit - length) / length_ps /
      std::max(1 - replays.fruitless_chance, 1 / static_cast<double>(streaks[0] + streaks[length]));
}

}  // namespace

/// A few sparse packets can have as many retries as a full stream, so the factor is kept small.
Links::Replays Sample::PortReplays::scaled_to(double other_bytes_per_ps) const {
  const double factor = std::min(kMostLoadFactor, other_bytes_per_ps / bytes_per_ps);
  return {factor * replays.rewinds, factor * replays.intact_markers, factor * replays.resent_flits,
          replays.recoveries ? std::optional(factor * *replays.recoveries) : std::nullopt,
          replays.fruitless_chance};
}

Sample* SampleBook::add(Measurement measurement, const std::vector<const std::vector<BundleId>*>& paths) {
  work_ += measurement.work + kForkWorkPerPort * static_cast<double>(network_.topology.ports.size());
  packets_ += measurement.packets;
  integrity_ += measurement.integrity;
  for (const auto [port, count] : measurement.escapes) escapes_[port] += count;
  if (measurement.length == 0) return nullptr;
  Sample& sample = samples_.emplace_back(
      Sample{.measurement = std::move(measurement), .uses = std::vector<UseClock>(paths.size())});
  for (std::uint32_t stream = 0; stream < paths.size(); ++stream) {
    for (const BundleId bundle : *paths[stream]) sample.streams_of[bundle].push_back(stream);
  }
  note_replays(sample);
  return &sample;
}

void SampleBook::note_replays(Sample& sample) {
  const std::vector<Measurement::PortTally>& tallies = sample.measurement.ports;
  for (const Measurement::PortTally& tally : tallies) {
    const double failures =
        network_.links.goodput(tally.port).failures_per_ps * static_cast<double>(sample.measurement.length);
    // A wire without failures replays for lost ACKs, of which the formula knows nothing.
    const bool are_enough =
        tally.rewinds >=
            (failures == 0 && network_.links.format(tally.port).lanes != 0 ? 1 : kEnoughReplays) ||
        failures >= kEnoughFailures;
    if (!are_enough || tally.raw_tx_bytes == 0) continue;
    const auto receiver =
        std::ranges::find(tallies, network_.topology[tally.port].peer, &Measurement::PortTally::port);
    const auto length_ps = static_cast<double>(sample.measurement.length);
    const auto rate_of = [&](Count count) { return static_cast<double>(count) / length_ps; };
    Links::Replays replays{rate_of(tally.rewinds), rate_of(receiver->intact_markers),
                           rate_of(tally.replayed_flits_tx)};
    add_recoveries(tally.streaks,
                   network_.parameters.links[network_.topology[tally.port].link_class].replay.limit,
                   length_ps, replays);
    sample.replays[tally.port] = {rate_of(tally.raw_tx_bytes), replays};
    have_replays_ = true;
  }
}

void SampleBook::count(Time now, std::vector<PortCounts>& counts) const {
  for (const Sample& sample : samples_) {
    std::map<BundleId, double> times;
    for (const auto& [bundle, streams] : sample.streams_of) times[bundle] = repetitions(sample, streams, now);
    for (const Measurement::PortTally& tally : sample.measurement.ports)
      add_scaled(tally, times[bundles_.of(tally.port)], counts[index(tally.port)]);
  }
  // Damage is reported however little its measurement has stood for, and so is its cause.
  for (const auto& [port, count] : escapes_)
    counts[index(port)].crc_escapes = std::max(counts[index(port)].crc_escapes, count);
}

void SampleBook::describe(Time now, Result& result) const {
  // Weights are whole numbers, and a measurement may have stood for less than itself.
  constexpr double kResolution = 1024;
  LatencyHistogram latencies;
  for (const Sample& sample : samples_) {
    std::vector<std::uint32_t> all(sample.uses.size());
    std::iota(all.begin(), all.end(), 0);
    const double weight = kResolution * repetitions(sample, all, now);
    for (const auto& [latency, packets] : sample.measurement.latencies)
      latencies.add(latency, std::llround(static_cast<double>(packets) * weight));
  }
  result.traffic.latency = latencies.summary();
  result.integrity = packets_ > 0 ? std::optional(integrity_) : std::nullopt;
  result.sampling = {.situations = samples_.size(), .packets_simulated = packets_};
}

}  // namespace nvlsim
