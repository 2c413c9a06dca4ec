#include "nvlsim/core/input_error.h"
#include "nvlsim/health/paste_readers.h"
#include "nvlsim/health/scanner.h"

namespace nvlsim {
namespace {

/// Of a line that begins as "[171167.620236]".
std::optional<double> uptime_of(std::string_view line) {
  LineScanner scanner(line);
  const std::string_view stamp = scanner.take("[") ? scanner.up_to("]").value_or("") : "";
  return contains(stamp, ".") ? number_in<double>(stamp) : std::nullopt;
}

std::optional<int> link_named_in(std::string_view text) {
  for (LineScanner scanner(text); scanner.up_to("link ");) {
    if (const std::optional<int> link = scanner.number(); link && *link < kMaxSwitchPorts) return link;
  }
  return std::nullopt;
}

/// From after "Xid (".
KernelMessage parse_message(LineScanner scanner, DeviceKind source) {
  const std::string_view typed = scanner.rest();
  scanner.take("PCI:");
  const std::optional<std::string_view> address = scanner.up_to("):");
  const std::optional<int> code = scanner.number();
  if (!address || !code)
    throw InputError("found {} after Xid; expected PCI:ADDRESS): CODE", in_quotes(typed));
  scanner.take(",");
  const std::string words = canonical(scanner.rest());
  const auto says = [&](std::string_view word) { return contains(words, word); };
  return {.source = source,
          .bus_id = plain_bus_id(*address),
          .code = *code,
          .link = link_named_in(lower_case(scanner.rest())),
          .is_fatal = says("fatal") && !says("nonfatal") && !says("non_fatal"),
          .text = printable(scanner.rest())};
}

}  // namespace

bool KernelLogReader::read(std::string_view line) {
  const std::optional<double> uptime_s = uptime_of(line);
  LineScanner scanner(line);
  if (scanner.up_to("NVRM: GPU at PCI:")) {
    const std::string bus_id = plain_bus_id(scanner.up_to(": ").value_or(""));
    uuids_[bus_id] = lower_case(scanner.rest());
    return true;
  }
  const bool is_sxid = contains(line, "SXid (");
  if (!scanner.up_to(is_sxid ? "SXid (PCI:" : "NVRM: Xid (")) return uptime_s || scanner.up_to("NVRM: ");
  KernelMessage message = parse_message(scanner, is_sxid ? DeviceKind::NvSwitch : DeviceKind::Gpu);
  // These go on from the line before.
  if (message.text.starts_with("Severity") || message.text.starts_with("Data {")) return true;
  message.uptime_s = uptime_s.value_or(0);
  if (LineScanner name(line); is_sxid && name.up_to("nvidia-nvswitch")) message.device = name.number();
  draft_.snapshot.log.push_back(std::move(message));
  return true;
}

void KernelLogReader::address_gpus() {
  for (auto& [number, gpu] : draft_.snapshot.gpus) {
    for (const auto& [bus_id, uuid] : uuids_) {
      if (gpu.bus_id.empty() && uuid == lower_case(gpu.uuid)) gpu.bus_id = bus_id;
    }
  }
}

}  // namespace nvlsim
