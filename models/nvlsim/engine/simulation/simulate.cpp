#include "nvlsim/engine/simulation/simulate.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/result/packed.h"
#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/engine/flow/limits.h"
#include "nvlsim/engine/simulation/child_process.h"
#include "nvlsim/engine/simulation/policies.h"
#include "nvlsim/engine/simulation/run_features.h"
#include "nvlsim/engine/simulation/simulation.h"
#include "nvlsim/hardware/rtl/rtl_limits.h"

namespace nvlsim {
namespace {

void run_kernel(Simulation& simulation) {
  try {
    sc_core::sc_start();
  } catch (const sc_core::sc_report& report) {
    simulation.close_probes();
    if (std::string_view(report.get_msg_type()) == kBadInputReport) throw InputError("{}", report.get_msg());
    throw;
  }
}

/// A sound fabric fails only for a timer that is shorter than what it waits for.
void refuse_if_doomed(const Scenario& scenario, const FabricManager& manager) {
  if (!scenario.faults.empty() || scenario.parameters().link.ber > 0 ||
      std::holds_alternative<Soak>(scenario.work))
    return;
  const std::optional<FabricManager::Expiry> expiry = manager.fatal_expiry();
  if (!expiry) return;
  std::vector<std::string> settings;
  for (const std::string_view key : expiry->keys)
    settings.push_back(fmt::format("{} is {}", key, to_text(scenario.system.parameters.record(key).value)));
  throw InputError("{}; expected more, as {} although nothing is faulty", join(settings, " and "),
                   expiry->consequence);
}

Result run(Simulation& simulation, const Scenario& scenario, const ProgressCallback& on_progress) {
  if (on_progress)
    simulation.fabric().timebase().heartbeat = [&](Time now) { on_progress(simulation.progress(now)); };
  run_kernel(simulation);
  Result result = simulation.finish();
  refuse_if_doomed(scenario, simulation.fabric().manager());
  return result;
}

}  // namespace

void check_runnable(const Scenario& scenario) {
  check_policy_names(scenario.parameters());
  check_rtl(scenario);
  check(scenario);
  if (const std::string obstacle = scenario.fidelity == Fidelity::Flow ? flow_obstacle(scenario) : "";
      !obstacle.empty())
    throw InputError("the flow level cannot run this: {}; use --fidelity packet", obstacle);
}

std::vector<std::string> notes_before_running(const Scenario& scenario) {
  return notes_on_unread_settings(scenario.system, features_of_run(scenario, nullptr));
}

Result simulate(const Scenario& scenario, const ProgressCallback& on_progress) {
  check_runnable(scenario);
  ProbeFiles files(scenario.probes);
  // Taking a large fabric's modules apart takes the kernel longer than simulating them, so the child never
  // does.
  std::optional<Simulation> simulation;
  const std::string packed =
      run_in_child([&] { return pack(run(simulation.emplace(scenario, files), scenario, on_progress)); });
  files.commit();
  return unpack(packed);
}

}  // namespace nvlsim
