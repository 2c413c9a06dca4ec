#include <algorithm>
#include <utility>

#include "nvlsim/core/input_error.h"
#include "nvlsim/health/paste_readers.h"
#include "nvlsim/health/scanner.h"
#include "nvlsim/trace/value.h"

namespace nvlsim {
namespace {

constexpr std::string_view kErrorTableTitle = "NVLINK Error Counts";

/// The object at the front of `text`. dcgmi's strings hold no braces.
std::string_view first_object(std::string_view text) {
  std::size_t length = 0;
  for (int depth = 0; length < text.size();) {
    const char next = text[length++];
    depth += static_cast<int>(next == '{') - static_cast<int>(next == '}');
    if (depth == 0) break;
  }
  return text.substr(0, length);
}

}  // namespace

bool DcgmiReader::read(std::string_view line) {
  if (!line.starts_with('|')) return read_status(line);
  const std::vector<std::string_view> cells = split(line, '|');
  return read_row(trim(cells[1]), cells.size() > 2 ? trim(cells[2]) : "");
}

bool DcgmiReader::read_status(std::string_view line) {
  LineScanner scanner(line);
  if (const bool is_gpu = scanner.take("gpuId"); is_gpu || scanner.take("physicalId")) {
    const std::optional<int> number = scanner.number();
    if (!number || !scanner.take(":")) return false;
    lettered_ = &draft_.device(is_gpu ? DeviceKind::Gpu : DeviceKind::NvSwitch, *number);
    if (scanner.rest().empty()) return true;
  }
  if (lettered_ == nullptr) return false;
  int number = 0;
  for (const char letter : scanner.rest()) {
    if (letter == ' ') continue;
    if (std::string_view("UDX_").find(letter) == std::string_view::npos)
      throw InputError("found {}; expected a letter for each link: U, D, X or _", in_quotes(line));
    if (letter != '_')
      PasteDraft::link(*lettered_, number).status = letter == 'U' ? LinkStatus::Up : LinkStatus::Down;
    ++number;
  }
  lettered_ = nullptr;
  return true;
}

bool DcgmiReader::read_row(std::string_view label, std::string_view value) {
  static const auto slots = slots_by([](const Counter& row) { return row.dcgmi_label; });
  LineScanner scanner(label);
  if (scanner.take(kErrorTableTitle)) {
    gpu_ = nullptr;
    block_ = nullptr;
    awaits_gpu_ = true;
    return true;
  }
  if (std::exchange(awaits_gpu_, false) && scanner.take("GPU")) {
    gpu_ = &draft_.device(DeviceKind::Gpu, scanner.number().value_or(-1));
    return true;
  }
  if (gpu_ == nullptr) return false;
  if (scanner.take("->")) {
    if (block_ == nullptr) throw InputError("found {} before any link", in_quotes(label));
    const auto known = slots.find(canonical(scanner.rest()));
    if (known != slots.end()) {
      PasteDraft::store(*block_, known->second, value);
    } else {
      draft_.store_unknown(scanner.rest(), value);
    }
  } else if (scanner.take("Error Detail")) {
    block_ = &gpu_->totals;
  } else if (const std::optional<int> link = scanner.take("Link") ? scanner.number() : std::nullopt) {
    block_ = &PasteDraft::link(*gpu_, *link).values;
  } else {
    return false;
  }
  return true;
}

bool DcgmiReader::read_documents(std::string_view text) {
  if (!contains(text, "\"header\"")) return false;
  bool found = false;
  for (std::size_t start = text.find('{'); start != std::string_view::npos; start = text.find('{')) {
    const std::string_view object = first_object(text.substr(start));
    text.remove_prefix(start + object.size());
    if (!contains(object, kErrorTableTitle)) continue;
    ValuePool pool;
    const Value& document = parse_json(object, pool);
    // It holds the table's rows.
    for (const Value* title : document["header"].items) found |= read_row(title->label(), "");
    document["body"].for_each_member([&](const std::string& block, const Value& content) {
      read_row(block, "");
      content["children"].for_each_member([&](const std::string& label, const Value& cell) {
        read_row("->" + label, cell["value"].label());
      });
    });
  }
  return found;
}

}  // namespace nvlsim
