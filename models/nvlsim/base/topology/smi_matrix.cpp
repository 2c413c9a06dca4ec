#include "nvlsim/base/topology/smi_matrix.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <functional>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/topology/names.h"
#include "nvlsim/base/topology/routes.h"

namespace nvlsim {
namespace {

struct Row {
  std::string where;
  int gpu;
  std::vector<std::string> cells;
  bool is_of_p2p;
};

struct Paste {
  std::vector<Row> rows;
  int last_in_header = -1;
};

Paste find_rows(std::string_view text, const std::string& source) {
  Paste paste;
  int line_number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++line_number;
    const std::vector<std::string> words = matrix_words(line);
    if (words.empty() || trim(line).starts_with('#')) continue;
    const std::optional<int> gpu = number_after("gpu", words.front());
    if (gpu && std::ranges::find(words, "x") != words.end()) {
      paste.rows.push_back({fmt::format("{}:{}", source, line_number),
                            *gpu,
                            {words.begin() + 1, words.end()},
                            is_p2p_row(words)});
    } else if (paste.rows.empty() && std::ranges::find(words, "gpu1") != words.end()) {
      for (const std::string_view word : words) {
        paste.last_in_header = number_after("gpu", word).value_or(paste.last_in_header);
      }
    }
  }
  // A matrix of `topo -p2p` may stand beside it. Alone, that is refused for its cells.
  if (!std::ranges::all_of(paste.rows, &Row::is_of_p2p))
    std::erase_if(paste.rows, std::mem_fn(&Row::is_of_p2p));
  return paste;
}

int read_cell(std::string_view cell, int row, int column) {
  if (row == column) {
    if (cell == "x") return 0;
    throw InputError("found {} under GPU{}; expected X, with the columns in the order of the rows",
                     in_quotes(cell), column);
  }
  const std::optional<int> links = nvlinks_in_cell(cell);
  if (!links || *links > kMaxEndpointPorts) {
    throw InputError("found {} under GPU{}; expected NV1 to NV{}, SYS, NODE, PHB, PXB or PIX",
                     in_quotes(cell), column, kMaxEndpointPorts);
  }
  return *links;
}

std::vector<int> read_row(const Row& row, int gpus, const NvlinkMatrix& above) {
  if (std::ssize(row.cells) < gpus) throw InputError("found {} cells; expected {}", row.cells.size(), gpus);
  const auto is_nvlink_cell = [](std::string_view cell) { return number_after("nv", cell).has_value(); };
  if (std::any_of(row.cells.begin() + gpus, row.cells.end(), is_nvlink_cell)) {
    throw InputError("found an NV# cell past GPU{}, which has the last row; paste every GPU's row", gpus - 1);
  }
  std::vector<int> links(gpus);
  for (int column = 0; column < gpus; ++column) {
    links[column] = read_cell(row.cells[column], row.gpu, column);
    if (column < row.gpu && links[column] != above[column][row.gpu]) {
      throw InputError("GPU{} has {} NVLinks to GPU{}, whose row says {}", row.gpu, links[column], column,
                       above[column][row.gpu]);
    }
  }
  return links;
}

}  // namespace

NvlinkMatrix nvlink_matrix(const Topology& topology, const std::vector<int>& gpus) {
  const Routes routes(topology);
  NvlinkMatrix matrix;
  for (const int gpu : gpus) {
    std::vector<int>& row = matrix.emplace_back();
    for (const int other : gpus) row.push_back(nvlinks_between(topology, routes, gpu, other));
  }
  return matrix;
}

std::string format_smi_matrix(const NvlinkMatrix& matrix, std::string_view over_pcie) {
  std::string text;
  for (std::size_t column = 0; column < matrix.size(); ++column) text += fmt::format("\tGPU{}", column);
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    text += fmt::format("\nGPU{}", row);
    for (std::size_t column = 0; column < matrix.size(); ++column) {
      const int links = matrix[row][column];
      text +=
          links > 0 ? fmt::format("\tNV{}", links) : fmt::format("\t{}", row == column ? " X " : over_pcie);
    }
  }
  const bool uses_pcie = contains(text, over_pcie);
  text += "\n\nLegend:\n\n  X    = the GPU itself\n  NV#  = # NVLinks, direct or through switches\n";
  return uses_pcie ? fmt::format("{}  {}  = PCIe\n", text, over_pcie) : text;
}

std::vector<std::string> matrix_words(std::string_view line) {
  const auto parts_words = [](unsigned char c) { return std::isalnum(c) == 0; };
  std::string spaced = lower_case(line);
  std::ranges::replace_if(spaced, parts_words, ' ');
  const std::vector<std::string_view> words = words_of(spaced);
  return {words.begin(), words.end()};
}

std::optional<int> nvlinks_in_cell(std::string_view word) {
  constexpr std::array<std::string_view, 6> kPciePaths{"sys", "node", "phb", "pxb", "pix", "soc"};
  return std::ranges::count(kPciePaths, word) > 0 ? 0 : number_after("nv", word);
}

bool is_p2p_row(const std::vector<std::string>& words) {
  constexpr std::array<std::string_view, 8> kP2pCells{"x", "ok", "cns", "gns", "tns", "ns", "dr", "u"};
  const auto is_p2p_cell = [&](std::string_view word) { return std::ranges::count(kP2pCells, word) > 0; };
  return words.size() > 2 && number_after("gpu", words.front()) &&
         std::all_of(words.begin() + 1, words.end(), is_p2p_cell);
}

std::optional<int> link_mbytes_per_s_in(std::string_view text) {
  constexpr double kHighestGbytesPerS = 100'000;
  text = trim(text);
  const std::optional<double> gbytes_per_s = take_number<double>(text);
  const bool is_rate = gbytes_per_s >= 0 && gbytes_per_s <= kHighestGbytesPerS && trim(text) == "GB/s";
  return is_rate ? std::optional(static_cast<int>(std::lround(*gbytes_per_s * 1000))) : std::nullopt;
}

std::optional<int> read_link_mbytes_per_s(std::string_view text) {
  std::optional<int> highest;
  for_each_pasted_line(text, [&](const PastedLine& line, std::int64_t /*number*/) {
    const std::size_t colon = line.text.find(':');
    if (colon != std::string_view::npos && trim(line.text).starts_with("Link "))
      highest = std::max(highest, link_mbytes_per_s_in(line.text.substr(colon + 1)));
  });
  return highest > 0 ? highest : std::nullopt;
}

std::optional<NvlinkMatrix> read_smi_matrix(std::string_view text, std::string_view source) {
  const auto [rows, last_in_header] = find_rows(without_prefixes(text), printable(source));
  if (rows.empty()) return std::nullopt;
  const auto gpus = static_cast<int>(rows.size());
  if (gpus > kMaxEndpoints) {
    throw InputError("{}: more rows than the limit of {}", rows[kMaxEndpoints].where, kMaxEndpoints);
  }
  for (int gpu = 0; gpu < gpus; ++gpu) {
    if (rows[gpu].gpu == gpu) continue;
    throw InputError("{}: found the row of GPU{}; expected GPU{}, in one whole matrix", rows[gpu].where,
                     rows[gpu].gpu, gpu);
  }
  if (last_in_header >= gpus) {
    throw InputError("{}: the rows end at GPU{}, but the header goes on to GPU{}; paste every GPU's row",
                     rows.back().where, gpus - 1, last_in_header);
  }
  NvlinkMatrix matrix;
  for (const Row& row : rows)
    matrix.push_back(with_context(row.where, [&] { return read_row(row, gpus, matrix); }));
  return matrix;
}

}  // namespace nvlsim
