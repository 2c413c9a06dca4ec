// The fabric as the levels without frames see it: where a transfer's bytes go, how long they take, and what
// they leave in the counters.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "nvlsim/engine/flow/fair_share.h"
#include "nvlsim/engine/flow/ledger.h"
#include "nvlsim/engine/flow/links.h"
#include "nvlsim/engine/flow/timing.h"

namespace nvlsim {

class Network {
 public:
  Network(const Scenario& scenario, const FaultSchedule& schedule, RealPorts& ports);

  void on_links_changed();
  /// Adaptive spraying has yet to follow that change. Settle the ledger before steer(), and lay anew after.
  bool needs_steering() const { return needs_steering_; }
  void steer();
  /// Throws Unreachable.
  void lay(Pipeline& pipeline, const TransferGraph& graph);

  /// Without queues, and without a rate.
  Service delays_of(const Hop& hop);
  /// What the requests that may be open at once can carry in their round trip.
  double window_bytes_per_ps(const Hop& hop, const TransferGraph& graph, const Service& delays);
  bool has_impaired_link(StageId stage) { return state_of(stage).is_impaired; }
  double least_capacity(StageId stage) const;
  double least_capacity(const Hop& hop) const;
  /// Sets the claims' rates, max-min fairly.
  void share(std::span<Claim> claims);

  /// Puts the claims' rates on the links, as replays and heat follow them. `replays_of` may know better than
  /// the formula. Returns the ports to clear later.
  using MeasuredReplays = std::function<std::optional<Links::Replays>(PortId port, double bytes_per_ps)>;
  std::vector<PortId> load_links(std::span<const Claim> claims, Time now,
                                 const MeasuredReplays& replays_of = {});

  const Topology& topology;
  const Parameters& parameters;
  Links links;
  Paths paths;
  FairShare fair_share;
  Ledger ledger;

 private:
  struct StageState {
    double delay_ps;
    bool is_impaired;
  };

  double capacity(Resource resource) const;
  const StageState& state_of(StageId stage) {
    return stage < stage_states_.size() && stage_states_[stage] ? *stage_states_[stage] : find_state(stage);
  }
  const StageState& find_state(StageId stage);
  double delay_ps(StageId stage) { return state_of(stage).delay_ps; }
  double collapsing_ps(const Hop& hop) const;

  std::vector<std::optional<StageState>> stage_states_;  // none until it is needed
  bool adapts_;                                          // to faulty links
  bool needs_steering_ = false;
};

/// An uneven all-to-all has thousands of transfers, each with a rate and an end of its own. In such a crowd,
/// rates this close count as equal.
constexpr std::size_t kCrowd = 256;
constexpr double kCrowdTolerance = 1.0 / 64;

}  // namespace nvlsim
