#include "nvlsim/health/paste.h"

#include <algorithm>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/units.h"
#include "nvlsim/health/paste_readers.h"
#include "nvlsim/health/scanner.h"
#include "nvlsim/telemetry/packed_ber.h"
#include "nvlsim/topology/smi_matrix.h"

namespace nvlsim {
namespace {

/// From here up to the highest signed number, DCGM's values say why there is none.
constexpr Count kFirstDcgmBlank = 0x7FFF'FFFF'FFFF'FFF0;
constexpr Count kLastDcgmBlank = 0x8000'0000'0000'0000;  // as a double rounds them

bool says_no_value(std::string_view text) {
  constexpr std::array<std::string_view, 5> kWords{"n/a", "[n/a]", "nan", "not_supported", "[not_supported]"};
  return std::ranges::find(kWords, canonical(text)) != kWords.end();
}

std::optional<Count> whole_number(std::string_view text) {
  Count count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc{} && end == text.end() ? std::optional(count) : std::nullopt;
}

/// Prometheus writes large counts as 1.2e+07.
Count parse_count(std::string_view text) {
  if (const std::optional<Count> count = whole_number(text)) return *count;
  const bool is_scientific = text.find_first_of("eE") != std::string_view::npos;
  const double number = is_scientific ? parse_number(text) : -1;
  if (number < 0 || number >= 0x1p64 || number != std::floor(number))
    throw InputError("found {}; expected a whole number from 0 up, without separators", in_quotes(text));
  return static_cast<Count>(number);
}

/// A whole number is the packed word. A ratio is packed again, and keeps its digits if they fit.
Count parse_ber(std::string_view text) {
  if (const std::optional<Count> word = whole_number(text)) return *word;
  LineScanner scanner(text);
  const std::optional<int> mantissa = scanner.number();
  const std::optional<int> exponent = scanner.take("e-") ? scanner.number() : std::nullopt;
  if (mantissa && exponent && *mantissa <= 0xF && *exponent <= 0xFF && scanner.rest().empty())
    return ber_word(*mantissa, *exponent);
  return pack_ber(parse_number(text));
}

/// Without what terminals, editors and web pages add: blanks of any kind and number become one space, and
/// every line end a line feed.
std::string plain_text(std::string_view text) {
  constexpr std::array<std::string_view, 4> kBlanks{" ", "\t", "\xC2\xA0", "\xEF\xBB\xBF"};
  const std::string typed = without_terminal_codes(text);
  std::string plain;
  for (std::string_view rest = typed; !rest.empty();) {
    const auto* blank =
        std::ranges::find_if(kBlanks, [&](std::string_view each) { return rest.starts_with(each); });
    if (blank != kBlanks.end()) {
      if (!plain.ends_with(' ')) plain += ' ';
    } else if (!rest.starts_with("\r\n")) {
      plain += rest.front() == '\r' ? '\n' : rest.front();
    }
    rest.remove_prefix(blank != kBlanks.end() ? blank->size() : 1);
  }
  return plain;
}

/// Mail and issue trackers quote with '>'.
std::string_view unquoted(std::string_view line) {
  return trim(line.substr(std::min(line.size(), line.find_first_not_of(" >"))));
}

}  // namespace

DeviceReading& PasteDraft::device(DeviceKind kind, std::int64_t number) {
  if (number < 0 || number >= kMaxEndpoints)
    throw InputError("found {} {}; expected 0 to {}", device_stem(kind), number, kMaxEndpoints - 1);
  DeviceReading& found =
      (kind == DeviceKind::Gpu ? snapshot.gpus : snapshot.switches)[static_cast<int>(number)];
  found.index = static_cast<int>(number);
  return found;
}

LinkReading& PasteDraft::link(DeviceReading& device, std::int64_t number) {
  if (number < 0 || number >= kMaxSwitchPorts)
    throw InputError("found link {}; expected 0 to {}", number, kMaxSwitchPorts - 1);
  return device.links[static_cast<int>(number)];
}

void PasteDraft::identify(DeviceReading& gpu, std::string_view name, std::string_view uuid) {
  if (!gpu.uuid.empty() && !uuid.empty() && lower_case(gpu.uuid) != lower_case(printable(uuid))) {
    throw InputError("GPU {} is {} here and {} above; expected the output of one host", gpu.index,
                     in_quotes(uuid), in_quotes(gpu.uuid));
  }
  if (!name.empty()) gpu.name = printable(name);
  if (!uuid.empty()) gpu.uuid = printable(uuid);
}

void PasteDraft::store(CounterValues& values, CounterSlot slot, std::string_view text) {
  if (says_no_value(text)) return;
  const Count value = with_context(
      slot_name(slot), [&] { return counter(slot.id).is_ber() ? parse_ber(text) : parse_count(text); });
  if (value >= kFirstDcgmBlank && value <= kLastDcgmBlank) return;
  if (const Count earlier = values.try_emplace(slot, value).first->second; earlier != value) {
    throw InputError("{} is {} here and {} above; give two readings as two files", slot_name(slot), value,
                     earlier);
  }
}

void PasteDraft::store_unknown(std::string_view label, std::string_view text) {
  const std::string name = lower_case(label);
  const auto mentions = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  const bool counts_errors = mentions("err") || mentions("fail") || mentions("recover") || mentions("down");
  if (counts_errors && text != "0" && !says_no_value(text))
    snapshot.strange_errors.push_back(in_quotes(label) + " is " + in_quotes(text));
}

std::map<std::string, CounterSlot> slots_by(std::string_view (*label)(const Counter&)) {
  std::map<std::string, CounterSlot> slots;
  for (const CounterSlot slot : all_slots())
    slots[canonical(with_element(label(counter(slot.id)), slot.element))] = slot;
  slots.erase("");
  return slots;
}

Snapshot read_paste(std::string_view text, std::string_view source) {
  const std::string name = printable(source);
  if (std::ssize(text) > kLargestPasteBytes)
    throw InputError("{} is no result, and larger than the {} that pasted text may be", name,
                     readable_size(kLargestPasteBytes));
  const std::string plain = plain_text(text);
  PasteDraft draft;
  SmiReader smi(draft);
  DcgmiReader dcgmi(draft);
  KernelLogReader kernel(draft);
  bool is_known = with_context(name, [&] { return dcgmi.read_documents(plain); });
  int line_number = 0;
  for (const std::string_view typed : split(plain, '\n')) {
    ++line_number;
    const std::string_view line = unquoted(typed);
    if (line.empty()) continue;
    is_known |= with_context(fmt::format("{}:{}", name, line_number), [&] {
      return smi.read(line) || dcgmi.read(line) || read_exporter_line(line, draft) || kernel.read(line);
    });
  }
  if (!is_known) {
    throw InputError(
        "{}: found {}; expected a result of nvlsim, or output in UTF-8 of nvidia-smi nvlink, nvidia-smi topo "
        "-m, dcgmi nvlink, dcgm-exporter or dmesg",
        name, trim(plain).empty() ? "no text" : in_quotes(split(trim(plain), '\n').front()));
  }
  kernel.address_gpus();
  return std::move(draft.snapshot);
}

}  // namespace nvlsim
