#include "nvlsim/engine/flow/timing.h"

#include <algorithm>

namespace nvlsim {
namespace {

/// A hop's times, with the GPUs' part and the fabric's taken together.
struct HopTiming {
  HopTiming(const Transfer& transfer, const Service& service)
      : bytes(static_cast<double>(transfer.bytes)),
        first_bytes(static_cast<double>(transfer.chunk_size(0))),
        last_bytes(static_cast<double>(transfer.chunk_size(transfer.chunks_per_repeat() - 1))),
        byte_ps(std::max(service.byte_ps, transfer.pace.send_ps)),
        // Kernel and wire work side by side, except on one piece.
        trip_ps(service.latency_ps + std::min<double>(first_bytes, transfer.pace.piece_bytes) *
                                         std::min(service.byte_ps, transfer.pace.send_ps)),
        handover_ps(trip_ps + static_cast<double>(transfer.pace.step_time)),
        pause_ps(transfer.pace.fence_time == 0
                     ? 0
                     : trip_ps + service.answer_ps + static_cast<double>(transfer.pace.fence_time)) {}

  double first_chunk_ps() const { return first_bytes * byte_ps; }
  double repeat_ps() const { return bytes * byte_ps + pause_ps; }

  double bytes, first_bytes, last_bytes;  // of a repeat, and of its first and last chunk
  double byte_ps;
  double trip_ps;      // from a chunk's departure until it has arrived
  double handover_ps;  // until its receiver acts on it
  double pause_ps;     // between two repeats
};

/// The longest path to a hop's last chunk.
struct Path {
  double length_ps = 0;
  double slowest_byte_ps = 0;
  double slowest_repeat_ps = 0;
  int lags = 0;  // the repeats that its hops have used up
};

/// From the last chunk's handover until a stage that takes `byte_ps` is through, when chunks come at
/// `arriving_byte_ps`. A short last chunk may catch up with the full one before it.
double last_hop_ps(const HopTiming& hop_timing, double byte_ps, double arriving_byte_ps) {
  const double catching_up_ps = hop_timing.first_bytes * byte_ps - hop_timing.last_bytes * arriving_byte_ps;
  return hop_timing.last_bytes * byte_ps +
         (hop_timing.first_bytes < hop_timing.bytes ? std::max(0.0, catching_up_ps) : 0);
}

Path extend(const Path& before, double handover_ps, int lag, const HopTiming& hop_timing) {
  // A hop that lags reaches the next repeat, which the path then need not stay for.
  const double saved_ps = lag * before.slowest_repeat_ps;
  return {before.length_ps + handover_ps +
              last_hop_ps(hop_timing, hop_timing.byte_ps, before.slowest_byte_ps) - saved_ps,
          std::max(before.slowest_byte_ps, hop_timing.byte_ps),
          std::max(before.slowest_repeat_ps, hop_timing.repeat_ps()), before.lags + lag};
}

/// Where latency sets a ring's pace, the longest path hops in every repeat, lap after lap.
void follow_laps(const Pipeline& ring, std::span<const HopTiming> hop_timings, std::vector<Path>& paths) {
  const std::int64_t count = std::ssize(hop_timings);
  const int repeats = ring.hops[0].transfer->repeats;
  std::vector<double> lap_ps{0};
  std::vector<std::int64_t> lagging;
  double staying_ps = 0;
  for (std::int64_t n = 0; n < count; ++n) {
    lap_ps.push_back(lap_ps.back() + hop_timings[n].first_chunk_ps() + hop_timings[n].handover_ps);
    lagging.insert(lagging.end(), ring.hops[n].after[0].lag, n);
    staying_ps =
        std::max(staying_ps, hop_timings[n].bytes * hop_timings[n].byte_ps - hop_timings[n].first_chunk_ps());
  }
  const std::int64_t lags_per_lap = std::ssize(lagging);
  for (std::int64_t n = 0, lags = 0; n < count; ++n) {
    lags += ring.hops[n].after[0].lag;
    // The path begins at the hop whose lag is one more than the repeats allow.
    const std::int64_t laps = (repeats - lags + lags_per_lap - 1) / lags_per_lap;
    const std::int64_t first = lagging[lags - repeats + laps * lags_per_lap];
    const double hops_ps = static_cast<double>(laps) * lap_ps.back() + lap_ps[n + 1] - lap_ps[first];
    paths[n].length_ps = std::max(paths[n].length_ps, hops_ps - hop_timings[n].handover_ps + staying_ps);
  }
}

/// The paths that reach a hop by its first chunk, or that stay with its copying in.
std::vector<Path> staying_paths(const Pipeline& pipeline, std::span<const HopTiming> hop_timings) {
  std::vector<Path> paths(hop_timings.size());
  std::vector<double> first_handovers_ps(hop_timings.size());
  for (std::size_t n = 0; n < hop_timings.size(); ++n) {
    const Transfer& transfer = *pipeline.hops[n].transfer;
    const HopTiming& hop_timing = hop_timings[n];
    const double copy_in_ps = transfer.pace.copy_in_ps;
    double start_ps = hop_timing.first_bytes * copy_in_ps;
    for (const Dependency& dependency : pipeline.hops[n].after) {
      if (dependency.lag == 0) start_ps = std::max(start_ps, first_handovers_ps[dependency.transfer]);
    }
    first_handovers_ps[n] = start_ps + hop_timing.first_chunk_ps() + hop_timing.handover_ps;
    const double all_bytes = hop_timing.bytes * transfer.repeats;
    paths[n] = {std::max(start_ps + transfer.repeats * hop_timing.repeat_ps() - hop_timing.pause_ps,
                         all_bytes * copy_in_ps + last_hop_ps(hop_timing, hop_timing.byte_ps, copy_in_ps)),
                std::max(hop_timing.byte_ps, copy_in_ps), hop_timing.repeat_ps()};
  }
  return paths;
}

Ending ending_of(const Transfer& transfer, const HopTiming& hop_timing, const Service& service,
                 const Path& path) {
  const double copy_ps = transfer.pace.copy_out_ps;
  const double copying_all_ps =
      hop_timing.bytes * copy_ps - (hop_timing.bytes - hop_timing.first_bytes) * path.slowest_byte_ps;
  const double copying_last_ps = last_hop_ps(hop_timing, copy_ps, path.slowest_byte_ps);
  const double receiver_ps =
      path.length_ps + hop_timing.handover_ps + std::max(copying_all_ps, copying_last_ps);
  return {path.length_ps,
          is_read(transfer.kind) ? receiver_ps : path.length_ps + hop_timing.trip_ps + service.answer_ps,
          receiver_ps, (hop_timing.bytes - hop_timing.first_bytes) * (copy_ps - path.slowest_byte_ps)};
}

}  // namespace

double first_handover_ps(const Transfer& transfer, const Service& service) {
  const HopTiming hop_timing(transfer, service);
  return hop_timing.first_chunk_ps() + hop_timing.handover_ps;
}

double last_relay_ps(const Transfer& before, const Service& its_service, const Transfer& transfer,
                     const Service& service) {
  const HopTiming earlier(before, its_service);
  const HopTiming hop_timing(transfer, service);
  return earlier.handover_ps + last_hop_ps(hop_timing, hop_timing.byte_ps, earlier.byte_ps);
}

bool is_plain(const Pipeline& pipeline) {
  const Transfer& transfer = *pipeline.hops[0].transfer;
  const Pace& pace = transfer.pace;
  return pipeline.hops.size() == 1 && transfer.repeats == 1 && transfer.bytes > 0 && pace.copy_in_ps == 0 &&
         pace.fence_time == 0 && (pace.copy_out_ps == 0 || transfer.bytes <= transfer.chunk_bytes);
}

Ending plain_ending(const Transfer& transfer, const Service& service) {
  const HopTiming hop_timing(transfer, service);
  return ending_of(transfer, hop_timing, service, {hop_timing.repeat_ps(), hop_timing.byte_ps});
}

std::vector<Ending> find_endings(const Pipeline& pipeline, std::span<const Service> services) {
  const std::size_t count = pipeline.hops.size();
  std::vector<HopTiming> hop_timings;
  hop_timings.reserve(count);
  for (std::size_t n = 0; n < count; ++n) hop_timings.emplace_back(*pipeline.hops[n].transfer, services[n]);
  std::vector<Path> paths = staying_paths(pipeline, hop_timings);
  // In a ring, the second lap carries the slowest hop's delay past the point where the ring was opened.
  for (std::size_t step = 0; step < (pipeline.is_ring ? 2 : 1) * count; ++step) {
    const std::size_t n = step % count;
    for (const auto [before, lag] : pipeline.hops[n].after) {
      const Path path = extend(paths[before], hop_timings[before].handover_ps, lag, hop_timings[n]);
      if (path.lags < pipeline.hops[n].transfer->repeats && path.length_ps > paths[n].length_ps)
        paths[n] = path;
    }
  }
  if (pipeline.is_ring) follow_laps(pipeline, hop_timings, paths);
  std::vector<Ending> endings(count);
  for (std::size_t n = 0; n < count; ++n)
    endings[n] = ending_of(*pipeline.hops[n].transfer, hop_timings[n], services[n], paths[n]);
  return endings;
}

}  // namespace nvlsim
