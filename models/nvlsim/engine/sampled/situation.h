// A situation is a set of streams that share bundles, with the state of those bundles' links.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "nvlsim/engine/sampled/stream.h"

namespace nvlsim {

struct Situation {
  std::uint64_t key;
  /// By max-min fairness and the formula for goodput. They stand in until it has been measured, scaled as
  /// each stream's precedent was.
  std::vector<StreamService> estimates;
  /// Their fair shares. One that counts as stalled may keep a trickle, by which a link knows that it is
  /// wanted.
  std::vector<double> shares_bytes_per_ps;
  /// Streams fill a link together, so it matters which of them came first.
  bool has_queues;
  bool is_noisy;  // errors cost some link a share of its rate that matters
  /// Streams borrow rates only from situations of the same kind: with or without queues, noise, stalled
  /// streams and shared connections.
  std::uint64_t kind;
  bool is_whole = false;  // it holds for these very sizes, from their start to their ends
  Sample* sample = nullptr;
  double time_spent_ps = 0;
  Time not_before = 0;  // of another attempt to measure it
};

/// The streams of one situation as it now stands, in the order of their keys.
struct Company {
  /// It began long before the last change in its company.
  bool is_established(const Stream& stream) const;

  std::vector<Stream*> streams;
  std::vector<BundleId> bundles;
  Time changed_at = 0;
  std::shared_ptr<Situation> situation;
};

/// Knows situations again, and decides which are worth measuring.
class Situations {
 public:
  Situations(const Scenario& scenario, Network& network, const SampleBook& samples);

  /// The job has an uneven all-to-all with a crowd of transfers.
  bool has_uneven_crowds() const { return has_uneven_crowds_; }
  /// Sorts the company's streams, and sets its situation.
  void recognise(Company& company);
  /// When it should be measured if it lasts. `moved_packets` are all that the job has moved so far.
  Time measuring_due(const Company& company, double moved_packets, Time now) const;
  MeasurementRequest request_for(const Company& company, Time now);
  /// At the rates that the streams now have.
  static std::vector<Claim> claims_of(const Company& company);

 private:
  std::shared_ptr<Situation> find(std::uint64_t key, const Company& company);
  static bool can_run_whole(const Company& company);
  Situation estimate(std::uint64_t key, const Company& company);
  Time time_for_errors(PortId port) const;
  double work_per_ps(PortId port) const;

  Network& network_;
  const SampleBook& samples_;
  bool has_default_hardware_;
  bool has_uneven_crowds_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Situation>> known_;
  std::size_t unmeasured_streams_ = 0;
};

}  // namespace nvlsim
