// The tables of nvidia-smi: the CSV of --query-gpu with the fabric's fields, and the overview.
#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/health/readers/fabric_state.h"
#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/wording.h"

namespace nvlsim {
namespace {

class SmiCsvReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    std::vector<std::string> cells;
    for (const std::string_view cell : split(line.text, ',')) cells.emplace_back(trim(cell));
    if (std::ranges::any_of(cells, is_fabric_field)) {
      fields_ = std::move(cells);
      return true;
    }
    const bool is_row = cells.size() == fields_.size() && read_row(cells);
    if (!is_row) end_output();
    return is_row;
  }

  void end_output() override { fields_.clear(); }

 private:
  static bool is_fabric_field(std::string_view name) {
    return name.starts_with("fabric.") && !contains(name, " ");
  }

  bool read_row(const std::vector<std::string>& cells) {
    std::vector<StatusReport> reports;
    std::string of_gpu;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const std::string_view field = fields_[column];
      const std::string& value = cells[column];
      if (field == "index") of_gpu = fmt::format("GPU {}: ", excerpt(value));
      if (is_fabric_field(field)) {
        const std::optional<StatusReport> report = fabric_report(field.substr(field.rfind('.') + 1), value);
        // Under a single column, any line could pass for the name of an error.
        const bool is_doubtful = cells.size() == 1 && value != "True" && !Wording(value).tells_of_trouble();
        if (!report || (is_doubtful && report->severity == Severity::Failure)) return false;
        reports.push_back(*report);
      } else if (field == "gpu_recovery_action" && value != "None" && !says_no_value(value)) {
        reports.push_back(recovery_action_report(value));
      } else if (!says_no_value(value) && Wording(value).tells_of_trouble()) {
        return false;
      }
    }
    for (StatusReport& report : reports) {
      if (!report.text.empty()) report.text.insert(0, of_gpu);
      draft_.report(std::move(report));
    }
    return true;
  }

  std::vector<std::string> fields_;
};

/// It says nothing of the links, unless a GPU does not answer.
class SmiOverviewReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    if (line.text.starts_with("| NVIDIA-SMI ")) is_in_table_ = true;
    if (!line.text.starts_with('|') && !line.text.starts_with('+')) is_in_table_ = false;
    const bool is_row = is_in_table_ && line.text.starts_with('|');
    return is_row && !Wording(line.text).tells_of_trouble();
  }

  void end_output() override { is_in_table_ = false; }

 private:
  bool is_in_table_ = false;
};

}  // namespace

std::unique_ptr<OutputReader> smi_csv_reader(PasteDraft& draft) {
  return std::make_unique<SmiCsvReader>(draft);
}

std::unique_ptr<OutputReader> smi_overview_reader(PasteDraft& draft) {
  return std::make_unique<SmiOverviewReader>(draft);
}

}  // namespace nvlsim
