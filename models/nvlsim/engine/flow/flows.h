// The pipelines that are under way. Between two changes of their rates nothing has to be done, so the cost
// follows the operations and not the bytes.
#pragma once

#include <optional>
#include <vector>

#include "nvlsim/engine/flow/flow_range.h"
#include "nvlsim/engine/flow/fluid_transport.h"

namespace nvlsim {

struct Flow {
  const Job* job;
  Pipeline* pipeline;  // null once it has ended
  Time began;
  Time could_have_begun;           // in part, when its first member joined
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

class Flows final : public Mover {
 public:
  /// Is given each flow as its last byte leaves.
  using EndListener = std::function<void(const Flow& flow, Time now)>;

  Flows(Network& network, EndListener on_end) : network_(network), on_end_(std::move(on_end)) {}

  /// Throws Unreachable.
  void begin(const Job& job, Pipeline& pipeline, Time could_have_begun, Time now);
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
  void rate(Time now);
  static double kernel_bytes_per_ps(const Pipeline& pipeline);
  void share_out(std::vector<Claim>& claims);
  void set_duration(Flow& flow, const Claim& claim) const;
  void share_gpus(std::vector<Claim>& claims);
  void give_back_spare_shares(std::vector<Claim>& claims);
  void load_links(std::vector<Claim>& claims, Time now);
  void plan_ends(Time now);
  void note_silences(Time now);
  void note_departures(std::span<const Claim> claims);

  Network& network_;
  EndListener on_end_;
  std::vector<Flow> flows_;
  std::vector<std::pair<Time, std::uint32_t>> ends_;  // of the flows, the earliest last
  std::vector<double> utilisations_;                  // by stage
  std::vector<PortId> loaded_;
  Silence longest_silence_;
  Departures departures_;
  Time rating_due_ = kNever;
  Time last_beginning_ = 0;
};

}  // namespace nvlsim
