// Gives the sampled level its measurements, and shows a stretch of it as packets.
#pragma once

#include <map>
#include <string>

#include "nvlsim/engine/flow/flow_device.h"
#include "nvlsim/engine/sampled/sampled_transport.h"
#include "nvlsim/engine/sampled/stream_player.h"

namespace nvlsim {

class SamplingLab {
 public:
  /// Before the simulation starts.
  SamplingLab(const Scenario& scenario, Fabric& fabric, FlowDevice& device, SampledTransport& transport);

  /// With the kernel paused: answers the transport's requests, if it has any.
  bool measure();

  /// The measurements so far. Another run of the same scenario can replay() them, and then makes none.
  const std::string& journal() const { return journal_; }
  void replay(std::string_view journal);

  /// From then on the fabric carries as packets what the transport moves.
  void send_packets_from(Time time);

 private:
  std::vector<Measurement> answer(std::span<const MeasurementRequest> requests);
  /// Only for a forked copy, whose fabric it uses up.
  std::string measure_in_copy(const MeasurementRequest& request);

  const Scenario& scenario_;
  Fabric& fabric_;
  FlowDevice& device_;
  SampledTransport& transport_;
  StreamPlayer player_;
  std::string journal_;
  std::optional<std::map<std::pair<Time, std::uint64_t>, Measurement>> replayed_;  // by time and situation
};

}  // namespace nvlsim
