#include <memory>

#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/simulation_options.h"
#include "nvlsim/tools/cli/trace_options.h"

namespace nvlsim {
namespace {

struct RunOptions {
  SimulationOptions simulation;
  TraceOptions trace;
};

ExitStatus run(const RunOptions& options) {
  TraceRequest trace = options.trace.request();
  Scenario scenario = options.simulation.scenario();
  CollectiveWork& work = scenario.work.emplace<CollectiveWork>(options.simulation.work({}));
  trace.system_gpus = scenario.system.topology.gpu_count();
  work.workload = load_workload(trace);
  return options.simulation.run(scenario);
}

}  // namespace

void add_run_command(Command program) {
  auto options = std::make_shared<RunOptions>();
  Command command = program.subcommand("run", "Replay a trace");
  options->trace.declare(command);
  options->trace.declare_ranks(command);
  options->simulation.declare(command);
  options->simulation.declare_collective_options(command);
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
