#include "nvlsim/data/result/unmeasured.h"

#include <algorithm>

namespace nvlsim {
namespace {

/// The flow level has no single packets, queues or arbiters.
std::vector<std::string_view> counters_unknown_to_flows(const Result& result) {
  std::vector<std::string_view> names{"latency_histogram", "crc_escapes", "stomped_packets_rx",
                                      "control_flits_tx", "arbitration_stall_ps"};
  // These two are known to be 0 until a link has died, or damage has got past FEC.
  if (std::ranges::count(result.events, "fault", &Event::kind) > 0) names.emplace_back("discards_tx");
  if (std::ranges::any_of(result.ports, [](auto& port) { return port.truth.values.symbol_errors > 0; }))
    names.emplace_back("malformed_packets_rx");
  return names;
}

}  // namespace

void drop_unmeasured(Result& result) {
  // No packet takes no time.
  if (result.traffic.latency && result.traffic.latency->mean_ns == 0) result.traffic.latency.reset();
  if (result.fidelity != "flow") return;
  result.integrity.reset();
  const std::vector<std::string_view> unknown = counters_unknown_to_flows(result);
  decltype(CounterView::present) known;
  for (std::size_t n = 0; n < counter_specs().size(); ++n)
    known[n] = std::ranges::count(unknown, counter_specs()[n].name) == 0;
  for (std::vector<PortRecord>* ports : {&result.ports, &result.host_ports}) {
    for (PortRecord& port : *ports) {
      port.counters.present &= known;
      port.truth.present &= known;
    }
  }
}

}  // namespace nvlsim
