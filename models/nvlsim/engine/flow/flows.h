// The pipelines that are under way. Between two changes of their rates nothing has to be done, so the cost
// follows the operations and not the bytes.
#pragma once

#include <map>
#include <vector>

#include "nvlsim/engine/flow/flow.h"
#include "nvlsim/engine/flow/flow_range.h"
#include "nvlsim/engine/flow/fluid_transport.h"

namespace nvlsim {

class Flows final : public Mover {
 public:
  struct Ended {
    const Job* job;
    const Pipeline* pipeline;
    Time began;
    const HopTimes& times;
  };
  /// Is given each flow as its last byte leaves.
  using EndListener = std::function<void(const Ended& flow, Time now)>;

  Flows(Network& network, EndListener on_end) : network_(network), on_end_(std::move(on_end)) {}

  /// `pipelines` are those of the whole job. Throws Unreachable.
  void begin(const Job& job, Pipeline& pipeline, std::size_t pipelines, Time could_have_begun, Time now);
  /// The bytes of the job's flows that have left.
  double bytes_under_way(const Job& job, Time now) const;
  Departures departures() const { return departures_; }

  void on_links_changed(Time now) override;
  Time next_due() const override {
    return std::min(rating_due_, ends_.empty() ? kNever : ends_.back().first);
  }
  void step(Time now) override;
  const Silence& longest_silence() const override { return longest_silence_; }
  void enter_progress(Time now) override;
  void enter_progress(Ledger& copy, Time now) const override;
  void count_stalls(Time now, std::vector<PortCounts>& counts) const override {
    network_.links.count_stalls(now, counts);
  }

 private:
  /// The flows of one job that are in a crowd, as they were last rated.
  struct Crowd {
    double durations_ps = 0;
    double flows = 0;
  };

  void end(Flow& flow, Time now);
  void rate(Time now);
  bool catch_up(Time now);
  void learn_links(Flow& flow);
  double bytes_per_ps(std::size_t flow) const;
  void share_out();
  double byte_ps_of(std::span<const Leg> legs, const Flow& flow, const Claim& claim) const;
  void set_duration(std::size_t number);
  void share_gpus();
  void give_back_spare_shares();
  void load_links(Time now);
  void plan_ends(Time now);
  double unused_share(const Flow& flow) const;
  bool note_silence(Flow& flow, Time now) const;
  Silence silence_of(const Flow& flow) const;
  void note_departures(const Flow& flow);

  Network& network_;
  EndListener on_end_;
  std::vector<Flow> flows_;
  std::vector<Claim> claims_;                         // by flow, in a rating
  std::vector<std::pair<Time, std::uint32_t>> ends_;  // of the flows until the next rating, the earliest last
  std::vector<double> utilisations_;                  // by stage
  std::vector<PortId> loaded_;
  std::map<std::uint32_t, Crowd> crowds_;  // by job
  HopTimes plain_times_;
  Silence longest_silence_;
  Departures departures_;
  Time rated_at_ = 0;
  std::size_t ended_ = 0;  // since then
  Time rating_due_ = kNever;
};

}  // namespace nvlsim
