#include "nvlsim/tools/validation/predictor.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/scenario/auto_parameters.h"
#include "nvlsim/engine/flow/flow_transport.h"
#include "nvlsim/engine/flow/limits.h"
#include "nvlsim/engine/simulation/simulate.h"
#include "nvlsim/hardware/traffic/workload_replay.h"

namespace nvlsim {
namespace {

/// The flow level on links that are up and make no errors. It needs neither the kernel nor a process of its
/// own, so a fit can afford thousands of runs.
class FlawlessFabric final : private RealPorts, private JobControl, private ErrorListener {
 public:
  static bool can_run(const Scenario& scenario) {
    return scenario.fidelity == Fidelity::Flow && !scenario.has_noisy_links() &&
           flow_obstacle(scenario).empty();
  }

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

/// nccl-tests gives the mean time of all ranks.
void take_prediction(std::span<const CollectiveRecord> groups, Reading& reading) {
  reading.predicted_us = 0;
  for (const CollectiveRecord& record : groups)
    reading.predicted_us += in_units(record.duration, kMicrosecond) / static_cast<double>(groups.size());
  reading.algorithm = groups.front().algorithm;
  reading.protocol = groups.front().protocol;
}

}  // namespace

Predictor::Predictor(Experiment& experiment)
    : experiment_(&experiment),
      scenario_{.system = load_system(experiment.system, experiment.settings)},
      unresolved_(scenario_.system.parameters),
      routes_(scenario_.system.topology) {
  const int available = system().topology.gpu_count();
  if (experiment.gpus > available)
    throw InputError("the measurement has {} GPUs, and {} has {}", experiment.gpus, printable(system().name),
                     available);
  scenario_.work = experiment.work(system());
}

void Predictor::predict(Fidelity level, const Assignments& assignments) {
  ParameterSet& parameters = scenario_.system.parameters = unresolved_;
  for (const auto& [key, text] : assignments) parameters.assign(key, text, Basis::Calibrated);
  resolve_parameters(scenario_.system);
  scenario_.fidelity = level;
  std::vector<Reading>& readings = experiment_->readings;
  if (experiment_->groups.empty()) {
    const Result result = run();
    for (std::size_t n = 0; n < readings.size(); ++n)
      take_prediction({&result.collectives.at(n), 1}, readings[n]);
    return;
  }
  for (Reading& reading : readings) {
    scenario_.work = experiment_->work_of_groups(reading.size_bytes);
    take_prediction(run().collectives, reading);
  }
}

Result Predictor::run() const {
  check(scenario_);
  Result result =
      FlawlessFabric::can_run(scenario_) ? FlawlessFabric().run(scenario_, routes_) : simulate(scenario_);
  if (result.failure)
    throw InputError("{} cannot run {}: {}", printable(system().name), experiment_->name(), *result.failure);
  return result;
}

}  // namespace nvlsim
