#include "nvlsim/engine/simulation/sampling_lab.h"

#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/core/raw_bytes.h"
#include "nvlsim/engine/sampled/measuring_run.h"
#include "nvlsim/engine/simulation/child_process.h"

namespace nvlsim {

SamplingLab::SamplingLab(const Scenario& scenario, Fabric& fabric, FlowDevice& device,
                         SampledTransport& transport)
    : scenario_(scenario),
      fabric_(fabric),
      device_(device),
      transport_(transport),
      player_(fabric, scenario.parameters()) {
  // The job may have ended while the kernel was paused.
  sc_core::sc_report_handler::set_actions(sc_core::SC_ID_NO_SC_START_ACTIVITY_, sc_core::SC_DO_NOTHING);
}

bool SamplingLab::measure() {
  if (!transport_.awaits_measurement()) return false;
  transport_.take(answer(transport_.requests()));
  device_.resume();
  if (const auto& heartbeat = fabric_.timebase().heartbeat) heartbeat(kernel_time());
  return true;
}

std::vector<Measurement> SamplingLab::answer(std::span<const MeasurementRequest> requests) {
  std::vector<Measurement> measurements;
  if (replayed_) {
    for (const MeasurementRequest& request : requests)
      measurements.push_back((*replayed_)[{request.time, request.situation}]);
    return measurements;
  }
  fabric_.timebase().end_threads();
  const std::vector<std::string> packed =
      run_in_children(requests.size(), fabric_.timebase().most_threads(),
                      [&](std::size_t n) { return measure_in_copy(requests[n]); });
  for (std::size_t n = 0; n < requests.size(); ++n) {
    append_raw(journal_, requests[n].time);
    append_raw(journal_, requests[n].situation);
    journal_ += packed[n];
    std::string_view bytes = packed[n];
    measurements.push_back(unpack_measurement(bytes));
  }
  return measurements;
}

std::string SamplingLab::measure_in_copy(const MeasurementRequest& request) {
  device_.retire();
  Timebase& timebase = fabric_.timebase();
  timebase.heartbeat = {};
  timebase.use_threads(std::min(timebase.most_threads(), thread_budget()));
  return pack(with_kernel_errors([&] { return MeasuringRun(request, scenario_, fabric_, player_).run(); }));
}

void SamplingLab::replay(std::string_view journal) {
  replayed_.emplace();
  while (!journal.empty()) {
    std::pair<Time, std::uint64_t> key;
    take_raw(journal, key.first);
    take_raw(journal, key.second);
    (*replayed_)[key] = unpack_measurement(journal);
  }
}

void SamplingLab::send_packets_from(Time time) {
  const Time lookahead = scenario_.parameters().gpu.latency;
  const auto play = [this, lookahead](const Track& track, std::int64_t bytes, Time now) {
    player_.play(player_.streams(), *track.graph, track.transfer(), {bytes, track.transfer().chunk_bytes},
                 now + lookahead);
  };
  device_.post(time, 0, [this, play](Time now) { transport_.mirror_pieces(play, now); });
}

}  // namespace nvlsim
