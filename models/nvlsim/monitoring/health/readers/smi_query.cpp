// nvidia-smi -q, for its Fabric section. People pass it through grep, so that its XML is seldom whole, and
// both forms are read line by line, as keys with values.
#include <algorithm>

#include "nvlsim/monitoring/health/readers/fabric_state.h"
#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/scanner.h"
#include "nvlsim/monitoring/health/readers/wording.h"

namespace nvlsim {
namespace {

class SmiQueryReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    return line.text.starts_with('<') ? read_elements(line.text) : read_text(line.text);
  }

  bool owns(const OutputLine& line) const override {
    return section_ != Section::None && (contains(line.text, " : ") || line.text.starts_with('<'));
  }

  void end_output() override {
    section_ = Section::None;
    bus_id_.clear();
  }

 private:
  enum class Section : std::uint8_t { None, Other, Fabric };

  bool read_text(std::string_view line) {
    if (contains(line, "==NVSMI LOG==")) return begin_gpu("");
    if (LineScanner scanner(line); scanner.take("GPU ") && is_bus_id(scanner.rest()))
      return begin_gpu(scanner.rest());
    // grep parts its finds so, and the next may be another GPU's.
    if (line == "--" && section_ != Section::None) return begin_gpu("");
    LineScanner scanner(line);
    if (const auto key = scanner.up_to(" : ")) return read_value(*key, scanner.rest());
    if (const auto key = scanner.up_to(":");
        key && section_ == Section::Fabric && fabric_report(*key, scanner.rest()))
      return read_value(*key, scanner.rest());
    return read_heading(line);
  }

  bool read_elements(std::string_view line) {
    return std::ranges::all_of(words_of(line, "<"), [&](std::string_view element) {
      LineScanner scanner(element);
      const std::optional<std::string_view> tag = scanner.up_to(">");
      if (!tag) return false;
      if (contains(*tag, "nvidia_smi_log") || tag->starts_with("?xml")) return begin_gpu("");
      if (LineScanner gpu(*tag); gpu.take("gpu id=\"")) return begin_gpu(gpu.up_to("\"").value_or(""));
      if (!scanner.rest().empty()) return read_value(*tag, scanner.rest());
      if (*tag == "/fabric" || !tag->starts_with('/')) read_heading(*tag);
      return section_ != Section::None;
    });
  }

  static bool is_bus_id(std::string_view text) {
    return std::ranges::count(text, ':') == 2 &&
           text.find_first_not_of("0123456789ABCDEFabcdef:.") == std::string_view::npos;
  }

  bool begin_gpu(std::string_view bus_id) {
    section_ = Section::Other;
    bus_id_ = bus_id.empty() ? "" : plain_bus_id(bus_id);
    return true;
  }

  bool read_heading(std::string_view heading) {
    if (heading == "Fabric" || heading == "fabric") {
      section_ = Section::Fabric;
    } else if (section_ == Section::Fabric && lower_case(heading) != "health") {
      section_ = Section::Other;
    }
    // These are the only ones that sound like an error.
    return section_ == Section::Fabric ||
           (section_ == Section::Other && heading == "Aggregate Uncorrectable SRAM Sources");
  }

  bool read_value(std::string_view key, std::string_view value) {
    const std::string name = canonical(key);
    if (is_surely_of_fabric(key, value)) section_ = Section::Fabric;
    if (name == "processes" || name == "supported_clocks" || name == "gpu_fabric_guid" ||
        name == "product_name")
      section_ = Section::Other;
    if (section_ == Section::Fabric) {
      const std::optional<StatusReport> report = fabric_report(key, value);
      if (report) add(*report);
      return report || says_no_value(value);
    }
    if (name == "gpu_recovery_action") {
      if (value != "None" && !says_no_value(value)) add(recovery_action_report(value));
      return true;
    }
    if (name == "gpu_uuid" || name == "uuid") draft_.learn_address(value, bus_id_);
    // The other sections are not about NVLink, but a lost GPU answers them with an error.
    const bool is_of_links = Wording(key).has_part("nvlink") && !says_no_value(value);
    return section_ == Section::Other && !is_of_links &&
           (says_no_value(value) || !Wording(value).tells_of_trouble());
  }

  void add(StatusReport report) {
    report.bus_id = bus_id_;
    draft_.report(std::move(report));
  }

  Section section_ = Section::None;
  std::string bus_id_;  // of the GPU that the lines are about, if the text says
};

}  // namespace

std::unique_ptr<OutputReader> smi_query_reader(PasteDraft& draft) {
  return std::make_unique<SmiQueryReader>(draft);
}

}  // namespace nvlsim
