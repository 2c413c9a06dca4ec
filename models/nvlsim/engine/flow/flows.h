// The pipelines that are under way. Between two changes of their rates nothing has to be done, so the cost
// follows the operations and not the bytes.
#pragma once

#include <optional>
#include <vector>

#include "nvlsim/engine/flow/fair_share.h"
#include "nvlsim/engine/flow/ledger.h"
#include "nvlsim/engine/flow/links.h"
#include "nvlsim/engine/flow/timing.h"

namespace nvlsim {

/// A flow that would need longer is taken to end then.
constexpr Time kLatestEnd = 2 * kLongestTime;

struct Flow {
  const Job* job;
  Pipeline* pipeline;  // null once it has ended
  Time began;
  Time since;                      // when it was last rated
  double progress = 0;             // by then, from 0 to 1
  double entered = 0;              // into the ledger
  double duration_ps = 0;          // of all of it at its present rate; 0 while it stands still
  double fair_bytes_per_ps = 0;    // what its links would give it
  Time unanswered_since = kNever;  // while its requests take longer than gpu.request_timeout
  std::vector<Service> services;
  std::vector<Ending> endings;
  std::vector<double> backlogs_ps;  // by hop: what its receiver has yet to copy out, by `progress`
  double window_byte_ps = 0;        // the least that its open requests allow

  double progress_at(Time now) const;
  /// At the present rate.
  void advance_to(double later_progress);
  /// Makes the endings, which suppose the present rate throughout, those of the rates that it really had.
  void finish();
  double bytes_per_ps() const { return duration_ps == 0 ? 0 : pipeline->bytes / duration_ps; }
  double last_departure_ps() const;
};

class Flows {
 public:
  Flows(const Scenario& scenario, Links& links);

  /// These two throw Unreachable.
  void begin(const Job& job, Pipeline& pipeline, Time now);
  void use_routes(const Routes& routes, Time now);
  void on_links_changed(Time now);

  Time next_due() const { return std::min(rating_due_, ends_.empty() ? kNever : ends_.back().first); }
  /// Does one thing that is due. Returns the flow whose last byte leaves now, if that is the thing.
  std::optional<Flow> step(Time now);

  struct OldestRequest {
    Time since = kNever;  // if every flow gets its answers
    DeviceId from{};
    std::optional<DeviceId> target;  // none for a group
  };
  /// Of the flow that has gone without answers for longest.
  const OldestRequest& oldest_request() const { return longest_silence_; }

  /// The bytes of the job's flows that have left.
  double bytes_under_way(const Job& job, Time now) const;
  /// With everything until `now` dealt out to the ports.
  const Ledger& settled_ledger(Time now);
  /// By port. Unlike settling, this leaves the rounding of later entries as it would have been.
  std::vector<PortCounts> counts_until(Time now) const;

 private:
  double capacity(Resource resource) const;
  double delay_ps(StageId stage);
  void lay_out(const Flow& flow);
  void steer(Time now);

  void rate(Time now);
  void measure_latencies(Flow& flow);
  double window_bytes_per_ps(const Flow& flow) const;
  double collapsing_ps(const Hop& hop) const;
  static double kernel_bytes_per_ps(const Pipeline& pipeline);
  void share_out(std::vector<Claim>& claims);
  void set_duration(Flow& flow, const Claim& claim) const;
  void give_back_spare_shares(std::vector<Claim>& claims);
  void load_links(std::vector<Claim>& claims, Time now);
  void plan_ends(Time now);
  void note_silences(Time now);
  double least_capacity(const Hop& hop) const;

  const Topology& topology_;
  const Parameters& parameters_;
  Links& links_;
  Paths paths_;
  FairShare fair_share_;
  Ledger ledger_;

  std::vector<Flow> flows_;
  std::vector<std::pair<Time, std::uint32_t>> ends_;  // of the flows, the earliest last
  std::vector<double> delays_ps_;                     // by stage; 0 until it is needed
  std::vector<double> utilisations_;                  // by stage
  OldestRequest longest_silence_;
  Time rating_due_ = kNever;
  Time last_beginning_ = 0;
  bool adapts_;  // to faulty links
  bool steering_is_stale_ = false;
};

}  // namespace nvlsim
