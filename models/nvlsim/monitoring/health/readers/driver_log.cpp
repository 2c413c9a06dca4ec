// The kernel's log: Xids, SXids, and the failures of links that the drivers log without a code.
#include <algorithm>
#include <array>
#include <cctype>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/scanner.h"
#include "nvlsim/monitoring/health/readers/wording.h"
#include "nvlsim/monitoring/telemetry/kernel_codes.h"

namespace nvlsim {
namespace {

std::optional<int> link_named_in(std::string_view text) {
  for (LineScanner scanner(text); scanner.up_to("link ");) {
    const bool is_mask = scanner.rest().starts_with("0x");
    if (const std::optional<int> link = scanner.number(); link && !is_mask && *link < kMaxSwitchPorts)
      return link;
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
  const Wording words(scanner.rest());
  const KernelCode* known = nvlink_kernel_code(*code);
  const bool is_harmless =
      words.has("nonfatal correctable") || contains(canonical(scanner.rest()), "non_fatal");
  // A MIG instance's number may follow the address.
  return {.source = source,
          .bus_id = plain_bus_id(LineScanner(*address).word()),
          .code = *code,
          .link = link_named_in(lower_case(scanner.rest())),
          .is_fatal = !is_harmless && (words.has("fatal") || (known != nullptr && known->is_fatal)),
          .text = printable(scanner.rest()),
          .cause = LineScanner(scanner).number_after("caused by previous Xid")};
}

/// dmesg -T begins its stamps with the day of the week.
bool has_kernel_prefix(const PastedLine& line) {
  return !line.uptime.empty() || line.program == "kernel" || line.text.starts_with("kernel: ") ||
         (contains(line.prefix, "]") && Wording(line.time).starts_with("mon tue wed thu fri sat sun"));
}

/// What NVIDIA's drivers log on a healthy machine too.
bool is_routine(std::string_view line) {
  constexpr auto kRoutine = std::to_array<std::string_view>(
      {"loading NVIDIA UNIX", "GPU Board Serial Number", "GPU serial number is",
       "Persistence mode is deprecated", "module verification failed"});
  return std::ranges::any_of(kRoutine, [&](std::string_view part) { return contains(line, part); });
}

class DriverLogReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    const bool is_read =
        read_code(line) || read_gpu_address(line.text) || read_lost_gpu(line.text) || read_other(line.text);
    draft_.snapshot.shows_kernel_log |= is_read;
    return is_read;
  }

  /// The GPU's driver logs little but errors.
  bool owns(const OutputLine& line) const override { return contains(line.text, "NVRM: "); }

 private:
  bool read_code(const OutputLine& line) {
    LineScanner scanner(line.text);
    const bool is_sxid = contains(line.text, "SXid (PCI:");
    if (!scanner.up_to("Xid (PCI:") && !scanner.up_to("NVRM: Xid (")) return false;
    KernelMessage message = parse_message(scanner, is_sxid ? DeviceKind::NvSwitch : DeviceKind::Gpu);
    message.uptime_s = number_in<double>(line.pasted.uptime).value_or(0);
    if (is_sxid) message.device = LineScanner(line.text).number_after("nvidia-nvswitch");
    // These go on from a line before, unless the text lacks it.
    const bool goes_on = message.text.starts_with("Severity") || message.text.starts_with("Data {");
    const bool is_new = codes_.emplace(message.code).second;
    if (!goes_on || is_new) draft_.snapshot.log.push_back(std::move(message));
    return true;
  }

  bool read_gpu_address(std::string_view line) {
    LineScanner scanner(line);
    if (!scanner.up_to("NVRM: GPU at PCI:")) return false;
    const std::string_view bus_id = scanner.up_to(": ").value_or("");
    draft_.learn_address(scanner.rest(), bus_id);
    return true;
  }

  /// The driver says this beside Xid 79, and at times without it.
  bool read_lost_gpu(std::string_view line) {
    LineScanner scanner(line);
    const auto bus_id =
        scanner.up_to("NVRM: GPU ") ? scanner.up_to(": GPU has fallen off the bus") : std::nullopt;
    if (!bus_id) return false;
    draft_.snapshot.log.push_back({.source = DeviceKind::Gpu,
                                   .bus_id = plain_bus_id(*bus_id),
                                   .code = kXidFallenOffBus,
                                   .is_fatal = true,
                                   .text = "GPU has fallen off the bus."});
    return true;
  }

  bool read_other(std::string_view line) {
    if (is_routine(line)) return true;
    const Wording words(line);
    const bool is_of_link_driver = contains(line, "nvidia-nvlink") || contains(line, "nvidia-nvswitch");
    if (!words.tells_of_trouble()) return is_of_link_driver;
    const bool is_of_links =
        is_of_link_driver ||
        (contains(line, "NVRM: ") && words.has_part("link fabric nvswitch") && !words.has_part("pcie"));
    if (is_of_links) draft_.report({ReportSource::Driver, Severity::Warning, excerpt(line)});
    return is_of_links;
  }

  std::set<int> codes_;
};

/// Every machine logs some errors of its other hardware. They pass, unless they are grave or may touch a GPU.
class KernelLogReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    if (!has_kernel_prefix(line.pasted) || is_grave(line.text)) return false;
    draft_.snapshot.shows_kernel_log = true;
    const Wording words(line.text);
    if (words.has_part("cuda dcgm dmesg fabric gpu nccl nvidia nvlink nvml nvswitch xid"))
      return words.starts_with("nvidia") && !words.tells_of_trouble();
    // A time stamp of this shape may stand before another tool's output too.
    return names_a_driver(line.text) || !(words.tells_of_trouble() || looks_like_output_or_error(line.text));
  }

  bool owns(const OutputLine& line) const override {
    return has_kernel_prefix(line.pasted) && is_grave(line.text);
  }

 private:
  static bool is_grave(std::string_view line) {
    return Wording(line).has("fatal uncorrected uncorrectable panic") || contains(line, "Hardware Error");
  }

  /// "usb 1-1: ...", "EXT4-fs (sda1): ...", but not "Error: ..." or "Domain State: ...".
  static bool names_a_driver(std::string_view line) {
    const std::optional<std::string_view> label = LineScanner(line).up_to(": ");
    if (!label || label->size() < 2) return false;
    const auto letter = [&](std::size_t at) { return static_cast<unsigned char>((*label)[at]); };
    if (std::isalpha(letter(0)) == 0 || label->find_first_of("|>") != std::string_view::npos) return false;
    const bool is_capitalised = std::isupper(letter(0)) != 0 && std::islower(letter(1)) != 0;
    return label->starts_with("ACPI") || (!is_capitalised && !Wording(*label).tells_of_trouble());
  }
};

}  // namespace

std::unique_ptr<OutputReader> driver_log_reader(PasteDraft& draft) {
  return std::make_unique<DriverLogReader>(draft);
}

std::unique_ptr<OutputReader> kernel_log_reader(PasteDraft& draft) {
  return std::make_unique<KernelLogReader>(draft);
}

}  // namespace nvlsim
