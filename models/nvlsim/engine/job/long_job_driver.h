// A job of many steps. It works, writes checkpoints, fails, waits and restarts, and wakes only when one of
// these ends or the fabric changes.
#pragma once

#include <map>
#include <set>

#include "nvlsim/engine/fabric/fabric.h"
#include "nvlsim/engine/flow/flow_device.h"
#include "nvlsim/engine/job/drain_policy.h"
#include "nvlsim/engine/job/job_account.h"
#include "nvlsim/engine/job/steady_load.h"

namespace nvlsim {

/// Where the job stood at some time.
struct JobMoment {
  FabricState state;
  std::optional<Time> into_step;  // none if it was not working
};

class LongJobDriver final : public Driver {
 public:
  /// It runs in `device`, whose model is `load`.
  LongJobDriver(const Scenario& scenario, Fabric& fabric, FlowDevice& device, SteadyLoad& load,
                StepSource step_in);

  void start(Time time, const Routes& routes) override;
  double progress(Time now) const override { return in_units(now - start_, duration_); }
  void report(Time end, Result& result) const override;
  /// In a run with a zoom. `time` counts from the start.
  JobMoment moment_at(Time time) const;

 private:
  enum class Phase : std::uint8_t { Booting, Working, Checkpointing, Admitting, Waiting, Restarting, Ended };

  /// From one change of pace to the next.
  struct Stretch {
    Time from;
    double steps;
    Time step_time;
    bool is_working;
    const FabricState* state;
  };

  void on_change(Time now);
  void follow_dead_links(Time now);
  void replace(PortId link, Time now);

  void begin_work(Time now);
  void work(Time now);
  FabricState present_state(Time now) const;
  void adopt_state(Time now);
  void stand_still(const std::vector<PortId>& silent, Time now);
  void begin_checkpoint(Time now);
  void end_checkpoint(Time now);
  void fail(const Setback& failure, Time now);
  void stop(const std::string& cause, Time now);
  void ask_to_start(Time now);
  void on_answer(std::optional<Setback> obstacle, Time now);
  std::optional<Setback> own_obstacle(bool tries_step, Time now);
  void wait(const Setback& obstacle, Time now);
  void end(Time now);
  bool awaits_repair(Time now) const;

  void enter(Phase phase, Time now);
  void settle_account(Time now);
  void set_timer(Time at, void (LongJobDriver::*action)(Time));
  void note_progress(Time now);
  void note_stretch(Time now);
  void log(Time now, std::string place, std::string kind, std::string detail, std::string cause);
  std::string cause_on(std::span<const PortId> ports, Time now) const;
  Setback setback_on(std::span<const PortId> ports, std::string_view what, Time now) const;

  const Scenario& scenario_;
  const Topology& topology_;
  const JobParameters& job_;
  Time duration_;
  Fabric& fabric_;
  FabricManager& manager_;
  FlowDevice& device_;
  SteadyLoad& load_;
  StepSource step_in_;
  DrainPolicy drain_;
  const StepProfile& healthy_;
  JobAccount account_;

  Time start_ = 0;
  Phase phase_ = Phase::Booting;
  std::uint64_t timer_ = 0;  // the one that counts
  bool is_asking_ = false;
  bool has_missed_change_ = false;  // while it asked
  Setback setback_;                 // that it restarts from or waits for

  FabricState state_;
  const StepProfile* step_;
  Time step_time_ = kNever;
  std::string slowed_by_;
  Time stuck_since_ = kNever;
  Time returns_until_ = 0;             // links are coming back
  std::map<PortId, Time> dead_since_;  // by link

  LongJobRecord record_;
  std::map<const StepProfile*, std::size_t> recorded_states_;
  std::vector<Event> events_;
  std::optional<std::string> failure_;
  std::set<FabricState> zoomed_states_;
  std::vector<Stretch> stretches_;  // for a zoom
};

}  // namespace nvlsim
