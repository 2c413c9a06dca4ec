#include "nvlsim/monitoring/health/readers/dcgm_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/health/readers/fabric_state.h"
#include "nvlsim/monitoring/health/readers/wording.h"
#include "nvlsim/monitoring/telemetry/dcgm_fields.h"
#include "nvlsim/monitoring/telemetry/kernel_codes.h"

namespace nvlsim {
namespace {

using Reports = std::vector<StatusReport>;

Reports unless_zero(Count value, StatusReport report) {
  return value == 0 ? Reports() : Reports{std::move(report)};
}

Reports recovery_action(Count action) {
  return unless_zero(action, recovery_action_report(std::to_string(action)));
}
Reports switch_reset(Count is_needed) {
  return unless_zero(is_needed, {ReportSource::Driver, Severity::Failure, "the switch needs a reset"});
}
Reports fatal_port_errors(Count count) {
  return unless_zero(count, {ReportSource::Driver, Severity::Failure, "the port has had a fatal error"});
}
Reports other_port_errors(Count count) {
  return unless_zero(
      count, {ReportSource::Driver, Severity::Warning, "the port has had an error that was not fatal"});
}

/// A field that holds a state, and no count of the catalogue.
struct StateField {
  std::string_view name;
  std::string_view in_dmon;
  Reports (*reports)(Count);           // or else
  std::span<const LinkStatus> states;  // of a link, by the field's value
};

constexpr std::array kGpuLinkStates{LinkStatus::Down, LinkStatus::Up, LinkStatus::Asleep};
/// Off, safe, active and error. A port in safe mode has not finished training.
constexpr std::array kSwitchLinkStates{LinkStatus::Disabled, LinkStatus::Down, LinkStatus::Up,
                                       LinkStatus::Down};

constexpr auto kStateFields = std::to_array<StateField>({
    {"DCGM_FI_DEV_FABRIC_MANAGER_STATUS", "FMSTA", fabric_manager_status_reports},
    {"DCGM_FI_DEV_FABRIC_MANAGER_ERROR", "FMFRC", fabric_manager_error_reports},
    {"DCGM_FI_DEV_FABRIC_MANAGER_ERROR_CODE", "FMFRC", fabric_manager_error_reports},
    {"DCGM_FI_DEV_FABRIC_HEALTH_MASK", "FMHMSK", fabric_health_mask_reports},
    {"DCGM_FI_DEV_FABRIC_HEALTH_SUMMARY", "FMHSUM", fabric_health_summary_reports},
    {"DCGM_FI_DEV_GPU_RECOVERY_ACTION", "GPURECOV", recovery_action},
    {"DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION", "GPURECOV", recovery_action},
    {"DCGM_FI_DEV_NVSWITCH_RESET_REQUIRED", "SWRSTRQ", switch_reset},
    {"DCGM_FI_DEV_NVSWITCH_LINK_FATAL_ERRORS", "SWLNKFE", fatal_port_errors},
    {"DCGM_FI_DEV_NVSWITCH_LINK_NON_FATAL_ERRORS", "SWLNKNF", other_port_errors},
    {"DCGM_FI_DEV_NVLINK_GET_STATE", "NVLSTA", nullptr, kGpuLinkStates},
    {"DCGM_FI_DEV_NVSWITCH_LINK_STATUS", "SWNVLNKST", nullptr, kSwitchLinkStates},
});

const StateField* state_field(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kStateFields, [&](const StateField& field) { return field.name == name || field.in_dmon == name; });
  return found != kStateFields.end() ? found : nullptr;
}

void store_state(PasteDraft& draft, const StateField& field, const DcgmValue& value) {
  // DCGM's own errors, and a state that it does not know, are negative.
  if (value.text.starts_with('-')) return draft.store_unknown(field.name, value.text);
  const std::optional<Count> code = with_context(field.name, [&] { return count_in(value.text); });
  if (!code) return;
  if (field.reports != nullptr) {
    for (StatusReport& report : field.reports(*code)) {
      report.place = value.place;
      draft.report(std::move(report));
    }
  } else if (*code < field.states.size() && !value.place.is_whole_device()) {
    LinkReading& link =
        PasteDraft::link(draft.device(value.place.kind, value.place.device), value.place.link);
    const LinkStatus status = field.states[*code];
    // In a time series, a link that was ever down counts as down.
    if (value.is_sample && link.mbytes_per_s == 0 && link.status != LinkStatus::Down) link.status = status;
    if (!value.is_sample || link.mbytes_per_s != 0) PasteDraft::set_state(link, status);
  } else {
    draft.report({ReportSource::UnknownCounter, Severity::Unclear,
                  fmt::format("{} is {}, which is no state of a link that it names", field.name, *code),
                  value.place});
  }
}

void store_counter(PasteDraft& draft, const DcgmField& field, const DcgmValue& value) {
  DeviceReading& device = draft.device(value.place.kind, value.place.device);
  const Counter& row = counter(field.slot.id);
  if (row.is_rate()) return;
  if (row.form == CounterForm::LastCode) {
    const std::optional<Count> code = with_context(row.name, [&] { return count_in(value.text); });
    if (!code) return;
    device.totals[field.slot] = *code;
    return log_dcgm_code(draft, value.place, row.id, *code);
  }
  const int link = field.link.value_or(value.place.link);
  CounterValues& values = link != PortName::kWholeDevice ? PasteDraft::link(device, link).values
                          : field.is_older               ? device.older_totals
                                                         : device.totals;
  const bool has_value =
      (value.is_sample ? PasteDraft::store_sample : PasteDraft::store)(values, field.slot, value.text);
  device.has_blank_errors |= !has_value && row.is_error();
}

}  // namespace

bool concerns_links(std::string_view field) {
  if (dcgm_field_named(field) || state_field(field) != nullptr) return true;
  if (field.starts_with("DCGM_")) {
    return Wording(field).has("nvlink fabric p2p xid sxid") || contains(field, "NVSWITCH_LINK") ||
           contains(field, "C2C_LINK_ERROR");
  }
  // dmon's names do not say what they count. These few are times and traffic.
  if (Wording(field).has("nlreclast nlrecbtwn nlplrrxc nlipxwa")) return false;
  return field.starts_with("NL") || field.starts_with("SWLNK") || field.starts_with("C2CLNKERR") ||
         field == "GNVERR";
}

void store_dcgm_value(PasteDraft& draft, const DcgmValue& value) {
  if (const std::optional<DcgmField> field = dcgm_field_named(value.field))
    return store_counter(draft, *field, value);
  draft.device(value.place.kind, value.place.device);
  if (const StateField* field = state_field(value.field)) return store_state(draft, *field, value);
  draft.store_unknown(value.field, value.text);
}

void log_dcgm_code(PasteDraft& draft, PortName place, CounterId kind, Count code) {
  constexpr Count kHighestCode = 99'999;
  const auto number = static_cast<int>(require_in_range(code, 0, kHighestCode, counter(kind).name));
  if (number == 0) return;
  const KernelCode* known = kind == CounterId::LastXid ? nvlink_kernel_code(number) : nullptr;
  draft.snapshot.log.push_back(
      {.source = place.kind,
       .device = place.device,
       .bus_id = draft.device(place.kind, place.device).bus_id,
       .code = number,
       .is_fatal = kind == CounterId::LastFatalSxid || (known != nullptr && known->is_fatal),
       .text = "the last that DCGM saw, however long ago"});
}

StatusReport dcgm_incident(std::optional<PortName> place, std::string_view system, Severity severity,
                           std::string_view message) {
  const Wording words(message);
  const bool is_of_other_system =
      Wording(system).has("pcie pmu mcu mem memory sm inforom thermal power connectx");
  // DCGM files IMEX under NVLink, and fails it on every machine that has no need to run it.
  const bool is_of_links =
      words.has("nvlink nvswitch fabric fallen") || (!is_of_other_system && !words.has("imex"));
  std::string text = fmt::format("DCGM {} {}{}{}", severity == Severity::Warning ? "warns of" : "fails",
                                 excerpt(system), message.empty() ? "" : ": ", excerpt(message));
  if (!is_of_links) {
    severity = severity == Severity::Warning ? Severity::Note : Severity::Unclear;
    text += " (not a fault of a link)";
  }
  return {ReportSource::DcgmHealth, severity, text, place};
}

}  // namespace nvlsim
