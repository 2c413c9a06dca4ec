#include "nvlsim/telemetry/snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "nvlsim/core/text.h"

namespace nvlsim {
namespace {

/// Takes `stem` and the number after it off the front of `text`.
std::optional<int> take_numbered(std::string_view& text, std::string_view stem) {
  if (!text.starts_with(stem)) return std::nullopt;
  int number = 0;
  const auto [rest, error] = std::from_chars(text.begin() + stem.size(), text.end(), number);
  if (error != std::errc{} || number < 0) return std::nullopt;
  text = {rest, text.end()};
  return number;
}

}  // namespace

std::string PortName::text() const {
  const std::string name = fmt::format("{}{}", device_stem(kind), device);
  return link == kWholeDevice ? name : fmt::format("{}.{}{}", name, port_stem(kind, LinkKind::NvLink), link);
}

std::optional<PortName> port_named(std::string_view text) {
  for (const DeviceKind kind : {DeviceKind::Gpu, DeviceKind::NvSwitch, DeviceKind::Cpu}) {
    const std::optional<int> device = take_numbered(text, device_stem(kind));
    if (!device) continue;
    const std::optional<int> link =
        take_numbered(text, fmt::format(".{}", port_stem(kind, LinkKind::NvLink)));
    return link && text.empty() ? std::optional(PortName{kind, *device, *link}) : std::nullopt;
  }
  return std::nullopt;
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
  return static_cast<int>(lanes * lane_rate_gbps * 125);
}

std::string plain_bus_id(std::string_view text) {
  constexpr std::size_t kDomainDigits = 8;
  std::string id = printable(trim(text));
  std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::toupper(c); });
  if (id.find('.') == std::string::npos) id += ".0";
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
