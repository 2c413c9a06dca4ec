#include "nvlsim/engine/flow/flawless_fabric.h"

#include "nvlsim/engine/flow/flow_transport.h"
#include "nvlsim/engine/flow/limits.h"
#include "nvlsim/hardware/traffic/workload_replay.h"

namespace nvlsim {
namespace {

class FlawlessFabric final : private RealPorts, private JobControl, private ErrorListener {
 public:
  Result run(const Scenario& scenario, const Routes& routes) {
    const FaultSchedule no_faults(scenario.faults, scenario.system.topology, scenario.parameters(),
                                  scenario.seed);
    FlowTransport transport({scenario, no_faults, *this, *this, *this});
    const std::vector<Port>& ports = scenario.system.topology.ports;
    for (std::size_t port = 0; port < ports.size(); ++port) {
      if (ports[port].kind != LinkKind::Pcie)
        transport.set_format(static_cast<PortId>(port), full_format(scenario.link(static_cast<PortId>(port))),
                             0);
    }
    transport.use_routes(routes, 0);
    WorkloadReplay replay(scenario, routes, transport, *this);
    replay.start(0);
    for (Time now = transport.next_due(); now != kNever; now = transport.next_due()) transport.step(now);
    replay.report(result_.sim_time, result_);
    return std::move(result_);
  }

 private:
  void start_recovery(PortId /*port*/, bool /*fruitless*/, Time /*now*/) override {}
  Count failures(PortId /*port*/, Time /*now*/) override { return 0; }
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

  Result result_;
};

}  // namespace

bool is_flawless_flow(const Scenario& scenario) {
  return scenario.fidelity == Fidelity::Flow && !scenario.has_noisy_links() &&
         flow_obstacle(scenario).empty();
}

Result run_flawless(const Scenario& scenario, const Routes& routes) {
  return FlawlessFabric().run(scenario, routes);
}

}  // namespace nvlsim
