// The streams that are sending, each at the rate of its situation. Between two changes of a company nothing
// has to be done.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "nvlsim/engine/flow/fluid_transport.h"
#include "nvlsim/engine/sampled/end_queue.h"
#include "nvlsim/engine/sampled/link_use.h"

namespace nvlsim {

class Streams final : public Mover {
 public:
  /// Is told when a stream's piece has left, and may send its next at once.
  using DepartureListener = std::function<void(Stream& stream, Time now)>;

  Streams(const FluidTransport::Context& context, Network& network, DepartureListener on_departure);

  /// The stream stays where it is until its transfer's last piece has left. Throws Unreachable.
  void send(Stream& stream, std::int64_t piece_bytes, Time now);
  void for_each_active(const std::function<void(const Stream&)>& action) const;

  /// For situations that share nothing, all at one instant. While there are any, no step may be taken.
  std::span<const MeasurementRequest> requests() const { return requests_; }
  /// In their order.
  void take(std::vector<Measurement> measurements);
  void describe(Time now, Result& result) const;

  void on_routes_changed() override { ++routes_edition_; }
  void on_links_changed(Time now) override;
  Time next_due() const override;
  void step(Time now) override;
  const Silence& longest_silence() const override { return longest_silence_; }
  void enter_progress(Time now) override;
  void enter_progress(Ledger& copy, Time now) const override;
  void count_stalls(Time now, std::vector<PortCounts>& counts) const override { samples_.count(now, counts); }

 private:
  struct Bundle {
    std::vector<Stream*> streams;
    Time changed_at = 0;
    Time quiet_until = 0;  // its company is a crowd, and is not rated again before then
    Time rating_due = kNever;
    std::uint64_t kind = 0;  // of its latest situation
    std::uint64_t visit = 0;
  };

  void lay(Track& track);
  void activate(Stream& stream, Time now);
  void deactivate(Stream& stream, Time now);
  void learn_links(Stream& stream);
  void find_precedent(Stream& stream, std::uint64_t kind);
  void rate_by(BundleId bundle, Time due);
  void depart(Stream& stream, Time now);
  void close(Stream& stream);

  void rate(BundleId first, Time now);
  void adopt(Measurement measurement, Time now);
  void gather(BundleId first);
  void account(Stream& stream, Time now);
  void serve_company(Time now, bool is_newly_measured, Time measuring_due);
  StreamService service_of(Stream& stream, std::uint32_t position);
  void set_service(Stream& stream, const StreamService& service, Time from, Time now);
  void plan_end(Stream& stream, Time now);
  static void use(Stream& stream, UseClock* clock, Time now);
  void note_silence(Stream& stream, bool is_silent, Time now);

  Network& network_;
  DepartureListener on_departure_;
  Bundles bundles_;
  SampleBook samples_;
  Situations situations_;
  LinkUse link_use_;

  std::vector<Bundle> by_bundle_;
  std::map<std::uint64_t, Stream*> open_;  // by serial
  EndQueue ends_;
  std::set<std::pair<Time, BundleId>> ratings_;
  std::set<std::tuple<Time, std::uint64_t, const Stream*>> silent_;
  std::unordered_map<std::uint64_t, Precedent> precedents_;
  std::unordered_map<std::uint64_t, int> active_streams_;  // by their tracks' ends
  Company company_;                                        // that is being rated
  std::vector<MeasurementRequest> requests_;
  std::vector<Company> awaiting_;  // by request
  Silence longest_silence_;

  std::uint64_t serials_ = 0;
  std::uint64_t visits_ = 0;
  std::uint64_t links_edition_ = 1;
  std::uint64_t routes_edition_ = 0;
  double moved_packets_ = 0;
  double moved_bytes_ = 0;
  double measured_bytes_ = 0;  // of those, in situations that were measured
};

}  // namespace nvlsim
