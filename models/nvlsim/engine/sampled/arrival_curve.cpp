#include "nvlsim/engine/sampled/arrival_curve.h"

#include <algorithm>
#include <boost/math/statistics/linear_regression.hpp>
#include <numeric>

namespace nvlsim {
namespace {

constexpr std::size_t kFewestPieces = 4;
/// A stream that falls behind its kernel by less is keeping up.
constexpr double kKeepingUp = 1.003;
/// One that falls behind by more has a backlog that never clears, so its delays say nothing.
constexpr double kFallingBehind = 1.1;
/// Empty buffers make a short repeat at most this many times faster.
constexpr double kMostGain = 16;

std::size_t count_by(const std::vector<Time>& times, Time until) {
  return std::ranges::upper_bound(times, until) - times.begin();
}

}  // namespace

ArrivalCurve::ArrivalCurve(const MeasurementRequest::Stream& stream)
    : estimate_(stream.estimate),
      piece_bytes_(static_cast<double>(timed_bytes_of(*stream.transfer))),
      repeat_bytes_(std::max(piece_bytes_, static_cast<double>(stream.transfer->bytes))),
      send_ps_(stream.transfer->pace.send_ps),
      receivers_(stream.transfer->kind == TransferKind::Multicast ? stream.graph->members.size() : 1) {}

void ArrivalCurve::add_arrival(DeviceId at, Time time) {
  const auto piece = static_cast<std::uint32_t>(pieces_at_[at]++ - arrivals_.size());
  if (piece == partly_arrived_.size()) partly_arrived_.push({});
  auto& [receivers, latest] = partly_arrived_[piece];
  latest = std::max(latest, time);
  if (++receivers < receivers_) return;
  arrivals_.push_back(latest);
  partly_arrived_.pop();
}

std::size_t ArrivalCurve::pieces_by(Time until) const { return count_by(arrivals_, until); }

std::optional<double> ArrivalCurve::byte_ps(Time from, Time until) const {
  const std::size_t first = count_by(arrivals_, from);
  const std::size_t end = count_by(arrivals_, until);
  if (end < first + kFewestPieces) return std::nullopt;
  const std::vector<double> times(&arrivals_[first], &arrivals_[end - 1] + 1);
  std::vector<double> pieces(times.size());
  std::iota(pieces.begin(), pieces.end(), 0);
  const double slope =
      boost::math::statistics::simple_ordinary_least_squares(pieces, times).second / piece_bytes_;
  // No kernel is this fast, so a backlog is clearing.
  if (slope <= 0 || slope < send_ps_ / kFallingBehind) return std::nullopt;
  return slope < send_ps_ * kKeepingUp ? send_ps_ : slope;
}

Measurement::Stream ArrivalCurve::summary(const Run& run) const {
  const auto [from, until, noisy, found_queues] = run;
  const std::size_t count = pieces_by(until);
  std::optional<double> slope = byte_ps(from + (until - from) / (noisy ? 8 : 2), until);
  if (!slope) slope = byte_ps(from, until);
  // It has been at least this slow.
  const double slowest_ps =
      (static_cast<double>(until) - estimate_.arrival_ps) / (piece_bytes_ * static_cast<double>(count + 1));
  if (!slope || estimate_.bytes_per_ps == 0) {
    StreamService service = estimate_;
    if (slowest_ps > 0) service.bytes_per_ps = std::min(service.bytes_per_ps, 1 / slowest_ps);
    return {service, service.bytes_per_ps};
  }
  if (noisy && *slope > send_ps_ * kFallingBehind && from == 0) {
    const double bytes_per_ps = 1 / std::max(send_ps_, slowest_ps * (static_cast<double>(count) + 1) /
                                                           (static_cast<double>(count) + 0.5));
    return {{bytes_per_ps, estimate_.arrival_ps, estimate_.answer_ps}, bytes_per_ps};
  }
  // The delays are those of the pieces with which a repeat ends.
  const std::size_t answerable = std::max<std::size_t>(
      1, pieces_by(until - 2 * static_cast<Time>(estimate_.answer_ps - estimate_.arrival_ps)));
  const auto end =
      noisy ? answerable : std::min(answerable, static_cast<std::size_t>(repeat_bytes_ / piece_bytes_));
  const std::size_t first = noisy ? 0 : end - 1 - (end - 1) / 4;
  const double arrival_ps = mean_lag_ps(arrivals_, first, end, *slope, until);
  const double answering_ps = std::max(0.0, mean_lag_ps(answers_, first, end, *slope, until) - arrival_ps);
  const double gain_ps = std::max(0.0, estimate_.arrival_ps - arrival_ps);
  const double cold_ps = std::max({*slope - gain_ps / repeat_bytes_, send_ps_, *slope / kMostGain});
  double delay_ps = arrival_ps + gain_ps;
  // Packets that have passed earlier ones hold a stream's pieces up only while more keep coming.
  if (!found_queues && *slope > send_ps_ && end == answerable)
    delay_ps = std::min(delay_ps, estimate_.arrival_ps + piece_bytes_ * send_ps_);
  return {{1 / *slope, delay_ps, delay_ps + answering_ps}, 1 / cold_ps};
}

Measurement::Stream ArrivalCurve::summary_of_whole() const {
  const auto arrived_ps = static_cast<double>(arrivals_.back());
  const double sending_ps = std::max({repeat_bytes_ * send_ps_, arrived_ps - estimate_.arrival_ps, 1.0});
  const double bytes_per_ps = repeat_bytes_ / sending_ps;
  return {{bytes_per_ps, std::max(0.0, arrived_ps - sending_ps),
           static_cast<double>(answers_.back()) - sending_ps},
          bytes_per_ps};
}

/// An answer that has yet to come counts as coming now.
double ArrivalCurve::mean_lag_ps(std::span<const Time> times, std::size_t first, std::size_t end,
                                 double byte_ps, Time until) const {
  double sum = 0;
  for (std::size_t n = first; n < end; ++n)
    sum += static_cast<double>(n < times.size() ? std::min(times[n], until) : until) -
           static_cast<double>(n + 1) * piece_bytes_ * byte_ps;
  return sum / static_cast<double>(end - first);
}

}  // namespace nvlsim
