// nvidia-smi nvlink with -s, -R, -e, -ec, -gt, -c or -p, and nvidia-smi -L.
#include <algorithm>
#include <cmath>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/topology/names.h"
#include "nvlsim/base/topology/smi_matrix.h"
#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/scanner.h"
#include "nvlsim/monitoring/health/readers/wording.h"

namespace nvlsim {
namespace {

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

class SmiLinksReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    // Drivers differ in the letter case of these lines.
    const std::string plain = lower_case(line.text);
    if (contains(plain, "information as all links are inactive")) {
      current_gpu().all_links_down = true;
      return true;
    }
    const bool is_mig_device = plain.starts_with("mig ") && contains(plain, "(uuid: mig-");
    return is_mig_device || plain == "device does not have or support nvlink" || read_header(line.text) ||
           read_links(line.text);
  }

 private:
  struct Header {
    int index;
    std::string name;
  };

  bool read_header(std::string_view line) {
    LineScanner scanner(line);
    const std::optional<int> number = scanner.take("GPU") ? scanner.number() : std::nullopt;
    if (!number || !scanner.take(":")) return false;
    const std::optional<std::string_view> name = scanner.up_to("(UUID:");
    header_ = {*number, std::string(name.value_or(scanner.rest()))};
    gpu_ = nullptr;
    // People cut the UUID out, and then a line of prose looks the same until a link follows it.
    if (!name) {
      if (Wording(scanner.rest()).starts_with("nvidia tesla quadro geforce")) current_gpu();
      return false;
    }
    PasteDraft::identify(current_gpu(), "", scanner.up_to(")").value_or(""));
    return true;
  }

  bool read_links(std::string_view line) {
    LineScanner scanner(line);
    if (!scanner.take("Links") && !scanner.take("Link")) return false;
    if (LineScanner capability = scanner; capability.number() && capability.take(","))
      return line.ends_with(": true") || line.ends_with(": false");
    const std::string_view numbers = scanner.up_to(":").value_or("");
    if (numbers.empty() || numbers.find_first_not_of("0123456789-, ") != std::string_view::npos) return false;
    const NumberedName links(fmt::format("link{}", numbers), {"link"});
    return std::ranges::all_of(links.numbers, [&](int link) {
      return read_state(link, scanner.rest()) || read_remote(link, scanner.rest()) ||
             read_counter(link, scanner.rest());
    });
  }

  bool read_state(int number, std::string_view fact) {
    const std::string word = lower_case(fact);
    const std::optional<int> mbytes_per_s = link_mbytes_per_s_in(fact);
    if (!mbytes_per_s && word != "<inactive>" && word != "<sleep>") return false;
    const LinkStatus status = word == "<sleep>"  ? LinkStatus::Asleep
                              : mbytes_per_s > 0 ? LinkStatus::Up
                                                 : LinkStatus::Down;
    PasteDraft::set_state(PasteDraft::link(current_gpu(), number), status, mbytes_per_s.value_or(0));
    return true;
  }

  bool read_remote(int number, std::string_view fact) {
    LineScanner scanner(fact);
    // -p gives the address alone, which does not say where the link ends.
    if (!scanner.take("Remote Device"))
      return fact.ends_with(".0") && fact.find_first_not_of("0123456789ABCDEF:.") == std::string_view::npos;
    const std::optional<std::string_view> bus_id = scanner.up_to(": Link");
    const std::optional<int> far_link = scanner.number();
    if (!bus_id || !far_link)
      throw InputError("found {}; expected Remote Device BUS_ID: Link N", in_quotes(fact));
    current_gpu().remotes[PasteDraft::link_number(number)] = {plain_bus_id(*bus_id), *far_link};
    return true;
  }

  bool read_counter(int number, std::string_view fact) {
    static const auto slots = slots_by([](const Counter& row) { return row.smi_label; });
    const std::size_t colon = fact.rfind(':');
    if (colon == std::string_view::npos) return false;
    LinkReading& link = PasteDraft::link(current_gpu(), number);
    LineScanner reading(fact.substr(colon + 1));
    const std::string_view value = reading.up_to("KiB").value_or(trim(fact.substr(colon + 1)));
    for (const std::string& label : labels_in(fact.substr(0, colon))) {
      const auto known = slots.find(canonical(label));
      if (known == slots.end()) {
        draft_.store_unknown(label, value);
      } else if (!PasteDraft::store(link.values, known->second, value)) {
        gpu_->has_blank_errors |= counter(known->second.id).is_error();
      }
    }
    return true;
  }

  DeviceReading& current_gpu() {
    if (!header_) {
      throw InputError(
          "found a line about links before any GPU; expected one such as 'GPU 0: NAME (UUID: ...)' above it");
    }
    if (gpu_ == nullptr) {
      gpu_ = &draft_.device(DeviceKind::Gpu, header_->index);
      PasteDraft::identify(*gpu_, header_->name, "");
    }
    return *gpu_;
  }

  std::optional<Header> header_;
  DeviceReading* gpu_ = nullptr;  // the header's, once it is known to be one
};

}  // namespace

std::unique_ptr<OutputReader> smi_links_reader(PasteDraft& draft) {
  return std::make_unique<SmiLinksReader>(draft);
}

}  // namespace nvlsim
