#include <memory>

#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/hardware/traffic/patterns.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/simulation_options.h"

namespace nvlsim {
namespace {

struct TrafficOptions {
  SimulationOptions simulation;
  std::string pattern;
  std::string load = "0.5";
  std::string payload = "256";
  std::string duration = "150us";
  std::string reads = "0";
  std::string hot_share = "0.25";
};

ExitStatus run(const TrafficOptions& options) {
  // It loads the plug-ins, which may bring the pattern.
  Scenario scenario = options.simulation.scenario();
  const SyntheticTraffic traffic{
      .pattern = traffic_patterns().find(options.pattern),
      .load = read_option("--load", options.load, parse_number, 0, 1),
      .payload_bytes =
          static_cast<int>(read_option("--payload", options.payload, parse_size, 1, kMaxPayloadBytes)),
      .duration = read_duration("--duration", options.duration, "150us"),
      .read_share = read_option("--reads", options.reads, parse_number, 0, 1),
      .hot_share = read_option("--hot-share", options.hot_share, parse_number, 0, 1)};
  if (traffic.payload_bytes > kMaxMaskedBytes && traffic.payload_bytes % kFlitBytes != 0) {
    throw InputError(
        "--payload is {}; above {} bytes a packet has no byte enables, so expected a multiple of {}",
        traffic.payload_bytes, kMaxMaskedBytes, kFlitBytes);
  }
  scenario.work = traffic;
  if (traffic.pattern == "idle") outlast_dead_links(scenario.system);
  return options.simulation.run(scenario);
}

}  // namespace

void add_traffic_command(Command program) {
  auto options = std::make_shared<TrafficOptions>();
  Command command = program.subcommand("traffic", "Offer synthetic traffic");
  command.argument("PATTERN", options->pattern,
                   "uniform, permutation, hotspot, incast (all to gpu0), stream (gpu0 to gpu1) or idle");
  command.option("--load", "SHARE", options->load, "Of each link's flit rate, headers included");
  command.option("--payload", "BYTES", options->payload, "In each packet");
  command.option("--duration", "TIME", options->duration, "How long traffic is offered");
  command.option("--reads", "SHARE", options->reads, "Of the requests; the rest are posted writes");
  command.option("--hot-share", "SHARE", options->hot_share, "Of a hotspot's packets that go to gpu0");
  options->simulation.declare(command);
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
