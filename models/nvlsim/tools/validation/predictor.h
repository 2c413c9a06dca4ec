// Repeats an experiment on the model.
#pragma once

#include "nvlsim/base/topology/routes.h"
#include "nvlsim/data/result/result.h"
#include "nvlsim/tools/validation/experiments.h"

namespace nvlsim {

/// Key and value.
using Assignments = std::vector<std::pair<std::string, std::string>>;

class Predictor {
 public:
  /// `experiment` outlives the predictor. Throws InputError.
  explicit Predictor(Experiment& experiment);

  const Experiment& experiment() const { return *experiment_; }
  const Scenario& scenario() const { return scenario_; }
  const System& system() const { return scenario_.system; }

  /// Fills in the readings, with `assignments` laid over the system's parameters. Throws InputError.
  void predict(Fidelity level = Fidelity::Flow, const Assignments& assignments = {});

 private:
  Result run() const;

  Experiment* experiment_;
  Scenario scenario_;
  ParameterSet unresolved_;
  Routes routes_;
};

}  // namespace nvlsim
