#include "nvlsim/hardware/traffic/load.h"

#include <map>

#include "nvlsim/base/protocol/line_format.h"

namespace nvlsim {
namespace {

template <class ValueOf>
double mean_over_sizes(const TrafficFlow& flow, ValueOf value_of) {
  double sum = 0;
  double weights = 0;
  for (const auto [bytes, weight] : flow.sizes) {
    sum += weight * value_of(bytes);
    weights += weight;
  }
  return sum / weights;
}

}  // namespace

double flits_per_ps(const System& system, DeviceId gpu) {
  std::map<int, int> links;  // by class
  for (const PortId port : system.topology[gpu].ports) {
    if (system.topology[port].kind == LinkKind::NvLink &&
        system.topology[system.topology.across(port)].kind != DeviceKind::Cpu)
      ++links[system.topology[port].link_class];
  }
  double sum = 0;
  for (const auto& [link_class, count] : links) {
    const LinkParameters& link = system.parameters.values().links[link_class];
    sum += count / flit_time_ps(link, full_format(link));
  }
  return sum > 0 ? sum : 1 / (kFlitBytes * pcie_byte_time_ps(system.parameters.values().pcie));
}

double flits_of_load(const Parameters& parameters, Count packets, Count buffer_flits) {
  const double header_flits = static_cast<double>(parameters.link.framing.header_bytes) / kFlitBytes;
  return static_cast<double>(buffer_flits) + static_cast<double>(packets) * (header_flits - 1);
}

double full_flits_per_ps(const Scenario& scenario, int gpu) {
  const std::vector<double>& given = std::get<SyntheticTraffic>(scenario.work).full_flits_per_ps;
  return given.empty() ? flits_per_ps(scenario.system, static_cast<DeviceId>(gpu)) : given[gpu];
}

Packet posted_write(DeviceId source, int payload_bytes) {
  Packet write{.source = source, .opcode = Opcode::PostedWrite};
  const int unit_bytes = payload_bytes > kMaxMaskedBytes ? kSectorBytes : 1;
  write.set_span(0, (payload_bytes + unit_bytes - 1) / unit_bytes * unit_bytes);
  return write;
}

double packet_interval_ps(const Scenario& scenario, const TrafficFlow& flow) {
  const double flits = mean_over_sizes(flow, [&](int bytes) {
    return flits_of_load(scenario.parameters(), 1, posted_write({}, bytes).buffer_flits());
  });
  return flits / (flow.load * full_flits_per_ps(scenario, flow.source));
}

double offered_gbytes_per_s(const Scenario& scenario, const TrafficFlow& flow) {
  return mean_over_sizes(flow, [](int bytes) { return bytes; }) * kNanosecond /
         packet_interval_ps(scenario, flow);
}

double packets_per_ps(const Scenario& scenario) {
  const auto& traffic = std::get<SyntheticTraffic>(scenario.work);
  double sum = 0;
  for (const TrafficFlow& flow : traffic.flows) {
    const Time length = std::max<Time>(0, std::min(flow.end, traffic.duration) - flow.start);
    sum += in_units(length, traffic.duration) / packet_interval_ps(scenario, flow);
  }
  if (!traffic.flows.empty() || traffic.pattern == "idle") return sum;
  const int senders = traffic.pattern == "stream" ? 1 : scenario.system.topology.gpu_count();
  return senders /
         packet_interval_ps(scenario, {.load = traffic.load, .sizes = {{traffic.payload_bytes, 1}}});
}

}  // namespace nvlsim
