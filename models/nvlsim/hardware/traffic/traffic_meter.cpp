#include "nvlsim/hardware/traffic/traffic_meter.h"

#include <cmath>
#include <numeric>

#include "nvlsim/base/core/distributions.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/hardware/traffic/load.h"

namespace nvlsim {
namespace {

// A figure has settled when neither its interval nor its drift passes this share of it.
constexpr double kLoadTolerance = 0.01;
constexpr double kLatencyTolerance = 0.02;

class BatchMeans {
 public:
  template <class ValueOf>
  BatchMeans(const TrafficMeter::Batches& batches, ValueOf value_of) {
    std::ranges::transform(batches, values_.begin(), value_of);
  }

  double mean() const { return mean_of(values_); }
  /// None if a batch has no value.
  std::optional<Bounds> bounds_around(double estimate) const {
    if (!std::isfinite(mean())) return std::nullopt;
    double squares = 0;
    for (const double value : values_) squares += std::pow(value - mean(), 2);
    static const double t = students_t_quantile(kCount - 1, 0.975);
    const double half_width = t * std::sqrt(squares / (kCount - 1) / kCount);
    return Bounds{std::max(0.0, estimate - half_width), estimate + half_width};
  }
  /// From the first third of the batches to the last.
  double drift() const {
    return mean_of(std::span(values_).last(kThird)) - mean_of(std::span(values_).first(kThird));
  }

  bool has_settled(double tolerance) const {
    // Neighbours differ by noise alone, whatever the drift.
    double steps = 0;
    for (int n = 1; n < kCount; ++n) steps += std::pow(values_[n] - values_[n - 1], 2);
    const double drift_noise = std::sqrt(steps / (kCount - 1) / kThird);
    const std::optional<Bounds> bounds = bounds_around(mean());
    return bounds && bounds->high - mean() <= tolerance * mean() &&
           std::abs(drift()) <= std::max(tolerance / 2 * mean(), 3 * drift_noise);
  }

 private:
  static constexpr int kCount = TrafficMeter::kBatches;
  static constexpr int kThird = kCount / 3;

  static double mean_of(std::span<const double> values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  }

  std::array<double, kCount> values_{};
};

double mean_latency_ns(const TrafficMeter::Batch& batch) {
  return batch.timed == 0 ? std::nan("") : batch.latency_ps / static_cast<double>(batch.timed) / kNanosecond;
}

/// A source that ends this far behind, or a latency that has risen so much, means a growing queue and no
/// passing one.
bool is_overrun(Time lag, const TrafficMeter::Batches& batches, Time duration) {
  const Time slack = std::max(duration / 50, 500 * kNanosecond);
  return lag > slack || BatchMeans(batches, mean_latency_ns).drift() > in_units(slack, kNanosecond);
}

void add_notes(const SteadyState& state, Result& result) {
  if (state.is_saturated) {
    result.notes.emplace_back(
        "the fabric is saturated: it accepts less than is offered, so latency grows with the length of the "
        "run");
  }
  if (!state.is_settled)
    result.notes.push_back(
        fmt::format("{} is too short for the figures to have settled; give a longer --duration",
                    readable_time(state.duration)));
}

}  // namespace

TrafficMeter::TrafficMeter(const SyntheticTraffic& traffic)
    : traffic_(traffic),
      length_(traffic.duration - warm_up()),
      batches_per_ps_(kBatches / static_cast<double>(length_)),
      labels_(1) {
  for (const TrafficFlow& flow : traffic.flows) {
    flows_.push_back({.first_label = static_cast<std::uint16_t>(labels_.size())});
    for (const TrafficFlow::Size& size : flow.sizes) labels_.push_back({flows_.size() - 1, size.bytes});
  }
}

void TrafficMeter::add_to_flow(std::uint16_t label, Time offered, Time delivered) {
  const auto [number, bytes] = labels_[label];
  Flow& flow = flows_[number];
  flow.bytes += bytes;
  flow.first_delivery = std::min(flow.first_delivery, delivered);
  flow.last_delivery = std::max(flow.last_delivery, delivered);
  count_delivery(flow.batches, delivered, bytes);
  // A flow with times of its own has no steady state to wait for.
  if (count_latency(flow.batches, offered, delivered) || traffic_.flows[number].is_timed())
    flow.latencies.add(delivered - offered);
}

FlowRecord TrafficMeter::record_of(std::size_t number, Time lag) const {
  const TrafficFlow& offer = traffic_.flows[number];
  const Flow& flow = flows_[number];
  const Time length = std::min(offer.end, traffic_.duration) - offer.start;
  FlowRecord record{.source = offer.source,
                    .target = offer.target,
                    .load = offer.load,
                    .packets = flow.latencies.count(),
                    .is_saturated = is_overrun(lag, flow.batches, length),
                    .latency = flow.latencies.summary()};
  for (const double share : kFlowQuantiles) {
    if ((1 - share) * static_cast<double>(record.packets) >= 1)
      record.quantiles_ns.push_back(flow.latencies.quantile_ns(share));
  }
  if (offer.is_timed()) {
    const Time span = std::max(length, flow.last_delivery - flow.first_delivery);
    record.gbytes_per_s = flow.bytes == 0 ? 0 : static_cast<double>(flow.bytes) / in_units(span, kNanosecond);
    return record;
  }
  const BatchMeans rate(flow.batches, [&](const Batch& batch) {
    return static_cast<double>(batch.amount) * batches_per_ps_ * kNanosecond;
  });
  record.gbytes_per_s = rate.mean();
  record.gbytes_per_s_bounds = rate.bounds_around(rate.mean());
  if (record.latency && !record.is_saturated)
    record.mean_latency_ns = BatchMeans(flow.batches, mean_latency_ns).bounds_around(record.latency->mean_ns);
  return record;
}

void TrafficMeter::report(const Parameters& parameters, double capacity_flits_per_ps,
                          std::span<const Time> lags, bool is_stationary, Result& result) const {
  for (std::size_t flow = 0; flow < flows_.size(); ++flow)
    result.flows.push_back(record_of(flow, lags[flow]));
  const auto load_of = [&](const Batch& batch, double length_ps) {
    return capacity_flits_per_ps == 0
               ? 0
               : flits_of_load(parameters, batch.packets, batch.amount) / (capacity_flits_per_ps * length_ps);
  };
  const Batch sum =
      std::accumulate(all_.begin(), all_.end(), Batch{}, [](const Batch& so_far, const Batch& batch) {
        return Batch{so_far.packets + batch.packets, so_far.amount + batch.amount};
      });
  TrafficRecord& traffic = result.traffic;
  traffic.accepted_load = load_of(sum, static_cast<double>(length_));
  if (!is_stationary || result.failure) return;

  const BatchMeans load(all_, [&](const Batch& batch) { return load_of(batch, 1 / batches_per_ps_); });
  const BatchMeans latency(all_, mean_latency_ns);
  SteadyState state{.duration = traffic_.duration,
                    .warm_up = warm_up(),
                    .is_saturated = is_overrun(std::ranges::max(lags), all_, traffic_.duration),
                    .accepted_load = load.bounds_around(traffic.accepted_load)};
  if (traffic.latency && !state.is_saturated)
    state.mean_latency_ns = latency.bounds_around(traffic.latency->mean_ns);
  state.is_settled = sum.packets > 0 && load.has_settled(kLoadTolerance) &&
                     (state.is_saturated || latency.has_settled(kLatencyTolerance));
  add_notes(state, result);
  traffic.steady_state = state;
}

}  // namespace nvlsim
