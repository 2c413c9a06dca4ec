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
  std::string payload;
  std::string duration = "150us";
  std::string reads = "0";
  std::string hot_share = "0.25";
};

int read_payload(const std::string& text, const LinkParameters& link) {
  const int most = link.framing.max_payload_bytes;
  if (text.empty()) return most;
  const std::int64_t bytes = read_option("--payload", text, parse_size, 1, kLargestSize);
  if (bytes > most)
    throw InputError("--payload is {}; expected 1 to link.max_payload_bytes, {}", bytes, most);
  if (bytes > kMaxMaskedBytes && bytes % kFlitBytes != 0) {
    throw InputError(
        "--payload is {}; above {} bytes a packet has no byte enables, so expected a multiple of {}", bytes,
        kMaxMaskedBytes, kFlitBytes);
  }
  return static_cast<int>(bytes);
}

ExitStatus run(const TrafficOptions& options) {
  // It loads the plug-ins, which may bring the pattern.
  Scenario scenario = options.simulation.scenario();
  const SyntheticTraffic traffic{
      .pattern = traffic_patterns().find(options.pattern),
      .load = read_option("--load", options.load, parse_number, 0, 1),
      .payload_bytes = read_payload(options.payload, scenario.parameters().link),
      .duration = read_duration("--duration", options.duration, "150us"),
      .read_share = read_option("--reads", options.reads, parse_number, 0, 1),
      .hot_share = read_option("--hot-share", options.hot_share, parse_number, 0, 1)};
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
  command.option("--payload", "BYTES", options->payload, "In each packet; by default link.max_payload_bytes");
  command.option("--duration", "TIME", options->duration, "How long traffic is offered");
  command.option("--reads", "SHARE", options->reads, "Of the requests; the rest are posted writes");
  command.option("--hot-share", "SHARE", options->hot_share, "Of a hotspot's packets that go to gpu0");
  options->simulation.declare(command);
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
