#include <algorithm>
#include <memory>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/result/burn_in.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/simulation_options.h"

namespace nvlsim {
namespace {

/// Unless --sample-every says otherwise: every hour of three days.
constexpr std::int64_t kBurnInSamples = 72;

struct BurnInOptions {
  SimulationOptions simulation;
  std::string duration = "72h";
  std::string max_raw_ber = "1e-7";
};

ExitStatus run(const BurnInOptions& options) {
  const Time duration = read_duration("--duration", options.duration, "72h");
  const double max_raw_ber = read_option("--max-raw-ber", options.max_raw_ber, parse_number, 0, 1);
  Scenario scenario = options.simulation.scenario({}, std::max(duration, kLongestTime));
  scenario.work = Soak{duration};
  outlast_dead_links(scenario.system);
  const Topology& topology = scenario.system.topology;
  if (topology.count(LinkKind::NvLink) == 0)
    throw InputError("{} has no NVLink to burn in", printable(scenario.system.name));
  if (scenario.sample_interval == 0) {
    const std::int64_t samples = std::min(kBurnInSamples, kMostPortReadings / std::ssize(topology.ports) - 2);
    scenario.sample_interval = (duration + samples - 1) / samples;
  }

  std::optional<Result> result = options.simulation.simulate(scenario);
  if (!result) return ExitStatus::Done;
  result->burn_in = judge_links(
      *result, [&](int wire) { return link_as_set(scenario.system, wire); }, max_raw_ber);
  const ExitStatus status = options.simulation.report(*result, summarize_burn_in);
  return std::ranges::all_of(result->burn_in, &LinkVerdict::passed) ? status : ExitStatus::JobFailed;
}

}  // namespace

void add_burn_in_command(Command program) {
  auto options = std::make_shared<BurnInOptions>();
  Command command =
      program.subcommand("burn-in", "Keep every NVLink full while it warms, then pass or fail each");
  command.option("--duration", "TIME", options->duration, "How long the load stays on");
  command.option("--max-raw-ber", "RATE", options->max_raw_ber,
                 "The most corrected errors per bit that pass");
  options->simulation.declare(command);
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
