#include "nvlsim/data/result/packed.h"

#include <algorithm>
#include <bit>

#include "nvlsim/base/core/raw_bytes.h"

namespace nvlsim {
namespace {

using Words = std::array<Count, sizeof(PortCounts) / sizeof(Count)>;

/// Most counts are 0, and those are left out. So is an absent counter, as in a saved result.
void append_view(std::string& packed, CounterView view) {
  PortCounts saved{};
  int lanes = 0;
  for (std::size_t n = 0; n < counter_specs().size(); ++n) {
    if (!view.present[n]) continue;
    const CounterSpec& spec = counter_specs()[n];
    if (is_by_lane(spec)) lanes = view.lanes;
    std::ranges::copy(view.values_of(spec), spec.values(saved).begin());
  }
  const auto words = std::bit_cast<Words>(saved);
  std::bitset<words.size()> is_set;
  for (std::size_t n = 0; n < words.size(); ++n) is_set[n] = words[n] != 0;
  append_raw(packed, view.present);
  append_raw(packed, lanes);
  append_raw(packed, is_set);
  for (const Count word : words) {
    if (word != 0) append_raw(packed, word);
  }
}

void take_view(std::string_view& packed, CounterView& view) {
  Words words{};
  std::bitset<words.size()> is_set;
  take_raw(packed, view.present);
  take_raw(packed, view.lanes);
  take_raw(packed, is_set);
  for (std::size_t n = 0; n < words.size(); ++n) {
    if (is_set[n]) take_raw(packed, words[n]);
  }
  view.values = std::bit_cast<PortCounts>(words);
}

/// All but its counters.
template <class AnyPort, class Visit>
void for_each_field(AnyPort& port, Visit visit) {
  const auto visit_all = [&](auto&... fields) { (visit(fields), ...); };
  visit_all(port.id, port.peer, port.state, port.active_lanes, port.lane_rate_gbps, port.wire_use, port.wire);
}

void append_ports(std::string& packed, const std::vector<PortRecord>& ports) {
  append_raw(packed, ports.size());
  for (const PortRecord& port : ports) {
    for_each_field(port, [&](const auto& field) { append_raw(packed, field); });
    append_view(packed, port.counters);
    append_view(packed, port.truth);
  }
}

std::vector<PortRecord> take_ports(std::string_view& packed) {
  std::size_t count = 0;
  take_raw(packed, count);
  std::vector<PortRecord> ports(count);
  for (PortRecord& port : ports) {
    for_each_field(port, [&](auto& field) { take_raw(packed, field); });
    take_view(packed, port.counters);
    take_view(packed, port.truth);
  }
  return ports;
}

}  // namespace

std::string pack(const Result& result) {
  std::string packed = to_json_without_ports(result) + '\0';
  append_ports(packed, result.ports);
  append_ports(packed, result.host_ports);
  return packed;
}

Result unpack(std::string_view& packed) {
  const std::string_view json = packed.substr(0, packed.find('\0'));
  packed.remove_prefix(json.size() + 1);
  std::vector<PortRecord> ports = take_ports(packed);
  return result_with_ports(json, std::move(ports), take_ports(packed));
}

}  // namespace nvlsim
