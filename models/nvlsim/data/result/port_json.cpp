#include "nvlsim/data/result/port_json.h"

namespace nvlsim {
namespace {

std::string counters_text(CounterView view) {
  std::string text = "{";
  for (std::size_t n = 0; n < counter_specs().size(); ++n) {
    if (!view.present[n]) continue;
    const CounterSpec& spec = counter_specs()[n];
    const std::span<const Count> values = view.values_of(spec);
    append_key(spec.name, text);
    if (is_by_lane(spec) || values.size() > 1) {
      append_list(values, text);
    } else {
      text += std::to_string(values[0]);
    }
  }
  return text + '}';
}

CounterView read_counters(const Json& json) {
  CounterView view;
  for (std::size_t n = 0; n < counter_specs().size(); ++n) {
    const CounterSpec& spec = counter_specs()[n];
    const auto found = json.find(std::string(spec.name));
    if (found == json.end()) continue;
    view.present[n] = true;
    // A number iterates as a list of one.
    const std::span<Count> values = spec.values(view.values);
    if (found->size() > values.size())
      throw InputError("{} has {} entries; expected at most {}", spec.name, found->size(), values.size());
    std::transform(found->begin(), found->end(), values.begin(), whole<Count>);
    if (is_by_lane(spec)) view.lanes = static_cast<int>(found->size());
  }
  return view;
}

std::optional<WireUse> read_wire_use(const Json& port) {
  const auto found = port.find("wire_use_GBps");
  if (found == port.end()) return std::nullopt;
  WireUse use{.wire = found->at("wire")};
  if (use.wire <= 0) throw InputError("a port's wire rate is {}; expected more than 0", use.wire);
  for (std::size_t n = 0; n < use.parts.size(); ++n)
    use.parts[n] = found->value(std::string(kWireParts[n].key), 0.0);
  return use;
}

}  // namespace

Json wire_use_json(const WireUse& use) {
  Json json{{"wire", use.wire}};
  for (std::size_t n = 0; n < use.parts.size(); ++n) {
    if (use.parts[n] != 0) json[std::string(kWireParts[n].key)] = use.parts[n];
  }
  return json;
}

std::string port_text(const PortRecord& port) {
  return fmt::format(
      R"({{"id":{},"peer":{},"state":{},"active_lanes":{},"lane_rate_gbps":{},"counters":{},"truth":{}{}{}}})",
      dump(port.id), dump(port.peer), dump(port.state), port.active_lanes, dump(port.lane_rate_gbps),
      counters_text(port.counters), counters_text(port.truth),
      port.wire_use ? R"(,"wire_use_GBps":)" + dump(wire_use_json(*port.wire_use)) : "",
      port.wire > 0 ? fmt::format(R"(,"wire":{})", port.wire) : "");
}

PortRecord read_port(const Json& json) {
  return {json.at("id"),
          json.at("peer"),
          json.at("state"),
          whole<int>(json.at("active_lanes")),
          json.at("lane_rate_gbps"),
          read_counters(json.at("counters")),
          read_counters(json.at("truth")),
          read_wire_use(json),
          whole<int>(json.value("wire", Json(0)))};
}

}  // namespace nvlsim
