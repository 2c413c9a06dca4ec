// The software above the links. It waits for training, starts the job, keeps the event log, and reroutes or
// aborts when a link fails. All that it hears and all that it says takes fabric.control_latency.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "nvlsim/link/device.h"
#include "nvlsim/link/link_end.h"
#include "nvlsim/scenario/scenario.h"
#include "nvlsim/traffic/driver.h"

namespace nvlsim {

class FabricManager final : public TimedDevice, public JobControl {
 public:
  FabricManager(const sc_core::sc_module_name& name, Timebase& timebase, const Scenario& scenario);

  /// In the order of DeviceId, once its ports are attached.
  void manage(TimedDevice& device);
  void watch(PortId port, ManagedEnd& end);
  /// Once every link has trained or given up, `action` is told when the job starts, which is a little later.
  void on_start(std::function<void(Time start)> action) { start_actions_.push_back(std::move(action)); }

  void finish(Time time) override { conclude(time, std::nullopt); }
  void fail(Time time, const std::string& reason) override { conclude(time, reason); }
  void report_unreachable(DeviceId from, DeviceId target, Time now);

  const Routes& healthy_routes() const { return routes_.front(); }
  Time start_time() const { return start_; }
  /// kNever while the job has not ended.
  Time end_time() const { return end_; }
  const std::optional<std::string>& failure() const { return failure_; }
  /// The links that have failed, for a message.
  std::string dead_links() const;
  /// The log up to `now`, with its times counted from `start`.
  std::vector<Event> events(Time start, Time now) const;

 private:
  class PortWatch;

  void start_of_simulation() override;
  void on_change(PortId port, const StateChange& change, LineFormat format, const LinkParameters& link,
                 Time now);
  void on_link_failure(PortId port, Time now);
  void start_job(Time now);
  void publish_routes(Time now);
  void conclude(Time time, std::optional<std::string> failure);
  void log(Time time, std::string place, std::string_view kind, std::string detail);

  const Scenario& scenario_;
  const Topology& topology_;
  Timebase& timebase_;
  Time latency_;
  std::vector<TimedDevice*> devices_;
  std::vector<std::shared_ptr<LinkMonitor>> watches_;
  std::vector<std::function<void(Time)>> start_actions_;
  std::deque<Routes> routes_;

  std::vector<bool> trained_;  // by port
  std::size_t untrained_ = 0;
  std::vector<PortId> dead_ports_;  // one end of each dead link
  bool routes_are_stale_ = false;
  Time start_ = kNever;
  Time end_ = kNever;
  std::optional<std::string> failure_;
  std::vector<Event> events_;
};

}  // namespace nvlsim
