#include <algorithm>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/units.h"
#include "nvlsim/health/paste_readers.h"
#include "nvlsim/health/scanner.h"
#include "nvlsim/telemetry/kernel_log.h"
#include "nvlsim/topology/names.h"

namespace nvlsim {
namespace {

struct MetricLine {
  std::string name;                           // canonical, and without DCGM's prefix
  std::map<std::string, std::string> labels;  // by their names in lower case
  std::string_view value;
  bool has_time;
};

/// From after the opening quote.
std::string take_label_value(std::string_view& text) {
  std::string value;
  for (; !text.empty() && text.front() != '"'; text.remove_prefix(1)) {
    if (text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
    value += text.front();
  }
  if (text.empty()) throw InputError("found a label without its closing quote");
  text.remove_prefix(1);
  return value;
}

MetricLine parse_metric(std::string_view line) {
  LineScanner scanner(line.substr(kDcgmPrefix.size()));
  MetricLine metric{.name = canonical(*scanner.up_to("{"))};
  while (!scanner.take("}")) {
    const std::optional<std::string_view> key = scanner.up_to("=");
    if (!key || !scanner.rest().starts_with('"'))
      throw InputError("found {}; expected NAME{{label=\"value\",...}} VALUE", in_quotes(line));
    std::string_view rest = scanner.rest().substr(1);
    metric.labels[lower_case(*key)] = take_label_value(rest);
    scanner = LineScanner(rest);
    scanner.take(",");
  }
  const std::size_t blank = scanner.rest().find(' ');
  metric.value = scanner.rest().substr(0, blank);
  metric.has_time = blank != std::string_view::npos;
  return metric;
}

/// A switch's label repeats its name: nvswitch="nvswitch2".
std::int64_t numbered_label(MetricLine& metric, const std::string& label) {
  LineScanner scanner(metric.labels[label]);
  scanner.take(label);
  return with_context("the label " + label, [&] { return parse_integer(scanner.rest()); });
}

DeviceReading& device_of(MetricLine& metric, PasteDraft& draft) {
  if (metric.labels.contains("nvswitch"))
    return draft.device(DeviceKind::NvSwitch, numbered_label(metric, "nvswitch"));
  DeviceReading& gpu = draft.device(DeviceKind::Gpu, numbered_label(metric, "gpu"));
  // The series of a link spell these labels otherwise.
  PasteDraft::identify(gpu, metric.labels["modelname"] + metric.labels["model_name"],
                       metric.labels["uuid"] + metric.labels["gpu_uuid"]);
  if (metric.labels.contains("pci_bus_id")) gpu.bus_id = plain_bus_id(metric.labels["pci_bus_id"]);
  return gpu;
}

/// Turns the name of an older field of one link, which ends in _L3, into that of its total.
std::optional<int> take_link_suffix(std::string& name) {
  const std::size_t suffix = name.rfind("_l");
  if (suffix == std::string::npos) return std::nullopt;
  const std::optional<int> link = number_after("_l", name.substr(suffix));
  if (link) name.replace(suffix, name.size(), "_total");
  return link;
}

void log_last_code(const DeviceReading& device, CounterId id, PasteDraft& draft) {
  const Count code = value_of(device.totals, {id}).value_or(0);
  const DeviceKind kind = id == CounterId::LastXid ? DeviceKind::Gpu : DeviceKind::NvSwitch;
  const auto is_logged = [&](const KernelMessage& message) {
    return message.source == kind && message.device == device.index &&
           static_cast<Count>(message.code) == code;
  };
  if (code == 0 || std::ranges::any_of(draft.snapshot.log, is_logged)) return;
  draft.snapshot.log.push_back({.source = kind,
                                .device = device.index,
                                .bus_id = device.bus_id,
                                .code = static_cast<int>(code),
                                .is_fatal = id == CounterId::LastFatalSxid || code == kXidLinkEvent,
                                .text = "the last that DCGM saw, however long ago"});
}

}  // namespace

bool read_exporter_line(std::string_view line, PasteDraft& draft) {
  static const auto slots = slots_by([](const Counter& row) { return row.dcgm.name; });
  static const auto older_slots = slots_by([](const Counter& row) { return row.dcgm.older_name; });
  const std::size_t brace = line.find('{');
  if (!line.starts_with(kDcgmPrefix) || brace == std::string_view::npos || line.find(' ') < brace - 1)
    return false;
  MetricLine metric = parse_metric(line);
  const std::optional<int> link = take_link_suffix(metric.name);
  const bool is_older = older_slots.contains(metric.name);
  if (!is_older && !slots.contains(metric.name)) {
    const bool is_about_links =
        metric.name.starts_with("dev_nvlink") || metric.name.starts_with("dev_nvswitch");
    if (is_about_links) draft.store_unknown(line.substr(0, brace), metric.value);
    return true;
  }
  const CounterSlot slot = (is_older ? older_slots : slots).at(metric.name);
  DeviceReading& device = device_of(metric, draft);
  if (counter(slot.id).is_rate()) return true;
  CounterValues* values = is_older ? &device.older_totals : &device.totals;
  if (link) values = &PasteDraft::link(device, *link).values;
  if (metric.labels.contains("nvlink"))
    values = &PasteDraft::link(device, numbered_label(metric, "nvlink")).values;
  // Of a time series, the last value counts.
  if (metric.has_time) values->erase(slot);
  PasteDraft::store(*values, slot, metric.value);
  if (counter(slot.id).form == CounterForm::LastCode) log_last_code(device, slot.id, draft);
  return true;
}

}  // namespace nvlsim
