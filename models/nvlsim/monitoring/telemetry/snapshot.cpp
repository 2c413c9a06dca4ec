#include "nvlsim/monitoring/telemetry/snapshot.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/names.h"

namespace nvlsim {

std::string PortName::text() const {
  const std::string name = fmt::format("{}{}", device_stem(kind), device);
  return is_whole_device() ? name : fmt::format("{}.{}{}", name, port_stem(kind, LinkKind::NvLink), link);
}

std::optional<PortName> port_named(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  if (parts.size() != 2) return std::nullopt;
  for (const DeviceKind kind : {DeviceKind::Gpu, DeviceKind::NvSwitch, DeviceKind::Cpu}) {
    const std::optional<int> device = number_after(device_stem(kind), parts[0]);
    const std::optional<int> link = number_after(port_stem(kind, LinkKind::NvLink), parts[1]);
    if (device && link) return PortName{kind, *device, *link};
  }
  return std::nullopt;
}

std::vector<int> DeviceReading::links_down() const {
  std::set<int> down = reported_down;
  for (const auto& [number, link] : links) {
    if (link.status == LinkStatus::Down) down.insert(number);
  }
  return {down.begin(), down.end()};
}

bool DeviceReading::may_be(std::string_view other_uuid) const {
  return uuid.empty() || other_uuid.empty() || lower_case(uuid) == lower_case(other_uuid);
}

std::string KernelMessage::title() const {
  return fmt::format("{} {}", source == DeviceKind::NvSwitch ? "SXid" : "Xid", code);
}

void UnreadLines::add(const UnreadLines& more) {
  count += more.count;
  const std::size_t taken = std::min(kMostKept - first.size(), more.first.size());
  std::ranges::copy(std::span(more.first).first(taken), std::back_inserter(first));
}

const DeviceReading* Snapshot::device(PortName name) const {
  const auto& devices = name.kind == DeviceKind::Gpu ? gpus : switches;
  const auto found = devices.find(name.device);
  return name.kind == DeviceKind::Cpu || found == devices.end() ? nullptr : &found->second;
}

const LinkReading* Snapshot::link(PortName name) const {
  const DeviceReading* owner = device(name);
  return owner != nullptr && owner->links.contains(name.link) ? &owner->links.at(name.link) : nullptr;
}

int link_mbytes_per_s(int lanes, double lane_rate_gbps) {
  constexpr int kMbytesInGbit = 125;
  constexpr double kHighestGbps = 1e6;
  return static_cast<int>(require_in_range(lanes * lane_rate_gbps, 0, kHighestGbps, "a link's rate in Gb/s") *
                          kMbytesInGbit);
}

std::string plain_bus_id(std::string_view text) {
  constexpr std::size_t kDomainDigits = 8;
  std::string id = printable(trim(text));
  std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::toupper(c); });
  if (!contains(id, ".")) id += ".0";
  return std::string(kDomainDigits - std::min(kDomainDigits, id.find(':')), '0') + id;
}

std::string bus_id_of(PortName device) {
  constexpr int kBusesInDomain = 32;
  const int first_bus = device.kind == DeviceKind::Gpu ? 0x20 : device.kind == DeviceKind::Cpu ? 0x80 : 0xC0;
  return fmt::format("{:08X}:{:02X}:00.0", device.device / kBusesInDomain,
                     first_bus + device.device % kBusesInDomain);
}

std::string uuid_of(int gpu) { return fmt::format("GPU-00000000-0000-0000-0000-{:012}", gpu); }

}  // namespace nvlsim
