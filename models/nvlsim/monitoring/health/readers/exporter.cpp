// The page of dcgm-exporter, with the labels of any of its versions.
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/health/readers/dcgm_values.h"
#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/scanner.h"

namespace nvlsim {
namespace {

struct MetricLine {
  std::string_view name;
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
  LineScanner scanner(line);
  MetricLine metric{.name = *scanner.up_to("{")};
  while (!scanner.take("}")) {
    const std::optional<std::string_view> key = scanner.up_to("=");
    if (!key || !scanner.rest().starts_with('"'))
      throw InputError("found {}; expected NAME{{label=\"value\",...}} VALUE", in_quotes(line));
    std::string_view rest = scanner.rest().substr(1);
    metric.labels[lower_case(*key)] = take_label_value(rest);
    scanner = LineScanner(rest);
    scanner.take(",");
  }
  metric.value = scanner.word();
  metric.has_time = !scanner.rest().empty();
  return metric;
}

/// A switch's label repeats its name: nvswitch="nvswitch2".
std::int64_t numbered_label(MetricLine& metric, const std::string& label) {
  LineScanner scanner(metric.labels[label]);
  scanner.take(label);
  return with_context("the label " + label, [&] { return parse_integer(scanner.rest()); });
}

class ExporterReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    if (line.text.starts_with("# HELP DCGM_") || line.text.starts_with("# TYPE DCGM_")) return true;
    const std::size_t brace = line.text.find('{');
    if (!line.text.starts_with("DCGM_") || brace == std::string_view::npos || line.text.find(' ') < brace - 1)
      return false;
    MetricLine metric = parse_metric(line.text);
    if (metric.name == "DCGM_EXP_XID_ERRORS_COUNT") return read_xid_count(metric);
    if (metric.name == "DCGM_EXP_GPU_HEALTH_STATUS") return read_health(metric);
    if (concerns_links(metric.name))
      store_dcgm_value(draft_, {place_of(metric), metric.name, metric.value, metric.has_time});
    return true;
  }

 private:
  bool read_xid_count(MetricLine& metric) {
    if (count_in(metric.value) > 0U)
      log_dcgm_code(draft_, place_of(metric), CounterId::LastXid, numbered_label(metric, "xid"));
    return true;
  }

  bool read_health(MetricLine& metric) {
    constexpr Count kPass = 0;
    constexpr Count kWarn = 10;
    const Count result = count_in(metric.value).value_or(kPass);
    const std::string& watch = metric.labels["health_watch"];
    if (result != kPass) {
      draft_.report(dcgm_incident(place_of(metric), watch,
                                  result == kWarn ? Severity::Warning : Severity::Failure,
                                  metric.labels["health_error_code"]));
    }
    return true;
  }

  PortName place_of(MetricLine& metric) {
    const bool is_switch = metric.labels.contains("nvswitch");
    const DeviceKind kind = is_switch ? DeviceKind::NvSwitch : DeviceKind::Gpu;
    DeviceReading& device = draft_.device(kind, numbered_label(metric, is_switch ? "nvswitch" : "gpu"));
    if (const std::string& host = metric.labels["hostname"]; !host.empty()) device.host = printable(host);
    if (!is_switch) {
      // The series of a link spell these labels otherwise.
      PasteDraft::identify(device, metric.labels["modelname"] + metric.labels["model_name"],
                           metric.labels["uuid"] + metric.labels["gpu_uuid"]);
      if (metric.labels.contains("pci_bus_id")) device.bus_id = plain_bus_id(metric.labels["pci_bus_id"]);
    }
    const bool is_of_link = metric.labels.contains("nvlink");
    return {kind, device.index,
            is_of_link ? PasteDraft::link_number(numbered_label(metric, "nvlink")) : PortName::kWholeDevice};
  }
};

}  // namespace

std::string_view exporter_host(std::string_view line) {
  if (!line.starts_with("DCGM_")) return "";
  for (const std::string_view label : {"Hostname=\"", "hostname=\"", "instance=\""}) {
    const std::size_t at = line.find(label);
    if (at == std::string_view::npos) continue;
    line.remove_prefix(at + label.size());
    return line.substr(0, line.find('"'));
  }
  return "";
}

std::unique_ptr<OutputReader> exporter_reader(PasteDraft& draft) {
  return std::make_unique<ExporterReader>(draft);
}

}  // namespace nvlsim
