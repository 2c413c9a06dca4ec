#include "engine/flow/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace nvlsim::test {
namespace {

struct Estimate {
  double mean = 0;
  double variance = 0;  // of the mean
};

template <class Measure>
Estimate estimate(const std::vector<Result>& results, Measure measure) {
  const auto count = static_cast<double>(results.size());
  Estimate found;
  for (const Result& result : results) found.mean += static_cast<double>(measure(result)) / count;
  for (const Result& result : results) {
    const double off = static_cast<double>(measure(result)) - found.mean;
    found.variance += count > 1 ? off * off / (count - 1) / count : 0;
  }
  return found;
}

/// Data bytes sent and received, by port or else by GPU.
std::map<std::string, std::pair<Count, Count>> payload(const Result& result, bool by_port) {
  std::map<std::string, std::pair<Count, Count>> bytes;
  for (const auto* ports : {&result.ports, &result.host_ports}) {
    for (const PortRecord& port : *ports) {
      if (!by_port && !port.id.starts_with("gpu")) continue;
      auto& [sent, received] = bytes[by_port ? port.id : std::string(port.device())];
      sent += port.truth.values.data_tx_bytes;
      received += port.truth.values.data_rx_bytes;
    }
  }
  return bytes;
}

}  // namespace

Scenario scenario_of(const Bench& bench) {
  Scenario scenario{.system = load_resolved_system(bench.system, bench.settings)};
  Workload workload{.groups = {std::vector<int>(scenario.system.topology.gpu_count())}};
  std::iota(workload.groups[0].begin(), workload.groups[0].end(), 0);
  std::vector<Step> steps;
  for (int operation = 0; operation < bench.operations; ++operation) {
    const auto n = static_cast<std::uint32_t>(operation);
    workload.collectives.push_back({.kind = bench.kind, .bytes = bench.bytes, .group = 0});
    steps.push_back({.collective = n, .after = n == 0 ? std::vector<std::uint32_t>{} : std::vector{n - 1}});
  }
  workload.ranks.assign(workload.groups[0].size(), steps);
  scenario.work = CollectiveWork{std::move(workload), bench.algorithm};
  return scenario;
}

Fault fault_into(const Scenario& scenario, const std::string& port, Fault fault) {
  const std::vector<Port>& ports = scenario.system.topology.ports;
  fault.target = port + ".rx";
  fault.channels = {static_cast<PortId>(std::ranges::find(ports, port, &Port::name) - ports.begin())};
  return fault;
}

Result run_at(Fidelity level, Scenario scenario, std::uint64_t seed) {
  scenario.fidelity = level;
  scenario.seed = seed;
  return simulate(scenario);
}

Count total(const Result& result, Count PortCounts::*counter) {
  Count sum = 0;
  for (const PortRecord& port : result.ports) sum += port.truth.values.*counter;
  return sum;
}

Comparison compare_levels(const Scenario& scenario, int seeds) {
  std::vector<Result> packet;
  std::vector<Result> flow;
  for (int seed = 1; seed <= seeds; ++seed) {
    packet.push_back(run_at(Fidelity::Packet, scenario, seed));
    flow.push_back(run_at(Fidelity::Flow, scenario, seed));
  }
  return compare_results(packet, flow);
}

Comparison compare_results(const std::vector<Result>& packet, const std::vector<Result>& flow) {
  const auto time_us = [](const Result& result) { return in_units(result.sim_time, kMicrosecond); };
  Comparison found{.packet_us = estimate(packet, time_us).mean, .flow_us = estimate(flow, time_us).mean};
  for (std::size_t n = 0; n < packet.size(); ++n) {
    found.payload_equal_by_port &= payload(packet[n], true) == payload(flow[n], true);
    found.payload_equal_by_gpu &= payload(packet[n], false) == payload(flow[n], false);
  }
  using C = PortCounts;
  for (const auto& [name, counter] : {std::pair("crc_flit_errors", &C::crc_flit_errors),
                                      {"crc_data_errors", &C::crc_data_errors},
                                      {"replays_tx", &C::replays_tx},
                                      {"replays_rx", &C::replays_rx},
                                      {"plr_retries", &C::plr_retries},
                                      {"pre_fec_errors", &C::pre_fec_errors},
                                      {"fec_uncorrectable", &C::fec_uncorrectable},
                                      {"recoveries_succeeded", &C::recoveries_succeeded}}) {
    const auto count = [counter = counter](const Result& result) { return total(result, counter); };
    const Estimate of_packet = estimate(packet, count);
    const Estimate of_flow = estimate(flow, count);
    if (of_packet.mean == of_flow.mean) continue;
    const double deviation =
        (of_flow.mean - of_packet.mean) / std::sqrt(of_packet.variance + of_flow.variance);
    if (std::abs(deviation) <= std::abs(found.worst_deviation)) continue;
    found.worst_deviation = deviation;
    found.worst_counter = name;
  }
  return found;
}

}  // namespace nvlsim::test
