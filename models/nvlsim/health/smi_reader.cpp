#include <algorithm>
#include <cmath>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/units.h"
#include "nvlsim/health/paste_readers.h"
#include "nvlsim/health/scanner.h"
#include "nvlsim/topology/names.h"
#include "nvlsim/topology/smi_matrix.h"

namespace nvlsim {
namespace {

constexpr double kHighestGbytesPerS = 100'000;

/// People write "Replay/Recovery/CRC Errors" for three lines that are alike.
std::vector<std::string> labels_in(std::string_view text) {
  const std::vector<std::string_view> pieces = split(text, '/');
  const std::string_view last = pieces.back();
  const std::string_view noun = last.substr(std::min(last.size(), last.rfind(' ')));
  std::vector<std::string> labels;
  for (const std::string_view piece : std::span(pieces).first(pieces.size() - 1))
    labels.push_back(std::string(trim(piece)) + std::string(noun));
  labels.emplace_back(last);
  return labels;
}

void set_state(LinkReading& link, LinkStatus status, int mbytes_per_s) {
  const bool differs = link.status != status || (link.mbytes_per_s != 0 && link.mbytes_per_s != mbytes_per_s);
  if (link.status != LinkStatus::NotShown && differs)
    throw InputError("this link has another state above; give two readings as two files");
  link.status = status;
  link.mbytes_per_s = mbytes_per_s;
}

}  // namespace

bool SmiReader::read(std::string_view line) {
  // Drivers differ in the letter case of this line.
  if (contains(lower_case(line), "information as all links are inactive")) {
    current_gpu().all_links_down = true;
    return true;
  }
  return read_header(line) || read_links(line) || read_matrix(line);
}

bool SmiReader::read_header(std::string_view line) {
  LineScanner scanner(line);
  const std::optional<int> number = scanner.take("GPU") ? scanner.number() : std::nullopt;
  if (!number || !scanner.take(":")) return false;
  const std::optional<std::string_view> name = scanner.up_to("(UUID:");
  // People cut the UUID out, but then a line of prose looks the same.
  gpu_ = &draft_.device(DeviceKind::Gpu, *number);
  PasteDraft::identify(*gpu_, name.value_or(scanner.rest()), name ? scanner.up_to(")").value_or("") : "");
  return name.has_value();
}

bool SmiReader::read_links(std::string_view line) {
  LineScanner scanner(line);
  if (!scanner.take("Links") && !scanner.take("Link")) return false;
  const std::string_view numbers = scanner.up_to(":").value_or("");
  if (numbers.empty() || numbers.find_first_not_of("0123456789-, ") != std::string_view::npos) return false;
  for (const int link : NumberedName(fmt::format("link{}", numbers), {"link"}).numbers)
    read_fact(link, scanner.rest());
  return true;
}

void SmiReader::read_fact(int number, std::string_view fact) {
  static const auto slots = slots_by([](const Counter& row) { return row.smi_label; });
  DeviceReading& gpu = current_gpu();
  LineScanner scanner(fact);
  if (scanner.take("Remote Device")) {
    const std::optional<std::string_view> bus_id = scanner.up_to(": Link");
    const std::optional<int> far_link = scanner.number();
    if (!bus_id || !far_link)
      throw InputError("found {}; expected Remote Device BUS_ID: Link N", in_quotes(fact));
    gpu.remotes[PasteDraft::link_number(number)] = {plain_bus_id(*bus_id), *far_link};
    return;
  }
  LinkReading& link = PasteDraft::link(gpu, number);
  if (scanner.take("<inactive>")) return set_state(link, LinkStatus::Down, 0);
  if (scanner.take("<sleep>")) return set_state(link, LinkStatus::Asleep, 0);
  const std::size_t colon = fact.rfind(':');
  if (colon == std::string_view::npos) {
    const std::optional<std::string_view> rate = scanner.up_to("GB/s");
    const double gbytes_per_s = rate ? parse_number(*rate) : -1;
    if (gbytes_per_s < 0 || gbytes_per_s > kHighestGbytesPerS)
      throw InputError("found {} after the link; expected a rate in GB/s, <inactive>, or LABEL: VALUE",
                       in_quotes(fact));
    return set_state(link, gbytes_per_s > 0 ? LinkStatus::Up : LinkStatus::Down,
                     static_cast<int>(std::lround(gbytes_per_s * 1000)));
  }
  LineScanner reading(fact.substr(colon + 1));
  const std::string_view value = reading.up_to("KiB").value_or(trim(fact.substr(colon + 1)));
  for (const std::string& label : labels_in(fact.substr(0, colon))) {
    const auto known = slots.find(canonical(label));
    if (known != slots.end()) {
      PasteDraft::store(link.values, known->second, value);
    } else {
      draft_.store_unknown(label, value);
    }
  }
}

/// Unlike a matrix that describes a system, this one may lack its header and some of its rows.
bool SmiReader::read_matrix(std::string_view line) {
  const std::vector<std::string> words = matrix_words(line);
  if (words.size() < 2 || !words[0].starts_with("gpu")) return false;
  if (words[0] == "gpu0" && words[1] == "gpu1") {
    matrix_columns_ = static_cast<int>(std::ranges::count_if(
        words, [](std::string_view word) { return word.size() > 3 && word.starts_with("gpu"); }));
    return false;
  }
  const std::optional<int> row = number_after("gpu", words[0]);
  if (!row || *row >= std::ssize(words) - 1 || words[*row + 1] != "x") return false;
  DeviceReading& gpu = draft_.device(DeviceKind::Gpu, *row);
  const int columns =
      std::min(matrix_columns_ > 0 ? matrix_columns_ : kMaxEndpoints, static_cast<int>(words.size()) - 1);
  for (int column = 0; column < columns; ++column) {
    const std::optional<int> links = words[column + 1] == "x" ? 0 : nvlinks_in_cell(words[column + 1]);
    if (!links && matrix_columns_ == 0 && column > *row) break;
    if (!links)
      throw InputError("found {} under GPU{}; expected NV#, SYS, NODE, PHB, PXB or PIX",
                       in_quotes(words[column + 1]), column);
    if (column != *row) gpu.nvlinks_to[column] = *links;
  }
  return true;
}

DeviceReading& SmiReader::current_gpu() {
  if (gpu_ == nullptr)
    throw InputError(
        "found a line about links before any GPU; expected one such as 'GPU 0: NAME (UUID: ...)' above it");
  return *gpu_;
}

}  // namespace nvlsim
