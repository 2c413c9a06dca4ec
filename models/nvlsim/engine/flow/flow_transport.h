// The transport of the flow level, without the kernel: who has joined, which pipelines may begin, and who is
// done.
//
//   for (Time now = transport.next_due(); now != kNever; now = transport.next_due()) transport.step(now);
#pragma once

#include <map>
#include <memory>
#include <queue>

#include "nvlsim/engine/flow/flows.h"
#include "nvlsim/hardware/gpu/access.h"
#include "nvlsim/hardware/traffic/driver.h"

namespace nvlsim {

class FlowTransport final : public Transport {
 public:
  FlowTransport(const Scenario& scenario, const FaultSchedule& schedule, RealPorts& ports,
                JobControl& control, ErrorListener& errors);
  ~FlowTransport() override;

  void serve(TransportClient& client) override { client_ = &client; }
  void join(const std::shared_ptr<Job>& job, int position, Time now) override;
  void set_alarm(DeviceId member, std::uint32_t token, Time at) override;
  void report(DeviceId /*member*/, std::function<void()> report) override { report(); }
  double progress(const Job& job) const override;

  /// In place of jobs: while this holds, every NVLink carries all that it can.
  void saturate(bool saturated, Time now);

  // News from the fabric.
  void set_workload_start(Time start) { links_.set_workload_start(start); }
  void set_format(PortId port, LineFormat format, Time now);
  void use_routes(const Routes& routes, Time now);

  Time next_due() const;
  /// Does one thing that is due at the time that next_due() gave.
  void step(Time now);

  struct Totals {
    std::vector<PortCounts> ports;
    ByteCounts delivered;
  };
  /// What has gone by until `now`, which ends the run.
  Totals final_totals(Time now);

  /// By port. The replays are drawn only for the final totals.
  struct CountSnapshot {
    std::vector<PortCounts> ports;
    std::vector<Links::Expected> expected;
  };
  /// What has gone by until `now`. Looking changes nothing.
  CountSnapshot snapshot(Time now) const;

 private:
  struct Layout;
  struct Run;

  enum class EventKind : std::uint8_t { Alarm, PipelineReady, MemberDone };
  struct ScheduledEvent {
    Time time;
    std::uint64_t serial;
    EventKind what;
    std::uint32_t subject;  // a member's device, or a job
    std::uint32_t detail;   // a token, a pipeline or a position

    bool operator>(const ScheduledEvent& other) const {
      return std::tie(time, serial) > std::tie(other.time, other.serial);
    }
  };

  void schedule(Time time, EventKind what, std::uint32_t subject, std::uint32_t detail);
  void dispatch(const ScheduledEvent& event);
  std::shared_ptr<Layout> layout_of(const std::shared_ptr<const TransferGraph>& graph);
  Time wait_for_news(const TransferGraph& graph, DeviceId member) const;
  void finish(const Flow& flow, Time now);
  void close(Run& run, int position, Time at);
  Time timeout_due() const;
  void halt_if_poisoned(Time now);
  void halt(Time now);
  void fail(Time now, const std::string& reason);
  void fail(Time now, Unreachable unreachable);

  const Topology& topology_;
  Time control_latency_;
  Time request_timeout_;
  JobControl& control_;
  ErrorListener& errors_;
  TransportClient* client_ = nullptr;
  Links links_;
  Flows flows_;

  std::map<const TransferGraph*, std::shared_ptr<Layout>> layouts_;
  std::map<std::uint32_t, std::unique_ptr<Run>> runs_;
  std::priority_queue<ScheduledEvent, std::vector<ScheduledEvent>, std::greater<>> events_;
  std::uint64_t scheduled_ = 0;
  Time now_ = 0;
  bool failed_ = false;
};

}  // namespace nvlsim
