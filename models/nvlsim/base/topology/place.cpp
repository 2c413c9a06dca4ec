#include "nvlsim/base/topology/place.h"

#include <algorithm>
#include <set>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/names.h"

namespace nvlsim {
namespace {

/// Which gpu, node or rack, as `stem` asks, a device is or belongs to.
std::optional<int> number_as(const Device& device, std::string_view stem) {
  if (stem == "node") return device.node;
  if (stem == "switch_tray") return device.switch_tray;
  if (stem == "rack") return device.rack;
  return stem == device_stem(device.kind) ? std::optional(device.number) : std::nullopt;
}

/// The ports that `name` picks, where `number_of` gives a port's number under that name, if it has one.
template <class NumberOf>
std::vector<PortId> pick(const std::vector<PortId>& ports, const NumberedName& name, std::string_view owner,
                         NumberOf number_of) {
  std::set<int> valid;
  for (const PortId port : ports) {
    if (const std::optional<int> number = number_of(port)) valid.insert(*number);
  }
  const std::vector<int> numbers = name.among({valid.begin(), valid.end()}, owner);
  const std::set<std::optional<int>> wanted(numbers.begin(), numbers.end());
  std::vector<PortId> picked = ports;
  std::erase_if(picked, [&](PortId port) { return !wanted.contains(number_of(port)); });
  return picked;
}

std::vector<PortId> nvlink_ports_of(const Topology& topology, std::string_view devices) {
  std::vector<PortId> ports;
  for (std::size_t i = 0; i < topology.ports.size(); ++i) ports.push_back(PortId(i));
  if (devices != "*") {
    const NumberedName name(devices, {"gpu", "cpu", "switch", "switch_tray", "node", "rack"});
    ports = pick(ports, name, "this system",
                 [&](PortId port) { return number_as(topology[topology[port].device], name.stem); });
  }
  std::erase_if(ports, [&](PortId port) { return !is_nvlink(topology[port].kind); });
  if (ports.empty()) throw InputError("{} has no NVLink in this system", in_quotes(devices));
  return ports;
}

std::vector<PortId> numbered_ports(const Topology& topology, const std::vector<PortId>& ports,
                                   std::string_view part, std::string_view owner) {
  const auto stem_of = [&](PortId port) {
    return std::string(port_stem(topology[topology[port].device].kind, topology[port].kind));
  };
  std::set<std::string> stems;
  for (const PortId port : ports) stems.insert(stem_of(port));
  const NumberedName name(part, {stems.begin(), stems.end()});
  return pick(ports, name, owner, [&](PortId port) {
    return stem_of(port) == name.stem ? std::optional(topology[port].number) : std::nullopt;
  });
}

std::optional<int> lane_of(std::string_view part) {
  const NumberedName name(part, {"lane"});
  if (name.numbers.empty()) return std::nullopt;
  if (name.numbers.size() > 1 || name.numbers.front() >= kMaxLanes) {
    throw InputError("found {}; expected one lane, from lane0 to lane{}", in_quotes(part), kMaxLanes - 1);
  }
  return name.numbers.front();
}

}  // namespace

Place find_place(const Topology& topology, std::string_view name) {
  const std::string text = lower_case(trim(name));
  const std::vector<std::string_view> parts = split(text, '.');
  const auto is_direction = [](std::string_view part) { return part == "rx" || part == "tx"; };

  Place place{.ports = nvlink_ports_of(topology, parts.front())};
  auto part = parts.begin() + 1;
  if (part != parts.end() && !is_direction(*part) && !part->starts_with("lane")) {
    place.ports = numbered_ports(topology, place.ports, *part++, parts.front());
  }
  if (part != parts.end() && is_direction(*part)) {
    place.rx = *part++ == "rx";
    place.tx = !place.rx;
  }
  if (part != parts.end() && part->starts_with("lane")) place.lane = lane_of(*part++);
  if (part != parts.end()) {
    throw InputError(
        "found {} in {}; expected a device, its port, rx or tx, then a lane: gpu3.link7.tx.lane1",
        in_quotes(*part), in_quotes(name));
  }
  return place;
}

std::string unit_of(const Device& device, std::string_view place) {
  const std::string stem = canonical(letters_of(place));
  const std::optional<int> number = number_as(device, stem);
  return number ? fmt::format("{}{}", stem, *number) : device.name;
}

}  // namespace nvlsim
