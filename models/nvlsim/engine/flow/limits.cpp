#include "nvlsim/engine/flow/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/framing.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/engine/flow/goodput.h"
#include "nvlsim/hardware/gpu/sprays.h"
#include "nvlsim/hardware/phy/lane_errors.h"

namespace nvlsim {
namespace {

constexpr std::string_view kPluginObstacle =
    "a plug-in steers packets or damages bits, and flows have neither";

bool has_switches(const Topology& topology) {
  return topology.endpoint_count() < std::ssize(topology.devices);
}

bool has_fault(const Scenario& scenario, FaultKind kind) {
  return std::ranges::find(scenario.faults, kind, &Fault::kind) != scenario.faults.end();
}

std::string switch_obstacle(const Parameters& parameters) {
  const SwitchParameters& nvswitch = parameters.nvswitch;
  if (nvswitch.queueing == Queueing::Fifo)
    return "switch.queueing is fifo, and flows never block a queue's head";
  // As in the crossbar, the interval is taken to the nearest flit.
  const double flit_ps = parameters.flit_ps / nvswitch.speedup;
  if (std::llround(static_cast<double>(nvswitch.arbitration_interval) / flit_ps) > 1)
    return "switch.arbitration_interval is longer than a flit, and flows never wait for an arbiter";
  return "";
}

std::string link_obstacle(const Scenario& scenario) {
  for (const LinkParameters& link : scenario.parameters().links) {
    if (const std::string_view key = key_outside_nvlink_format(link); !key.empty())
      return fmt::format("{} departs from NVLink's framing, and flows are tested for no other", key);
    if (link.power.when_idle != IdlePolicy::StayActive)
      return "link.power.when_idle lets links rest, and flows do not wake them";
    if (!error_processes().is_built_in(link.error_process)) return std::string(kPluginObstacle);
    if (const Time round_trip = ack_round_trip(link, full_format(link)); link.replay.timeout < round_trip) {
      return fmt::format(
          "link.replay.timeout is shorter than an ACK's round trip, {}, and flows replay only errors",
          exact_time(round_trip));
    }
  }
  return "";
}

/// The packetizer keeps its order, so it then waits for one link at a time while the others idle.
bool spray_block_overfills_buffer(const Scenario& scenario) {
  const GpuParameters& gpu = scenario.parameters().gpu;
  return gpu.spray == "hash" && gpu.output_buffer_flits < spray_block_flits(scenario.parameters()) &&
         features_of(scenario.system).has(Feature::SeveralLinks);
}

std::string hardware_obstacle(const Scenario& scenario) {
  const Parameters& parameters = scenario.parameters();
  if (!sprays().is_built_in(parameters.gpu.spray) || !routers().is_built_in(parameters.fabric.routing))
    return std::string(kPluginObstacle);
  if (spray_block_overfills_buffer(scenario))
    return "gpu.output_buffer_flits cannot hold 256 bytes of packets, and flows never wait for one link";
  const std::string in_switches = has_switches(scenario.system.topology) ? switch_obstacle(parameters) : "";
  return in_switches.empty() ? link_obstacle(scenario) : in_switches;
}

}  // namespace

std::string sampling_obstacle(const Scenario& scenario) {
  if (std::holds_alternative<SyntheticTraffic>(scenario.work))
    return "synthetic traffic measures single packets in queues, and flows have neither";
  if (!scenario.probes.ports.empty() && !scenario.probes.zoom)
    return "--vcd and --log-packets without --zoom show every frame, and flows have none";
  return has_fault(scenario, FaultKind::BitFlip) ? "a bit_flip fault hits one packet, and flows have none"
                                                 : "";
}

std::string flow_obstacle(const Scenario& scenario) {
  if (std::string obstacle = sampling_obstacle(scenario); !obstacle.empty()) return obstacle;
  return scenario.probes.zoom ? "--zoom shows packets, and flows have none" : hardware_obstacle(scenario);
}

Departures departures_by_settings(const Scenario& scenario) {
  const System& system = scenario.system;
  const Features features = features_of(system);
  const auto only_packets_read = [&](const ParameterRecord& record) {
    return record.needs.has(Feature::Packets) && system.user_keys.contains(record.key);
  };
  // With less, responses can starve between two streams of writes.
  constexpr double kIdealSpeedup = 2;
  const bool is_slow =
      features.has(Feature::Switch) && scenario.parameters().nvswitch.speedup < kIdealSpeedup;
  return those_that_hold<Departure>(
      {{Departure::SwitchSetting,
        is_slow || std::ranges::any_of(system.parameters.records(), only_packets_read)},
       {Departure::Routing,
        system.topology.gpus_forward || scenario.parameters().fabric.routing != "up_down"},
       {Departure::Skew, has_fault(scenario, FaultKind::Skew)}});
}

bool formulas_apply(const Scenario& scenario) {
  return hardware_obstacle(scenario).empty() && departures_by_settings(scenario).empty();
}

}  // namespace nvlsim
