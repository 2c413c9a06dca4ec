#include "nvlsim/flow/timing.h"

#include <algorithm>

namespace nvlsim {
namespace {

double first_chunk_bytes(const Transfer& transfer) {
  return static_cast<double>(std::min(transfer.bytes, transfer.chunk_bytes));
}

double first_chunk_ps(const Strand& strand, const Service& service) {
  return first_chunk_bytes(*strand.transfer) * service.byte_ps / strand.sharers;
}

/// The longest path to a strand's last chunk.
struct Path {
  double length_ps = 0;
  double slowest_byte_ps = 0;
  int lags = 0;  // the repeats that its hops have used up
};

Path extend(const Path& before, double latency_ps, int lag, const Strand& strand, const Service& service) {
  const Transfer& transfer = *strand.transfer;
  const auto last_bytes =
      static_cast<double>(transfer.bytes - (transfer.chunks_per_repeat() - 1) * transfer.chunk_bytes);
  // A short last chunk may catch up with the full one before it.
  double hop_ps = last_bytes * service.byte_ps / strand.sharers;
  if (transfer.chunks_per_repeat() > 1)
    hop_ps += std::max(0.0, first_chunk_ps(strand, service) - last_bytes * before.slowest_byte_ps);
  // A hop that lags reaches the next repeat, which the path then need not stay for.
  const double saved_ps = static_cast<double>(lag * transfer.bytes) * before.slowest_byte_ps;
  return {before.length_ps + latency_ps + hop_ps - saved_ps,
          std::max(before.slowest_byte_ps, service.byte_ps), before.lags + lag};
}

/// Where latency sets a ring's pace, the longest path hops in every repeat, lap after lap.
void follow_laps(const Pipeline& ring, std::span<const Service> services,
                 std::vector<double>& departures_ps) {
  const std::int64_t count = std::ssize(services);
  const Transfer& transfer = *ring.strands[0].transfer;
  std::vector<double> lap_ps{0};
  std::vector<std::int64_t> lagging;
  double staying_ps = 0;
  for (std::int64_t n = 0; n < count; ++n) {
    const double chunk_ps = first_chunk_ps(ring.strands[n], services[n]);
    lap_ps.push_back(lap_ps.back() + chunk_ps + services[n].latency_ps);
    lagging.insert(lagging.end(), ring.strands[n].after[0].lag, n);
    staying_ps = std::max(staying_ps, static_cast<double>(transfer.bytes) * services[n].byte_ps - chunk_ps);
  }
  const std::int64_t lags_per_lap = std::ssize(lagging);
  for (std::int64_t n = 0, lags = 0; n < count; ++n) {
    lags += ring.strands[n].after[0].lag;
    // The path begins at the strand whose lag is one more than the repeats allow.
    const std::int64_t laps = (transfer.repeats - lags + lags_per_lap - 1) / lags_per_lap;
    const std::int64_t first = lagging[lags - transfer.repeats + laps * lags_per_lap];
    const double hops_ps = static_cast<double>(laps) * lap_ps.back() + lap_ps[n + 1] - lap_ps[first];
    departures_ps[n] = std::max(departures_ps[n], hops_ps - services[n].latency_ps + staying_ps);
  }
}

}  // namespace

std::vector<double> last_departures_ps(const Pipeline& pipeline, std::span<const Service> services) {
  const std::size_t count = pipeline.strands.size();
  std::vector<Path> paths(count);
  std::vector<double> first_arrivals_ps(count);
  for (std::size_t n = 0; n < count; ++n) {
    const Transfer& transfer = *pipeline.strands[n].transfer;
    const auto [byte_ps, latency_ps, answer_ps] = services[n];
    double start_ps = 0;
    for (const Dependency& dependency : pipeline.strands[n].after) {
      if (dependency.lag == 0) start_ps = std::max(start_ps, first_arrivals_ps[dependency.transfer]);
    }
    first_arrivals_ps[n] = start_ps + first_chunk_ps(pipeline.strands[n], services[n]) + latency_ps;
    paths[n] = {start_ps + static_cast<double>(transfer.bytes * transfer.repeats) * byte_ps, byte_ps};
  }
  // In a ring, the second lap carries the slowest strand's delay past the point where the ring was opened.
  for (std::size_t step = 0; step < (pipeline.is_ring ? 2 : 1) * count; ++step) {
    const std::size_t n = step % count;
    const Transfer& transfer = *pipeline.strands[n].transfer;
    for (const auto [before, lag] : pipeline.strands[n].after) {
      const Path path =
          extend(paths[before], services[before].latency_ps, lag, pipeline.strands[n], services[n]);
      if (path.lags < transfer.repeats && path.length_ps > paths[n].length_ps) paths[n] = path;
    }
  }
  std::vector<double> departures_ps(count);
  std::ranges::transform(paths, departures_ps.begin(), &Path::length_ps);
  if (pipeline.is_ring) follow_laps(pipeline, services, departures_ps);
  return departures_ps;
}

}  // namespace nvlsim
