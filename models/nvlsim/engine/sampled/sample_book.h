// The measurements that have been made, and how long each has stood for. Their counts and latencies are
// scaled up by that.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "nvlsim/engine/sampled/bundles.h"
#include "nvlsim/engine/sampled/measurement.h"

namespace nvlsim {

/// Adds up the time of all streams that a measured one stands for.
class UseClock {
 public:
  void enter(Time now) {
    ++users_;
    offset_ -= static_cast<std::uint64_t>(now);
  }
  void leave(Time now) {
    --users_;
    offset_ += static_cast<std::uint64_t>(now);
  }
  double time_ps(Time now) const {
    return static_cast<double>(
        std::max<Time>(0, static_cast<Time>(offset_ + users_ * static_cast<std::uint64_t>(now))));
  }

 private:
  std::uint64_t users_ = 0;
  std::uint64_t offset_ = 0;  // it wraps
};

struct Sample {
  Measurement measurement;
  std::vector<UseClock> uses;  // by stream
  /// The streams that cross each bundle.
  std::map<BundleId, std::vector<std::uint32_t>> streams_of;
  struct PortReplays {
    /// At another load.
    Links::Replays scaled_to(double other_bytes_per_ps) const;

    double bytes_per_ps;
    Links::Replays replays;
  };
  /// Of the ports that had enough to go by. Rarer ones are drawn at their own rate.
  std::map<PortId, PortReplays> replays;
};

class SampleBook {
 public:
  SampleBook(const Network& network, const Bundles& bundles) : network_(network), bundles_(bundles) {}

  /// `paths` are the bundles of each stream. Null for a measurement that says nothing.
  Sample* add(Measurement measurement, const std::vector<const std::vector<BundleId>*>& paths);

  /// What they have cost, in packets.
  double work() const { return work_; }
  bool have_replays() const { return have_replays_; }
  void count(Time now, std::vector<PortCounts>& counts) const;
  /// Sets the latency, the integrity and what was simulated.
  void describe(Time now, Result& result) const;

 private:
  void note_replays(Sample& sample);

  const Network& network_;
  const Bundles& bundles_;
  std::deque<Sample> samples_;
  Count packets_ = 0;
  double work_ = 0;
  Integrity integrity_;
  std::map<PortId, Count> escapes_;  // that did that damage
  bool have_replays_ = false;
};

}  // namespace nvlsim
