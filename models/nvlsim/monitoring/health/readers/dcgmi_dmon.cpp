// dcgmi dmon: a header of short names, then a row for each entity at each sample.
#include "nvlsim/monitoring/health/readers/dcgm_values.h"
#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/scanner.h"
#include "nvlsim/monitoring/health/readers/wording.h"

namespace nvlsim {
namespace {

/// Two spaces or more part the cells, and one may stand inside a GPU's name.
std::vector<std::string_view> padded_cells(std::string_view row) {
  std::vector<std::string_view> cells;
  for (row = trim(row); !row.empty(); row = trim(row.substr(cells.back().size())))
    cells.push_back(row.substr(0, row.find("  ")));
  return cells;
}

class DcgmiDmonReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    LineScanner scanner(line.text);
    if (scanner.take("#") && scanner.take("Entity")) {
      const std::vector<std::string_view> names = words_of(scanner.rest());
      columns_.assign(names.begin(), names.end());
      return true;
    }
    if (columns_.empty()) return false;
    // The header's second line gives the units.
    const std::string first = lower_case(LineScanner(line.text).word());
    return first == "id" || line.text == "dmon was stopped due to receiving a signal" || read_row(line);
  }

  bool owns(const OutputLine& line) const override {
    const std::vector<std::string_view> words = words_of(line.text);
    return !columns_.empty() && words.size() > 2 && words[0] == "GPU" && number_in<int>(words[1]) &&
           number_in<double>(words.back());
  }

  void end_output() override { columns_.clear(); }

 private:
  bool read_row(const OutputLine& line) {
    LineScanner scanner(line.text);
    const Wording entity(scanner.word());
    const std::optional<int> number = scanner.number();
    if (!number || !entity.starts_with("gpu sw switch cpu")) return false;
    const std::optional<int> link = scanner.take("LINK") ? scanner.number() : std::nullopt;
    std::vector<std::string_view> cells = words_of(scanner.rest());
    if (cells.size() != columns_.size()) {
      cells = padded_cells(line.pasted.text);
      cells.erase(cells.begin());
    }
    if (cells.size() != columns_.size() || scanner.rest().starts_with(':')) return false;
    // A CPU has no links here, and a MIG instance has its GPU's.
    if (entity.has("cpu i ci")) return true;
    const PortName place{entity.has("gpu") ? DeviceKind::Gpu : DeviceKind::NvSwitch, *number,
                         link ? PasteDraft::link_number(*link) : PortName::kWholeDevice};
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (concerns_links(columns_[column]))
        store_dcgm_value(draft_, {place, columns_[column], cells[column], true});
    }
    return true;
  }

  std::vector<std::string> columns_;
};

}  // namespace

std::unique_ptr<OutputReader> dcgmi_dmon_reader(PasteDraft& draft) {
  return std::make_unique<DcgmiDmonReader>(draft);
}

}  // namespace nvlsim
