#include "nvlsim/monitoring/telemetry/metrics.h"

#include <fmt/core.h>

#include <iomanip>
#include <set>
#include <sstream>

#include "nvlsim/monitoring/telemetry/kernel_codes.h"

namespace nvlsim {
namespace {

std::string quoted_label(std::string_view text) {
  std::ostringstream escaped;
  escaped << std::quoted(text);
  return escaped.str();
}

/// The exporter spells the last Xid out in two labels, so each code has a series of its own.
std::string xid_labels(Count code) {
  const char* title = code == 0 ? "No Error" : nvlink_kernel_code(static_cast<int>(code))->in_exporter;
  return fmt::format(R"(,err_code="{}",err_msg="{}")", code, title);
}

/// Both formats want the lines of one metric together, and within it those of one series.
class MetricFamilies {
 public:
  /// `stamp` follows each value.
  void add(const Snapshot& snapshot, const std::string& stamp) {
    for (const auto& [number, gpu] : snapshot.gpus) {
      const PortName name{DeviceKind::Gpu, number};
      const std::string labels = fmt::format(
          R"(gpu="{0}",UUID="{1}",pci_bus_id="{2}",device="nvidia{0}",modelName={3},hostname="{4}")",
          gpu.index, gpu.uuid, gpu.bus_id, quoted_label(gpu.name), gpu.host);
      add_values(name, labels, gpu.totals, false, stamp);
      add_values(name, labels, gpu.older_totals, true, stamp);
    }
    for (const auto& [number, chip] : snapshot.switches) {
      if (!chip.is_known_to_dcgm()) continue;
      const std::string labels = fmt::format(R"(nvswitch="nvswitch{}",hostname="{}")", number, chip.host);
      add_values({DeviceKind::NvSwitch, number}, labels, chip.totals, false, stamp);
      for (const auto& [port, link] : chip.links)
        add_values({DeviceKind::NvSwitch, number, port}, fmt::format(R"(nvlink="{}",{})", port, labels),
                   link.values, false, stamp);
    }
  }

  std::string text(std::string_view type_of_counts) const {
    std::string text;
    for (const auto& [metric, series] : families_) {
      const Counter& row = counter(metric.slot.id);
      const bool is_gauge =
          row.is_ber() || row.form == CounterForm::Rate || row.form == CounterForm::LastCode;
      text += fmt::format("# HELP {0} {1} ({2})\n# TYPE {0} {3}\n", metric.name(), row.meaning, row.unit,
                          is_gauge ? "gauge" : type_of_counts);
      for (const auto& [place, lines] : series) text += lines;
    }
    return text;
  }

 private:
  struct Metric {
    CounterSlot slot;
    bool is_older;

    auto operator<=>(const Metric&) const = default;
    std::string name() const {
      const DcgmNames& names = counter(slot.id).dcgm;
      return std::string(kDcgmPrefix) + with_element(is_older ? names.older_name : names.name, slot.element);
    }
  };

  void add_values(PortName place, const std::string& labels, const CounterValues& values, bool are_older,
                  const std::string& stamp) {
    for (const auto& [slot, value] : values) {
      const Metric metric{slot, are_older};
      const std::string own_labels = slot.id == CounterId::LastXid ? xid_labels(value) : "";
      families_[metric][{place, own_labels}] +=
          fmt::format("{}{{{}{}}} {}{}\n", metric.name(), labels, own_labels, value, stamp);
    }
  }

  using Series = std::pair<PortName, std::string>;
  std::map<Metric, std::map<Series, std::string>> families_;
};

}  // namespace

std::string format_exporter(const Snapshot& snapshot) {
  MetricFamilies families;
  families.add(snapshot, "");
  return families.text("counter");
}

std::string format_openmetrics(const Host& host, std::size_t last, std::int64_t epoch_s) {
  MetricFamilies families;
  for (std::size_t reading = 0; reading <= last; ++reading) {
    const Time time = host.times()[reading];
    families.add(host.snapshot(reading),
                 fmt::format(" {}.{:09}", epoch_s + time / kSecond, time % kSecond / kNanosecond));
  }
  // OpenMetrics gives the type `counter` only to names that end in _total, which DCGM's do not.
  return families.text("unknown") + "# EOF\n";
}

std::string format_counter_csv(const Host& host, std::size_t last) {
  std::set<CounterSlot> columns;
  host.snapshot(last).for_each_link([&](PortName /*port*/, const LinkReading& link) {
    for (const auto& [slot, value] : link.values) columns.insert(slot);
  });
  std::string text = "time_us,port,peer,up,speed_MBps";
  for (const CounterSlot slot : columns) text += "," + slot_name(slot);
  for (std::size_t reading = 0; reading <= last; ++reading) {
    host.snapshot(reading).for_each_link([&](PortName port, const LinkReading& link) {
      if (!link.peer) return;
      text += fmt::format("\n{},{},{},{:d},{}", in_units(host.times()[reading], kMicrosecond), port.text(),
                          link.peer->text(), link.status != LinkStatus::Down, link.mbytes_per_s);
      for (const CounterSlot slot : columns) {
        const std::optional<Count> value = value_of(link.values, slot);
        text += value ? fmt::format(",{}", *value) : ",";
      }
    });
  }
  return text + "\n";
}

}  // namespace nvlsim
