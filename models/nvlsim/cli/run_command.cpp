#include <memory>

#include "nvlsim/cli/commands.h"
#include "nvlsim/cli/simulation_options.h"
#include "nvlsim/core/units.h"
#include "nvlsim/trace/load.h"

namespace nvlsim {
namespace {

struct RunOptions {
  SimulationOptions simulation;
  TraceRequest trace;
  std::string gpus;
  std::string size;
};

ExitStatus run(RunOptions& options) {
  Scenario scenario = options.simulation.scenario();
  CollectiveWork& work = scenario.work.emplace<CollectiveWork>(options.simulation.work({}));
  TraceRequest& trace = options.trace;
  trace.system_gpus = scenario.system.topology.gpu_count();
  if (!options.gpus.empty())
    trace.gpus = static_cast<int>(read_option("--gpus", options.gpus, parse_integer, 2, 1 << 20));
  if (!options.size.empty()) trace.size = read_option("--size", options.size, parse_size, 1, kLargestSize);
  work.workload = load_workload(trace);
  return options.simulation.run(scenario);
}

}  // namespace

void add_run_command(Command program) {
  auto options = std::make_shared<RunOptions>();
  Command command = program.subcommand("run", "Replay a trace");
  command.arguments("TRACE", options->trace.paths, "Files, or a folder with one for each rank");
  command.option("--gpus", "N", options->gpus, "The job's ranks, where the trace does not say");
  command.option("--ranks", "0-7", options->trace.ranks, "One NVLink domain out of a larger job");
  command.option("--groups", "FILE", options->trace.groups_file,
                 "Chakra's group file, if it is not beside the trace");
  command.option("--size", "BYTES", options->size, "The whole buffer of an MSCCL algorithm");
  options->simulation.declare(command);
  options->simulation.declare_collective_options(command);
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
