// From the times at which a stream's pieces arrived to its rate and its delays.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "nvlsim/base/core/ring.h"
#include "nvlsim/engine/sampled/measurement.h"

namespace nvlsim {

/// Times count from the stream's start. Piece n has arrived once all before it have, at every receiver.
class ArrivalCurve {
 public:
  explicit ArrivalCurve(const MeasurementRequest::Stream& stream);

  void add_arrival(DeviceId at, Time time);
  void add_answer(Time time) { answers_.push_back(time); }
  std::size_t pieces_by(Time until) const;

  /// The least-squares slope between two times, and no faster than the kernel; none for too few pieces, or
  /// for a rate that cannot last.
  std::optional<double> byte_ps(Time from, Time until) const;
  struct Run {
    Time from;  // since when its company has been the same
    Time until;
    bool is_noisy;      // so that every part of it is as good as another
    bool found_queues;  // that others had filled
  };
  Measurement::Stream summary(const Run& run) const;
  /// Of a stream that has run to its end, at a rate with which it ends when it did.
  Measurement::Stream summary_of_whole() const;

 private:
  double mean_lag_ps(std::span<const Time> times, std::size_t first, std::size_t end, double byte_ps,
                     Time until) const;

  StreamService estimate_;
  double piece_bytes_;
  double repeat_bytes_;
  double send_ps_;
  std::size_t receivers_;
  std::map<DeviceId, std::size_t> pieces_at_;
  Ring<std::pair<std::size_t, Time>> partly_arrived_;  // at how many receivers, and when at the last
  std::vector<Time> arrivals_;
  std::vector<Time> answers_;
};

}  // namespace nvlsim
