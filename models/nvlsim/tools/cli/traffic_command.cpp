#include <filesystem>
#include <memory>

#include "nvlsim/data/scenario/flow_file.h"
#include "nvlsim/hardware/traffic/patterns.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/simulation_options.h"

namespace nvlsim {
namespace {

struct TrafficOptions {
  SimulationOptions simulation;
  std::string pattern;
  std::string load;
  std::string payload;
  std::string duration;
  std::string reads;
  std::string hot_share;
};

bool names_a_file(const std::string& text) {
  std::error_code absent;
  return text.find_first_of("./") != std::string::npos ||
         (std::ranges::count(traffic_patterns().names(), text) == 0 &&
          std::filesystem::is_regular_file(text, absent));
}

void read_pattern(const TrafficOptions& options, SyntheticTraffic& traffic) {
  const auto read_share = [](std::string_view name, const std::string& text, double& share) {
    if (!text.empty()) share = read_option(name, text, parse_number, 0, 1);
  };
  traffic.pattern = traffic_patterns().find(options.pattern);
  read_share("--load", options.load, traffic.load);
  read_share("--reads", options.reads, traffic.read_share);
  read_share("--hot-share", options.hot_share, traffic.hot_share);
}

void read_flows(const TrafficOptions& options, const System& system, SyntheticTraffic& traffic) {
  if (!options.reads.empty() || !options.hot_share.empty())
    throw InputError("--reads and --hot-share are for patterns, and {} is a file of flows",
                     printable(options.pattern));
  traffic.pattern = "flows";
  read_flow_file(options.pattern, system, traffic);
  const double scale = options.load.empty() ? 1 : read_option("--load", options.load, parse_number, 1e-6, 1);
  // A flow without an end goes on for the usual time after the last start.
  const Time usual = std::exchange(traffic.duration, 0);
  for (TrafficFlow& flow : traffic.flows) {
    flow.load *= scale;
    traffic.duration = std::max(traffic.duration, flow.end == kNever ? flow.start + usual : flow.end);
  }
}

ExitStatus run(const TrafficOptions& options) {
  const Time duration = options.duration.empty() ? 0 : read_duration("--duration", options.duration, "150us");
  // It loads the plug-ins, which may bring the pattern.
  Scenario scenario = options.simulation.scenario({}, std::max(duration, kLongestTime));
  const LinkParameters& link = scenario.parameters().link;
  SyntheticTraffic& traffic = scenario.work.emplace<SyntheticTraffic>();
  traffic.payload_bytes =
      options.payload.empty()
          ? link.framing.max_payload_bytes
          : with_context("--payload", [&] { return parse_payload(options.payload, link); });
  names_a_file(options.pattern) ? read_flows(options, scenario.system, traffic)
                                : read_pattern(options, traffic);
  if (duration > 0) traffic.duration = duration;
  traffic.runs_until_settled = options.duration.empty() && is_stationary(scenario);
  if (traffic.pattern == "idle") outlast_dead_links(scenario.system);
  return options.simulation.run(scenario);
}

}  // namespace

void add_traffic_command(Command program) {
  auto options = std::make_shared<TrafficOptions>();
  Command command = program.subcommand("traffic", "Offer synthetic traffic");
  command.argument(
      "PATTERN", options->pattern,
      "uniform, permutation, hotspot, incast (all to gpu0), stream (gpu0 to gpu1), idle, or a CSV of flows");
  command.option("--load", "SHARE", options->load,
                 "Of each link's flit rate, headers included; 0.5 by default. It scales a file's loads");
  command.option("--payload", "BYTES", options->payload, "In each packet; by default link.max_payload_bytes");
  command.option("--duration", "TIME", options->duration,
                 "How long traffic is offered; by default until its figures have settled");
  command.option("--reads", "SHARE", options->reads,
                 "Of the requests, by default none; the rest are posted writes");
  command.option("--hot-share", "SHARE", options->hot_share,
                 "Of a hotspot's packets that go to gpu0; 0.25 by default");
  options->simulation.declare(command);
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
