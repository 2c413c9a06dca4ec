// Which reading of a result a client sees now.
#pragma once

#include <chrono>
#include <set>
#include <string_view>

#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim::nvml {

class ReplayClock {
 public:
  /// `start` is a time or empty. `pace` is empty to stand still, "step", or simulated seconds in a real one.
  /// Throws InputError.
  ReplayClock(const Host& host, std::string_view start, std::string_view pace);

  /// What a client asks: the kind of call, the GPU, the link and the counter.
  using Question = std::array<std::int64_t, 4>;
  /// A client that asks the same again has begun its next round, so a stepping clock moves on.
  void hear(const Question& question);

  std::size_t reading() const;
  /// In Unix time. Clients divide by differences of these, so they go on growing after the last reading.
  std::int64_t timestamp_us();

 private:
  double real_seconds() const;

  const Host& host_;
  bool steps_;
  double speed_ = 0;
  std::size_t first_reading_;
  std::size_t steps_taken_ = 0;
  std::set<Question> asked_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::int64_t epoch_us_;
  std::int64_t last_timestamp_us_ = 0;
};

}  // namespace nvlsim::nvml
