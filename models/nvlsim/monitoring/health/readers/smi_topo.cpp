// nvidia-smi topo -m. Unlike a matrix that describes a system, this one may lack its header and some rows.
#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/names.h"
#include "nvlsim/base/topology/smi_matrix.h"
#include "nvlsim/monitoring/health/readers/reader.h"

namespace nvlsim {
namespace {

class SmiTopoReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    const std::vector<std::string> words = matrix_words(line.text);
    return read_legend(line.text) || (words.size() > 1 && (read_header(words) || read_row(words)));
  }

  bool owns(const OutputLine& line) const override {
    const std::vector<std::string> words = matrix_words(line.text);
    return !words.empty() && number_after("gpu", words[0]) && std::ranges::count(words, "x") > 0;
  }

  void end_output() override {
    columns_ = 0;
    is_in_legend_ = false;
  }

 private:
  bool read_legend(std::string_view line) {
    if (line == "Legend:") is_in_legend_ = true;
    if (!is_in_legend_) return false;
    const std::vector<std::string_view> words = words_of(line);
    const bool explains_cell = words.size() > 2 && words[0].size() <= 4 && words[1] == "=";
    // `nvlsim topo` goes on with the system's bandwidth.
    const bool gives_bandwidth =
        line.starts_with("both ways links") ||
        (contains(line, "B/s ") && (line.starts_with("NVLink") || words[0] == "PCIe"));
    return explains_cell || gives_bandwidth;
  }

  bool read_header(const std::vector<std::string>& words) {
    if (words[0] != "gpu0" || (words[1] != "gpu1" && words[1] != "nic0" && words[1] != "cpu")) return false;
    columns_ = static_cast<int>(std::ranges::count_if(
        words, [](std::string_view word) { return number_after("gpu", word).has_value(); }));
    return true;
  }

  bool read_row(const std::vector<std::string>& words) {
    const std::span<const std::string> cells = std::span(words).subspan(1);
    // Of `topo -p2p`, only a row without a complaint is understood.
    if (is_p2p_row(words)) return std::ranges::count(cells, "ok") + 1 == std::ssize(cells);
    const std::optional<int> row = number_after("gpu", words[0]);
    if (!row) return is_row_of_network_card(cells);
    if (*row >= std::ssize(cells) || cells[*row] != "x") return false;
    DeviceReading& gpu = draft_.device(DeviceKind::Gpu, *row);
    const int columns = std::min(columns_ > 0 ? columns_ : kMaxEndpoints, static_cast<int>(cells.size()));
    for (int column = 0; column < columns; ++column) {
      if (column == *row) continue;
      const std::optional<int> links = nvlinks_in_cell(cells[column]);
      if (!links && columns_ == 0 && column > *row) break;
      if (!links) {
        throw InputError("found {} under GPU{}; expected NV#, SYS, NODE, PHB, PXB or PIX",
                         in_quotes(cells[column]), column);
      }
      if (gpu.nvlinks_to.try_emplace(column, *links).first->second != *links)
        throw InputError("the cell under GPU{} is another above; give two readings as two files", column);
    }
    return columns >= columns_;
  }

  /// Its name may take two words, as "mlx5_0" does.
  static bool is_row_of_network_card(std::span<const std::string> cells) {
    const auto is_over_pcie = [](std::string_view cell) { return cell == "x" || nvlinks_in_cell(cell) == 0; };
    return cells.size() > 2 && std::ranges::all_of(cells.subspan(1), is_over_pcie);
  }

  int columns_ = 0;  // of GPUs; 0 until a header has told
  bool is_in_legend_ = false;
};

}  // namespace

std::unique_ptr<OutputReader> smi_topo_reader(PasteDraft& draft) {
  return std::make_unique<SmiTopoReader>(draft);
}

}  // namespace nvlsim
