// The software above the links. It waits for training, starts the job, reroutes or aborts when a link fails,
// and brings links back after a repair. Each message to or from it takes fabric.control_latency.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/engine/fabric/event_log.h"
#include "nvlsim/engine/fabric/job_scope.h"
#include "nvlsim/engine/fabric/policy_log.h"
#include "nvlsim/hardware/gpu/access.h"
#include "nvlsim/hardware/kernel/device.h"
#include "nvlsim/hardware/link/managed_end.h"
#include "nvlsim/hardware/traffic/driver.h"

namespace nvlsim {

/// Why a job has stopped, or cannot start.
struct Setback {
  std::string reason;
  std::string cause;  // as an event's
};

class FabricManager final : public TimedDevice, public JobControl, public ErrorListener {
 public:
  enum class Repair : std::uint8_t { None, Some, OfLanes };

  FabricManager(const sc_core::sc_module_name& name, Timebase& timebase, const Scenario& scenario,
                EventLog& log);

  /// In the order of DeviceId.
  void manage(TimedDevice& device);
  void watch(PortId port, ManagedEnd& end);
  /// Once every link has trained or given up, `action` is told when the job starts, which is a little later.
  void on_start(std::function<void(Time start)> action) { start_actions_.push_back(std::move(action)); }

  // These post a message for the time that they are given.
  void post_gpu_loss(DeviceId gpu, Time at);
  void post_gpu_return(DeviceId gpu, Time at);
  /// `ports` outlives the run.
  void post_repair(std::span<const PortId> ports, Repair repair, Time at);
  void on_port_failure(PortId port, const std::string& reason, Time now);

  // These are messages.
  void finish(Time time) override;
  void fail(Time time, const std::string& reason) override { conclude(time, reason, {}); }
  void expect_end_after(Time time) override;
  void on_unreachable(DeviceId from, DeviceId target, Time now) override;
  void on_timeout(DeviceId from, std::optional<DeviceId> target, Time now) override;
  void on_poison(DeviceId at, Time now) override;

  // For a job that outlives its failures. It runs in `host`, and hears of them there.
  using FailureListener = std::function<void(const Setback& failure, Time now)>;
  void supervise(TimedDevice& host, FailureListener on_failure);
  /// What keeps the job from starting.
  std::optional<Setback> obstacle(Time now) const;
  /// Applies the start-up policy to the links that are dead, and answers with the obstacle.
  using Admission = std::function<void(const std::optional<Setback>& obstacle, Time now)>;
  void ask_to_start(Time now, Admission answer);
  void ask_to_drain(PortId port, Time now);
  void tell_of_replacement(PortId port, Time now);

  /// Those for which the job is planned.
  Routes starting_routes() const;
  Time start_time() const { return start_; }
  /// kNever while the job has not ended.
  Time end_time() const { return end_; }
  const std::optional<std::string>& failure() const { return failure_; }
  /// To follow the reason for a failure: the links that are down, and the faults behind it.
  std::string circumstances() const;
  /// The log up to `now`, with its times counted from `start`.
  std::vector<Event> events(Time start, Time now) const;
  std::vector<std::string> notes_on_policies() const { return policies_.notes(end_); }

  /// Timers that ran out, and what came of it.
  struct Expiry {
    std::vector<std::string_view> keys;
    std::string_view consequence;
  };
  /// Those that have killed a link or the job, if no fault is to scope.
  std::optional<Expiry> fatal_expiry() const;

 private:
  class PortWatch;

  struct KnownPort {
    ManagedEnd* end = nullptr;
    bool has_trained = false;  // or given up
    bool is_up = false;
    bool is_narrow = false;
  };

  enum class ServiceState : std::uint8_t { InService, Dead, Restarting, LeftOut };
  struct KnownLink {
    ServiceState service_state = ServiceState::InService;
    Repair repair = Repair::None;  // that has not been acted on
    int recoveries = 0;
    Time restarted_at = -1;
    std::optional<PortId> left_out_with;
  };

  /// A link goes by its lower port.
  PortId link_of(PortId port) const { return std::min(port, topology_[port].peer); }
  std::string name_links(std::span<const PortId> links) const;

  void start_of_simulation() override;
  void start_job(Time now);
  void on_change(PortId port, const StateChange& change, LineFormat format, Time now);
  void on_active(PortId port, LineFormat format, Time now);
  void on_fault(PortId port, const StateChange& change, Time now);
  void on_link_failure(PortId port, Time failed_at, Time now);
  void degrade_start(PortId port, Time now);
  void leave_out_with(PortId link, Time now);
  void on_return(PortId link, Time now);
  void forget_lost_gpu();
  void tell_of_failure(const Setback& failure, Time now);
  void on_repair(std::span<const PortId> ports, Repair repair, Time now);
  void restore_if_repaired(PortId link, Time now);
  void decide(Decision decision, PortId port, Time now);
  void set_service_state(PortId port, ServiceState service_state, Time now);
  void command(PortId port, LinkState state, Time now);
  void publish_routes(Time now);
  void on_gpu_loss(DeviceId gpu, Time now);
  bool fail_for_lost_gpu(Time time);
  void conclude(Time time, std::optional<std::string> failure, FailureScope scope);

  const Scenario& scenario_;
  const Topology& topology_;
  const FabricParameters& policy_;
  Timebase& timebase_;
  Time latency_;
  int recovery_budget_;
  std::vector<TimedDevice*> devices_;
  std::vector<std::shared_ptr<LinkMonitor>> watches_;
  std::vector<std::function<void(Time)>> start_actions_;
  Routes healthy_routes_;
  std::deque<Routes> later_routes_;

  std::vector<KnownPort> known_ports_;
  std::vector<KnownLink> known_links_;  // by port
  std::size_t untrained_ = 0;
  std::vector<PortId> dead_links_;
  std::vector<PortId> absent_links_;  // when the job was planned
  std::vector<PortId> unpublished_;   // a port of each link that has failed or returned since the last routes
  Time start_ = kNever;
  Time end_ = kNever;
  std::optional<std::string> failure_;
  FailureScope failure_scope_;
  std::optional<DeviceId> lost_gpu_;  // the first of the job's
  Time lost_at_ = kNever;
  Time finished_at_ = kNever;
  bool has_aborted_ = false;
  Time first_link_failure_ = kNever;
  Time first_timeout_ = kNever;
  std::multiset<DeviceId> dead_gpus_;  // of the job's
  TimedDevice* job_host_ = nullptr;
  FailureListener on_failure_;
  JobScope job_;
  EventLog& log_;
  PolicyLog policies_;
};

}  // namespace nvlsim
