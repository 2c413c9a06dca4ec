#include "nvlsim/data/result/unmeasured.h"

#include <algorithm>

namespace nvlsim {
namespace {

std::vector<std::string_view> counters_unknown_without_frames(const Result& result) {
  std::vector<std::string_view> names;
  // This is known to be 0 until a link has died.
  if (std::ranges::count(result.events, "fault", &Event::kind) > 0) names.emplace_back("discards_tx");
  if (result.sampling) return names;
  // The flow level has no single packets, queues or arbiters.
  names.insert(names.end(), {"latency_histogram", "crc_escapes", "stomped_packets_rx", "control_flits_tx",
                             "arbitration_stall_ps"});
  // This is known to be 0 until damage has got past FEC.
  if (std::ranges::any_of(result.ports, [](auto& port) { return port.truth.values.symbol_errors > 0; }))
    names.emplace_back("malformed_packets_rx");
  return names;
}

}  // namespace

void drop_unmeasured(Result& result) {
  // No packet takes no time.
  if (result.traffic.latency && result.traffic.latency->mean_ns == 0) result.traffic.latency.reset();
  if (result.fidelity != "flow" && !result.sampling && !result.job) return;
  if (!result.sampling) result.integrity.reset();
  const std::vector<std::string_view> unknown = counters_unknown_without_frames(result);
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
