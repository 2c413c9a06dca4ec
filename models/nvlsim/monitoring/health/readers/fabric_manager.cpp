// Fabric Manager: its own log, its lines in the system's, and `systemctl status`.
#include <fmt/core.h>

#include <utility>

#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/scanner.h"
#include "nvlsim/monitoring/health/readers/wording.h"

namespace nvlsim {
namespace {

class FabricManagerReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    if (read_sxid(line.text) || read_service_status(line.text)) return true;
    if (line.text.starts_with("Message payload details:")) return true;
    LineScanner scanner(line.text);
    if (const auto level = scanner.up_to("] [tid "); level && scanner.up_to("]"))
      return read_message(level->substr(level->rfind('[') + 1), scanner.rest());
    // systemd speaks of the service by name, and a program's name may have been left in front.
    const bool is_own = contains(line.pasted.program, "fabricmanager") ||
                        Wording(LineScanner(line.text).word()).has("fabricmanager") ||
                        (line.pasted.program == "systemd" && contains(lower_case(line.text), "fabric"));
    return (is_own || contains(line.text, kNoSwitchFound)) && read_message("", line.text);
  }

  void end_output() override { is_in_status_ = false; }

 private:
  static constexpr std::string_view kNoSwitchFound = "NV_WARN_NOTHING_TO_DO";

  bool read_sxid(std::string_view line) {
    LineScanner scanner(line);
    if (!scanner.up_to("detected NVSwitch ")) return false;
    const bool is_fatal = scanner.take("fatal error");
    const std::optional<int> code =
        is_fatal || scanner.take("non-fatal error") ? scanner.number() : std::nullopt;
    if (!code) return false;
    // Its physical id is not the number by which the kernel knows a switch.
    const std::string bus_id = scanner.up_to("pci bus id ") ? plain_bus_id(scanner.word()) : "";
    std::optional<int> port = scanner.number_after("port ");
    if (port >= kMaxSwitchPorts) port.reset();
    draft_.snapshot.log.push_back(
        {.source = DeviceKind::NvSwitch,
         .bus_id = bus_id,
         .code = *code,
         .link = port,
         .is_fatal = is_fatal,
         .text = fmt::format("{}{}, as Fabric Manager logged it", is_fatal ? "Fatal" : "Non-fatal",
                             port ? fmt::format(", Link {}", *port) : "")});
    return true;
  }

  bool read_service_status(std::string_view line) {
    if (contains(line, ".service - ") &&
        !Wording(line).starts_with("failed started starting stopped stopping")) {
      is_in_status_ = contains(line, "nvidia-fabricmanager.service");
      return is_in_status_;
    }
    if (!is_in_status_) return false;
    LineScanner scanner(line);
    if (scanner.take("Active:")) {
      const std::string_view state = scanner.word();
      if (state == "failed") add(Severity::Warning, "its service has failed");
      if (state != "failed" && state != "active")
        add(Severity::Unclear,
            fmt::format("its service is {}, which is right only where the host has no NVSwitch",
                        excerpt(state)));
      return true;
    }
    // The state above sums these up.
    const bool is_detail =
        Wording(line).starts_with("loaded drop invocation docs process main tasks memory mem cpu cgroup");
    return (is_detail && contains(line, ":")) || line.starts_with("└─") || line.starts_with("├─");
  }

  /// The system's log leaves `level` out.
  bool read_message(std::string_view level, std::string_view message) {
    const Wording words(message);
    const bool is_error = level == "ERROR" || level == "CRITICAL" || level == "FATAL";
    // It starts by listing its options, some of which say what to do after a failure.
    const bool is_option = contains(message, " = ");
    const bool tells_of_failure =
        !is_option && (words.has("abort aborting degraded excluded failed failure fatal unable") ||
                       contains(message, "don't match") || (level.empty() && words.has("error")));
    if (contains(message, kNoSwitchFound)) {
      add(Severity::Unclear, "it found no NVSwitch, and a machine without any does not need it");
      found_no_switch();
    } else if (is_error || tells_of_failure) {
      const bool is_fatal = words.has("fatal") && !words.has("non");
      add(is_fatal ? Severity::Failure : Severity::Warning, message);
    } else if (level == "WARNING") {
      add(Severity::Unclear, message);
    } else if (level.empty() && !is_option && !contains(message, "Detected ")) {
      return !words.tells_of_trouble();
    }
    return true;
  }

  void add(Severity severity, std::string_view text) {
    if (has_no_switch_ && severity == Severity::Warning) severity = Severity::Unclear;
    draft_.report({ReportSource::FabricManager, severity, "Fabric Manager: " + excerpt(text)});
  }

  /// That explains why the service fails.
  void found_no_switch() {
    if (std::exchange(has_no_switch_, true)) return;
    for (StatusReport& report : draft_.snapshot.reports) {
      if (report.source == ReportSource::FabricManager && report.severity == Severity::Warning)
        report.severity = Severity::Unclear;
    }
  }

  bool is_in_status_ = false;
  bool has_no_switch_ = false;
};

}  // namespace

std::unique_ptr<OutputReader> fabric_manager_reader(PasteDraft& draft) {
  return std::make_unique<FabricManagerReader>(draft);
}

}  // namespace nvlsim
