// dcgmi nvlink -s: a letter for each link of each GPU and switch.
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/monitoring/health/readers/reader.h"
#include "nvlsim/monitoring/health/readers/scanner.h"

namespace nvlsim {
namespace {

class DcgmiStatusReader final : public OutputReader {
 public:
  using OutputReader::OutputReader;

  bool read(const OutputLine& line) override {
    if (line.text == "| NvLink Link Status |" || line.text == "No NvSwitches found." ||
        line.text.starts_with("Key: Up=U") || line.text.starts_with("Link Entities:"))
      return true;
    LineScanner scanner(line.text);
    if (const bool is_gpu = scanner.take("gpuId"); is_gpu || scanner.take("physicalId")) {
      const std::optional<int> number = scanner.number();
      if (!number || !scanner.take(":")) return false;
      device_ = &draft_.device(is_gpu ? DeviceKind::Gpu : DeviceKind::NvSwitch, *number);
      if (scanner.rest().empty()) return true;
    }
    if (device_ == nullptr) return false;
    read_letters(scanner.rest());
    device_ = nullptr;
    return true;
  }

 private:
  void read_letters(std::string_view letters) {
    if (letters.find_first_not_of("UDX_ ") != std::string_view::npos)
      throw InputError("found {}; expected a letter for each link: U, D, X or _", in_quotes(letters));
    int number = 0;
    for (const char letter : letters) {
      if (letter == ' ') continue;
      const LinkStatus status = letter == 'U'   ? LinkStatus::Up
                                : letter == 'D' ? LinkStatus::Down
                                                : LinkStatus::Disabled;
      if (letter != '_') PasteDraft::set_state(PasteDraft::link(*device_, number), status);
      ++number;
    }
  }

  DeviceReading* device_ = nullptr;  // whose row of letters comes next
};

}  // namespace

std::unique_ptr<OutputReader> dcgmi_status_reader(PasteDraft& draft) {
  return std::make_unique<DcgmiStatusReader>(draft);
}

}  // namespace nvlsim
