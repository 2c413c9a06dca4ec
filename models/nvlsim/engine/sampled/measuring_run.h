// Runs one situation as packets until its rates have settled.
//
// It is for a fork of the simulation's process, whose real ports are just as the job has left them: trained,
// narrowed, warm, and with their faults. Whatever the packets do to them ends with that process.
#pragma once

#include <vector>

#include "nvlsim/engine/sampled/arrival_curve.h"
#include "nvlsim/engine/sampled/stream_player.h"

namespace nvlsim {

class MeasuringRun final : private PieceObserver, private LinkMonitor {
 public:
  MeasuringRun(const MeasurementRequest& request, const Scenario& scenario, Fabric& fabric,
               StreamPlayer& player);

  /// Runs the paused kernel on.
  Measurement run();

 private:
  void on_arrival(std::uint32_t job, DeviceId at, Time time) override;
  void on_answer(std::uint32_t job, Time time) override;
  void on_change(const ManagedEnd& end, const StateChange& change) override;

  // What happens at the time base's pauses, in this order:
  void check_links();
  void begin_counting();
  void check_rates();
  void conclude_whole();
  void stop_kernel();

  void pause_at(Time time, void (MeasuringRun::*next)());
  Time start_of(std::size_t stream) const;
  Count packets_by(std::size_t stream, Time until) const;
  void count_packets(std::size_t stream, Count packets);
  bool has_replayed_enough() const;
  double change_of_rates(Time until);
  std::vector<PortCounts> read_ports(Time now);
  void note_escapes();
  void conclude(Time now, bool is_final);
  void tally_ports(Time now);

  const MeasurementRequest& request_;
  const Topology& topology_;
  std::uint64_t seed_;
  Fabric& fabric_;
  StreamPlayer& player_;
  Time lookahead_;  // at least a window
  Time round_trip_ = 0;
  Time first_start_;
  Time last_start_;
  Time links_change_at_;

  void (MeasuringRun::*next_)() = nullptr;
  std::vector<ArrivalCurve> curves_;
  std::vector<std::optional<double>> last_byte_ps_;
  std::vector<PortCounts> counts_before_;
  std::vector<Transmitter::Streaks> streaks_;  // as the request's ports
  bool has_drained_ = false;
  Measurement measurement_;
};

}  // namespace nvlsim
