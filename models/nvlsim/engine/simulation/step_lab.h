// Times a long job's step in each state of the fabric that the job meets. It stays outside the job's own
// process, whose kernel is taken.
#pragma once

#include <map>

#include "nvlsim/engine/job/fabric_state.h"
#include "nvlsim/engine/simulation/child_process.h"
#include "nvlsim/engine/simulation/simulate.h"

namespace nvlsim {

/// The job's step alone, on a fabric that comes up in this state.
Scenario step_scenario(const Scenario& job, const FabricState& state);

class StepLab {
 public:
  /// Runs the healthy step. `job` and `audience` outlive it.
  StepLab(const Scenario& job, const Audience& audience);

  const Result& healthy() const { return healthy_; }
  std::string answer(std::string_view question);

  /// In the job's process.
  static StepSource source_behind(const Ask& ask);

 private:
  /// A step that has run at a higher level than flow.
  struct Precedent {
    Time flow_time;
    Time time;
    Fidelity level;
  };

  Result run_step(const FabricState& state, std::optional<Fidelity> wanted) const;
  StepProfile measure(const FabricState& state);
  StepProfile measure_by_precedent(const FabricState& state);
  StepProfile profile_of(const Result& result) const;
  bool is_planned_as_now(const FabricState& state) const;

  const Scenario& job_;
  const Audience& audience_;
  Result healthy_;
  std::map<FabricState, std::size_t> numbers_;                // in the order of their answers
  std::map<FabricState, std::vector<Precedent>> precedents_;  // by the state without its places
};

}  // namespace nvlsim
