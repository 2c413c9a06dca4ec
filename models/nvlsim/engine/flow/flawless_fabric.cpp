#include "nvlsim/engine/flow/flawless_fabric.h"

#include "nvlsim/engine/flow/flow_transport.h"
#include "nvlsim/engine/flow/limits.h"
#include "nvlsim/hardware/traffic/workload_replay.h"

namespace nvlsim {
namespace {

class FlawlessFabric final : private RealPorts, private JobControl, private ErrorListener {
 public:
  FlawlessFabric(const Scenario& scenario, const Routes& routes, const Routes& planned)
      : no_faults_(scenario.faults, scenario.system.topology, scenario.parameters(), scenario.seed),
        transport_({scenario, no_faults_, *this, *this, *this}) {
    const std::vector<Port>& ports = scenario.system.topology.ports;
    for (std::size_t id = 0; id < ports.size(); ++id) {
      const auto port = static_cast<PortId>(id);
      if (ports[id].kind != LinkKind::Pcie) transport_.set_format(port, full_format(scenario.link(port)), 0);
    }
    transport_.use_routes(routes, 0);
    WorkloadReplay replay(scenario, transport_, *this);
    replay.start(0, planned);
    for (Time now = transport_.next_due(); now != kNever; now = transport_.next_due()) transport_.step(now);
    replay.report(result_.sim_time, result_);
  }

  Result times() && { return std::move(result_); }
  FlawlessRun counted() && {
    transport_.describe(result_);
    FluidModel::Totals totals = transport_.final_totals(result_.sim_time);
    return {std::move(result_), std::move(totals)};
  }

 private:
  void start_recovery(PortId /*port*/, bool /*fruitless*/, Time /*now*/) override {}
  PortCounts counts(PortId /*port*/, Time /*now*/) override { return {}; }
  void replace_lanes(PortId /*port*/, std::vector<LanePeriod> /*periods*/, Time /*now*/) override {}
  void carry_flows(PortId /*port*/, bool /*carries*/, Time /*now*/) override {}
  void warm(PortId /*port*/, const HeatReading& /*reading*/, Time /*now*/) override {}
  void on_unreachable(DeviceId /*from*/, DeviceId /*target*/, Time now) override {
    fail(now, "a GPU is out of reach");
  }
  void on_timeout(DeviceId /*from*/, std::optional<DeviceId> /*target*/, Time now) override {
    fail(now, "a request timed out");
  }
  void on_poison(DeviceId /*at*/, Time /*now*/) override {}
  void finish(Time time) override { result_.sim_time = time; }
  void expect_end_after(Time /*time*/) override {}
  void fail(Time /*time*/, const std::string& reason) override { result_.failure = reason; }

  FaultSchedule no_faults_;
  FlowTransport transport_;
  Result result_;
};

}  // namespace

bool is_flawless_flow(const Scenario& scenario) {
  return scenario.fidelity == Fidelity::Flow && !scenario.has_noisy_links() &&
         flow_obstacle(scenario).empty();
}

Result run_flawless(const Scenario& scenario, const Routes& routes) {
  return FlawlessFabric(scenario, routes, routes).times();
}

FlawlessRun count_flawless(const Scenario& scenario, const Routes& routes, const Routes& planned) {
  return FlawlessFabric(scenario, routes, planned).counted();
}

}  // namespace nvlsim
