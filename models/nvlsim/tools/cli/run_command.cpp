#include <filesystem>
#include <memory>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/placement.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/engine/flow/size_inference.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/simulation_options.h"
#include "nvlsim/tools/cli/trace_options.h"

namespace nvlsim {
namespace {

struct RunOptions {
  SimulationOptions simulation;
  TraceOptions trace;
  std::string duration;
};

/// "a.csv@0-7", unless a file has that very name.
bool is_placed(const std::string& argument) {
  std::error_code absent;
  return contains(argument, "@") && !std::filesystem::exists(argument, absent);
}

Workload load_jobs(const TraceRequest& all) {
  Workload workload;
  for (const std::string& argument : all.paths) {
    with_context(printable(argument), [&] {
      if (!is_placed(argument))
        throw InputError("has no GPUs, as the other jobs have; expected TRACE@GPUS, such as a.csv@0-7");
      const std::size_t at = argument.rfind('@');
      PlacedJob place{printable(argument.substr(0, at)), parse_ranks(argument.substr(at + 1))};
      for (const int gpu : place.gpus) require_in_range(gpu, 0, all.system_gpus - 1, "a GPU");
      TraceRequest own = all;
      own.paths = {argument.substr(0, at)};
      own.system_gpus = static_cast<int>(place.gpus.size());
      add_job(workload, load_sized_workload(own), std::move(place));
    });
  }
  return workload;
}

ExitStatus run(const RunOptions& options) {
  TraceRequest trace = options.trace.request();
  const Time duration = options.duration.empty() ? 0 : read_duration("--for", options.duration, "720h");
  Scenario scenario = options.simulation.scenario({}, duration > 0 ? duration : kLongestTime);
  CollectiveWork& work = scenario.work.emplace<CollectiveWork>(options.simulation.work({}));
  trace.system_gpus = scenario.system.topology.gpu_count();
  work.workload = std::ranges::any_of(trace.paths, is_placed) ? load_jobs(trace) : load_sized_workload(trace);
  if (duration > 0) scenario.work = LongJob{std::move(work), duration};
  return options.simulation.run(scenario);
}

}  // namespace

void add_run_command(Command program) {
  auto options = std::make_shared<RunOptions>();
  Command command = program.subcommand("run", "Replay a trace, or several as jobs: a.csv@0-7 b.csv@8-15");
  options->trace.declare(command);
  options->trace.declare_ranks(command);
  command.option("--for", "TIME", options->duration,
                 "Repeat the trace as the step of a job, with checkpoints and restarts");
  options->simulation.declare(command);
  options->simulation.declare_collective_options(command);
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
