#include "nvlsim/flow/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "nvlsim/protocol/line_format.h"
#include "nvlsim/scenario/auto_parameters.h"

namespace nvlsim {
namespace {

/// These are about single packets, queues and arbiters.
constexpr std::array<std::string_view, 5> kUnkeptCounters{
    "latency_histogram", "crc_escapes", "stomped_packets_rx", "control_flits_tx", "arbitration_stall_ps"};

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
  const double flit_ps = flit_time_ps(parameters.link, full_format(parameters.link)) / nvswitch.speedup;
  if (std::llround(static_cast<double>(nvswitch.arbitration_interval) / flit_ps) > 1)
    return "switch.arbitration_interval is longer than a flit, and flows never wait for an arbiter";
  return "";
}

std::string link_obstacle(const Scenario& scenario) {
  const Parameters& parameters = scenario.parameters();
  if (parameters.link.power.when_idle != IdlePolicy::StayActive)
    return "link.power.when_idle lets links rest, and flows do not wake them";
  for (const LinkKind kind : {LinkKind::NvLink, LinkKind::Trunk}) {
    const LinkParameters link = link_parameters(parameters, kind);
    const Time round_trip = ack_round_trip(link, full_format(link));
    if (scenario.system.topology.count(kind) > 0 && link.replay.timeout < round_trip) {
      return fmt::format(
          "link.replay.timeout is shorter than an ACK's round trip, {}, and flows replay only errors",
          exact_time(round_trip));
    }
  }
  return "";
}

/// The settings that differ from what the flow level was compared with, and that it does not read.
std::vector<std::string> unread_settings(const Scenario& scenario) {
  const Parameters& given = scenario.parameters();
  const Parameters usual = ParameterSet().values();
  std::vector<std::string> names;
  const auto name_if = [&](bool differs, const char* name) {
    if (differs) names.emplace_back(name);
  };
  if (has_switches(scenario.system.topology)) {
    name_if(given.nvswitch.arbiter != usual.nvswitch.arbiter, "switch.arbiter");
    name_if(given.nvswitch.iterations != usual.nvswitch.iterations, "switch.iterations");
    name_if(given.nvswitch.speedup != usual.nvswitch.speedup, "switch.speedup");
    name_if(given.nvswitch.request_weight != usual.nvswitch.request_weight, "switch.request_weight");
    name_if(given.nvswitch.response_weight != usual.nvswitch.response_weight, "switch.response_weight");
  }
  name_if(given.link.crc_polynomial != usual.link.crc_polynomial, "link.crc.polynomial");
  name_if(has_fault(scenario, FaultKind::Skew), "the delay that skew adds");
  return names;
}

}  // namespace

std::string flow_obstacle(const Scenario& scenario) {
  const Parameters& parameters = scenario.parameters();
  if (std::holds_alternative<SyntheticTraffic>(scenario.work))
    return "synthetic traffic measures single packets in queues, and flows have neither";
  if (!scenario.probes.ports.empty()) return "--vcd and --log-packets show frames, and flows have none";
  if (has_fault(scenario, FaultKind::BitFlip)) return "a bit_flip fault hits one packet, and flows have none";
  const std::string in_switches = has_switches(scenario.system.topology) ? switch_obstacle(parameters) : "";
  return in_switches.empty() ? link_obstacle(scenario) : in_switches;
}

void admit_flow_limits(const Scenario& scenario, Result& result) {
  result.notes.emplace_back(
      "the flow level follows no single packet, so it has no latencies, queues or integrity check");
  if (const std::vector<std::string> unread = unread_settings(scenario); !unread.empty()) {
    result.notes.push_back(
        fmt::format("the flow level has ideal crossbars and CRCs, and leaves out {}; use --fidelity packet",
                    join(unread, ", ")));
  }
  decltype(CounterView::present) kept;
  for (std::size_t n = 0; n < counter_specs().size(); ++n)
    kept[n] = std::ranges::find(kUnkeptCounters, counter_specs()[n].name) == kUnkeptCounters.end();
  for (std::vector<PortRecord>* ports : {&result.ports, &result.host_ports}) {
    for (PortRecord& port : *ports) {
      port.counters.present &= kept;
      port.truth.present &= kept;
    }
  }
}

}  // namespace nvlsim
