#include "nvlsim/topology/smi_matrix.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/topology/routes.h"

namespace nvlsim {
namespace {

using Words = std::vector<std::string_view>;

/// No GPU has been wired directly with more links than this.
constexpr int kMostDirectLinks = 18;
constexpr int kAssumedSwitchPorts = 64;

/// Pastes turn tabs into spaces, bars or commas, so anything but letters and digits parts two words.
Words words_of(std::string_view line) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0; };
  Words words;
  for (auto begin = std::ranges::find_if(line, in_word); begin != line.end();) {
    const auto end = std::find_if_not(begin, line.end(), in_word);
    words.emplace_back(begin, end);
    begin = std::find_if(end, line.end(), in_word);
  }
  return words;
}

/// 18 for "nv18" after "nv".
std::optional<int> number_after(std::string_view stem, std::string_view word) {
  if (!word.starts_with(stem)) return std::nullopt;
  int number = 0;
  const auto [rest, error] = std::from_chars(word.begin() + stem.size(), word.end(), number);
  return error == std::errc{} && rest == word.end() ? std::optional(number) : std::nullopt;
}

struct Row {
  std::string where;
  int gpu;
  Words cells;
};

struct Paste {
  std::vector<Row> rows;
  int last_in_header = -1;
};

Paste find_rows(std::string_view text, const std::string& source) {
  Paste paste;
  int line_number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++line_number;
    const Words words = words_of(line);
    if (words.empty() || trim(line).starts_with('#')) continue;
    const std::optional<int> gpu = number_after("gpu", words.front());
    if (gpu && std::ranges::find(words, "x") != words.end()) {
      paste.rows.push_back(
          {fmt::format("{}:{}", source, line_number), *gpu, {words.begin() + 1, words.end()}});
    } else if (paste.rows.empty() && std::ranges::find(words, "gpu1") != words.end()) {
      for (const std::string_view word : words) {
        paste.last_in_header = number_after("gpu", word).value_or(paste.last_in_header);
      }
    }
  }
  return paste;
}

int read_cell(std::string_view cell, int row, int column) {
  constexpr std::array<std::string_view, 6> kPciePaths{"sys", "node", "phb", "pxb", "pix", "soc"};
  if (row == column) {
    if (cell == "x") return 0;
    throw InputError("found {} under GPU{}; expected X", in_quotes(cell), column);
  }
  if (std::ranges::find(kPciePaths, cell) != kPciePaths.end()) return 0;
  const int links = number_after("nv", cell).value_or(0);
  if (links < 1 || links > kMaxEndpointPorts) {
    throw InputError("found {} under GPU{}; expected NV1 to NV{}, SYS, NODE, PHB, PXB or PIX",
                     in_quotes(cell), column, kMaxEndpointPorts);
  }
  return links;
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

/// Behind switches, two GPUs can use as many links as the poorer of them has.
bool fits_switches(const NvlinkMatrix& matrix, const std::vector<int>& widest) {
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < row; ++column) {
      if (matrix[row][column] != std::min(widest[row], widest[column])) return false;
    }
  }
  return true;
}

void wire_to_switches(Blueprint& blueprint, const std::vector<int>& links_of_gpu) {
  const int links_per_switch = std::max(1, kAssumedSwitchPorts / blueprint.layout.gpus);
  const int switches = (std::ranges::max(links_of_gpu) + links_per_switch - 1) / links_per_switch;
  blueprint.layout.switches = switches;
  for (std::size_t gpu = 0; gpu < links_of_gpu.size(); ++gpu) {
    for (int link = 0; link < links_of_gpu[gpu]; ++link) {
      blueprint.wires.push_back({.from = fmt::format("gpu{}", gpu),
                                 .to = fmt::format("switch{}", link % switches),
                                 .where = blueprint.where});
    }
  }
  blueprint.layout.pcie = std::ranges::min(links_of_gpu) == 0;
}

void wire_directly(Blueprint& blueprint, const NvlinkMatrix& matrix) {
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = row + 1; column < matrix.size(); ++column) {
      if (matrix[row][column] == 0) {
        blueprint.layout.pcie = true;
        continue;
      }
      blueprint.wires.push_back({.from = fmt::format("gpu{}", row),
                                 .to = fmt::format("gpu{}", column),
                                 .links = static_cast<double>(matrix[row][column]),
                                 .where = blueprint.where});
    }
  }
}

/// The first generation whose GPUs have that many links. Bridged cards bring out fewer than their chip has.
int generation_for(int links, bool bridged) {
  if (links > 18) return 6;
  if (links > 12) return 4;
  if (links > (bridged ? 2 : 6)) return 3;
  return links > 4 || bridged ? 2 : 1;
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
  const bool uses_pcie = text.find(over_pcie) != std::string::npos;
  text += "\n\nLegend:\n\n  X    = the GPU itself\n  NV#  = # NVLinks, direct or through switches\n";
  return uses_pcie ? fmt::format("{}  {}  = PCIe\n", text, over_pcie) : text;
}

std::string without_terminal_codes(std::string_view text) {
  std::string plain;
  bool in_code = false;
  for (const char c : text) {
    if (c == '\x1b' || in_code) {
      in_code = std::isalpha(static_cast<unsigned char>(c)) == 0;
    } else {
      plain += c;
    }
  }
  return plain;
}

std::optional<NvlinkMatrix> read_smi_matrix(std::string_view text, std::string_view source) {
  const std::string lower = lower_case(without_terminal_codes(text));
  const auto [rows, last_in_header] = find_rows(lower, printable(source));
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

InferredSystem infer_system(const NvlinkMatrix& matrix, std::string_view source) {
  std::vector<int> widest;
  int most_if_direct = 0;
  for (const std::vector<int>& row : matrix) {
    widest.push_back(std::ranges::max(row));
    most_if_direct = std::max(most_if_direct, std::reduce(row.begin(), row.end()));
  }
  const int widest_cell = std::ranges::max(widest);
  const bool bridged = most_if_direct == widest_cell;
  const bool switched = !bridged && most_if_direct > kMostDirectLinks && fits_switches(matrix, widest);
  const int links = switched ? widest_cell : most_if_direct;

  InferredSystem system{
      .blueprint = {.layout = {.gpus = static_cast<int>(matrix.size())}, .where = printable(source)},
      .generation = generation_for(links, bridged)};
  system.generation_note = fmt::format(
      "took NVLink generation {}, as a GPU has {} links; --set link.generation={}", system.generation, links,
      system.generation == 4 ? "5 if it is a Blackwell" : "N changes it");
  if (switched) {
    wire_to_switches(system.blueprint, widest);
    system.switch_note = fmt::format("assumed NVSwitches ({}), as direct wiring would take {} links on a GPU",
                                     system.blueprint.layout.switches, most_if_direct);
  } else {
    wire_directly(system.blueprint, matrix);
    system.switch_note = "assumed no switch: the GPUs are wired directly";
  }
  return system;
}

}  // namespace nvlsim
