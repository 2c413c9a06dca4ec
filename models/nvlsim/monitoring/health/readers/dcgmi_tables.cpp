// The tables of `dcgmi nvlink -e` and `dcgmi health`, boxed or as JSON. Both forms are a tree of labels with
// values, and are read as its rows from the top.
#include <utility>

#include "nvlsim/data/trace/value.h"
#include "nvlsim/monitoring/health/readers/dcgm_values.h"
#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/scanner.h"
#include "nvlsim/monitoring/health/readers/wording.h"
#include "nvlsim/monitoring/telemetry/dcgmi.h"

namespace nvlsim {
namespace {

struct TableRow {
  std::string_view label;  // empty where a message goes on
  std::string_view value;
  bool is_nested;
};

class ErrorTable {
 public:
  explicit ErrorTable(PasteDraft& draft) : draft_(draft) {}

  bool read(const TableRow& row) {
    LineScanner scanner(row.label);
    if (gpu_ == nullptr && scanner.take("GPU")) {
      gpu_ = &draft_.device(DeviceKind::Gpu, scanner.number().value_or(-1));
      return true;
    }
    if (gpu_ == nullptr) return false;
    if (row.is_nested) return read_counter(row);
    const std::optional<int> link = scanner.take("Link") ? scanner.number() : std::nullopt;
    block_ = link                          ? &PasteDraft::link(*gpu_, *link).values
             : row.label == "Error Detail" ? &gpu_->totals
                                           : nullptr;
    return block_ != nullptr;
  }

 private:
  bool read_counter(const TableRow& row) {
    static const auto slots = slots_by([](const Counter& each) { return each.dcgmi_label; });
    if (block_ == nullptr) return false;
    const auto known = slots.find(canonical(row.label));
    if (known == slots.end()) {
      draft_.store_unknown(row.label, row.value);
    } else if (!PasteDraft::store(*block_, known->second, row.value)) {
      gpu_->has_blank_errors = true;
    }
    return true;
  }

  PasteDraft& draft_;
  DeviceReading* gpu_ = nullptr;
  CounterValues* block_ = nullptr;
};

/// Its rows go from a kind of entity to its number, to each system that has incidents, and to their messages.
class HealthTable {
 public:
  explicit HealthTable(PasteDraft& draft) : draft_(draft) {}

  bool read(const TableRow& row) {
    if (row.label.empty()) {
      if (incident_) incident_->message.append(row.value) += ' ';
      return incident_.has_value();
    }
    end_incident();
    if (row.value.empty()) return read_heading(row.label);
    if (row.value == "Healthy") {
      if (row.label == "Overall Health")
        draft_.report({ReportSource::DcgmHealth, Severity::Note,
                       "dcgmi health finds nothing, but does not say whether it watches the links"});
      return true;
    }
    if (row.value != "Warning" && row.value != "Failure") return false;
    const Severity severity = row.value == "Warning" ? Severity::Warning : Severity::Failure;
    // Older versions write "GPU ID: 3".
    LineScanner scanner(row.label);
    scanner.take("GPU ID:");
    const std::optional<int> number = scanner.number();
    if (number && kind_) place_ = PortName{*kind_, draft_.device(*kind_, *number).index};
    if (number || row.label == "Overall Health") {
      overall_ = std::max(overall_, severity);
    } else {
      incident_ = {std::string(row.label), severity};
    }
    return true;
  }

  /// The table may have been cut before the incident that explains its verdict.
  void end() {
    end_incident();
    if (overall_ > explained_) draft_.report(dcgm_incident(std::nullopt, "the machine", overall_, ""));
  }

 private:
  struct Incident {
    std::string system;
    Severity severity;
    std::string message;
  };

  bool read_heading(std::string_view label) {
    if (label == "Errors") return true;
    place_.reset();
    kind_ = label == "GPU"      ? std::optional(DeviceKind::Gpu)
            : label == "Switch" ? std::optional(DeviceKind::NvSwitch)
                                : std::nullopt;
    return kind_ || Wording(label).starts_with("gpu vgpu link cpu connectx");
  }

  void end_incident() {
    if (!incident_) return;
    const auto [system, severity, message] = *std::exchange(incident_, std::nullopt);
    explained_ = std::max(explained_, severity);
    if (!read_links_down(message)) draft_.report(dcgm_incident(place_, system, severity, trim(message)));
  }

  /// Whether these are all of the incidents, which dcgmi joins with commas. The wiring says which of the
  /// links should be up, so they go to the rules on links.
  bool read_links_down(std::string_view message) {
    if (!place_ || place_->kind != DeviceKind::Gpu) return false;
    bool are_all_links = true;
    for (const std::string_view incident : split(message, ',')) {
      LineScanner scanner(incident);
      const std::optional<int> link = scanner.number_after("NvLink link ");
      const bool is_down = link && scanner.take("is currently down");
      if (is_down)
        draft_.device(place_->kind, place_->device).reported_down.insert(PasteDraft::link_number(*link));
      are_all_links &= is_down;
    }
    return are_all_links;
  }

  PasteDraft& draft_;
  std::optional<DeviceKind> kind_ = DeviceKind::Gpu;
  std::optional<PortName> place_;
  std::optional<Incident> incident_;
  Severity overall_ = Severity::Note;
  Severity explained_ = Severity::Note;
};

class DcgmiTableReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    if (line.text == kDcgmiHealthTitle) return read_row({line.text});
    if (!line.text.starts_with('|')) {
      if (!line.text.starts_with('+')) end_output();
      return false;
    }
    const std::vector<std::string_view> cells = split(line.text, '|');
    LineScanner label(cells[1]);
    const bool is_nested = label.take("->");
    return read_row({label.rest(), cells.size() > 2 ? trim(cells[2]) : "", is_nested});
  }

  bool read_row(const TableRow& row) {
    if (row.label == kDcgmiErrorsTitle || row.label == kDcgmiHealthTitle) {
      end_output();
      if (row.label == kDcgmiErrorsTitle) errors_.emplace(draft_);
      if (row.label == kDcgmiHealthTitle) health_.emplace(draft_);
      return true;
    }
    // Some versions print no title.
    if (!health_ && row.label.starts_with("Overall Health")) read_row({kDcgmiHealthTitle});
    if (LineScanner older(row.label); health_ && older.take("Overall Health:"))
      return health_->read({"Overall Health", older.rest()});
    return errors_ ? errors_->read(row) : health_ && health_->read(row);
  }

  void end_output() override {
    if (health_) health_->end();
    health_.reset();
    errors_.reset();
  }

 private:
  std::optional<ErrorTable> errors_;
  std::optional<HealthTable> health_;
};

bool read_json_rows(const Value& nodes, int depth, DcgmiTableReader& table) {
  constexpr int kDeepest = 4;
  bool is_understood = depth <= kDeepest;
  nodes.for_each_member([&](const std::string& label, const Value& node) {
    is_understood &= table.read_row({label, node["value"].label(), depth > 0});
    for (const Value* more : node["overflow"].items) is_understood &= table.read_row({"", more->label()});
    if (depth <= kDeepest) is_understood &= read_json_rows(node["children"], depth + 1, table);
  });
  return is_understood;
}

}  // namespace

std::unique_ptr<OutputReader> dcgmi_table_reader(PasteDraft& draft) {
  return std::make_unique<DcgmiTableReader>(draft);
}

bool read_dcgmi_json(std::string_view document, PasteDraft& draft) {
  if (!contains(document, kDcgmiErrorsTitle) && !contains(document, kDcgmiHealthTitle)) return false;
  ValuePool pool;
  const Value& root = parse_json(document, pool);
  DcgmiTableReader table(draft);
  bool is_understood = root["body"].type == Value::Type::Map;
  for (const Value* title : root["header"].items) is_understood &= table.read_row({title->label()});
  is_understood &= read_json_rows(root["body"], 0, table);
  table.end_output();
  return is_understood;
}

}  // namespace nvlsim
