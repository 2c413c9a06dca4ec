#include "nvlsim/tools/validation/predictor.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/scenario/auto_parameters.h"
#include "nvlsim/engine/flow/flawless_fabric.h"
#include "nvlsim/engine/simulation/simulate.h"

namespace nvlsim {
namespace {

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
  Result result = is_flawless_flow(scenario_) ? run_flawless(scenario_, routes_) : simulate(scenario_);
  if (result.failure)
    throw InputError("{} cannot run {}: {}", printable(system().name), experiment_->name(), *result.failure);
  return result;
}

}  // namespace nvlsim
