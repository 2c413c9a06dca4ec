#include "nvlsim/health/paste_draft.h"

#include <algorithm>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "nvlsim/health/scanner.h"
#include "nvlsim/telemetry/packed_ber.h"

namespace nvlsim {
namespace {

/// From here up to the highest signed number, DCGM's values say why there is none.
constexpr Count kFirstDcgmBlank = 0x7FFF'FFFF'FFFF'FFF0;
constexpr Count kLastDcgmBlank = 0x8000'0000'0000'0000;  // as a double rounds them

bool says_no_value(std::string_view text) {
  constexpr std::array<std::string_view, 5> kWords{"n/a", "[n/a]", "nan", "not_supported", "[not_supported]"};
  return std::ranges::find(kWords, canonical(text)) != kWords.end();
}

/// Prometheus writes large counts as 1.2e+07.
Count parse_count(std::string_view text) {
  if (const std::optional<Count> count = number_in<Count>(text)) return *count;
  const bool is_scientific = text.find_first_of("eE") != std::string_view::npos;
  const double number = is_scientific ? parse_number(text) : -1;
  if (number < 0 || number >= 0x1p64 || number != std::floor(number))
    throw InputError("found {}; expected a whole number from 0 up, without separators", in_quotes(text));
  return static_cast<Count>(number);
}

/// A whole number is the packed word. A ratio is packed again, and keeps its digits if they fit.
Count parse_ber(std::string_view text) {
  if (const std::optional<Count> word = number_in<Count>(text)) return *word;
  LineScanner scanner(text);
  const std::optional<int> mantissa = scanner.number();
  const std::optional<int> exponent = scanner.take("e-") ? scanner.number() : std::nullopt;
  if (mantissa && exponent && *mantissa <= 0xF && *exponent <= 0xFF && scanner.rest().empty())
    return ber_word(*mantissa, *exponent);
  return pack_ber(parse_number(text));
}

}  // namespace

DeviceReading& PasteDraft::device(DeviceKind kind, std::int64_t number) {
  require_in_range(number, 0, kMaxEndpoints - 1, device_stem(kind));
  DeviceReading& found =
      (kind == DeviceKind::Gpu ? snapshot.gpus : snapshot.switches)[static_cast<int>(number)];
  found.index = static_cast<int>(number);
  return found;
}

int PasteDraft::link_number(std::int64_t number) {
  return static_cast<int>(require_in_range(number, 0, kMaxSwitchPorts - 1, "link"));
}

LinkReading& PasteDraft::link(DeviceReading& device, std::int64_t number) {
  return device.links[link_number(number)];
}

void PasteDraft::identify(DeviceReading& gpu, std::string_view name, std::string_view uuid) {
  if (!gpu.may_be(printable(uuid))) {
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
  const auto mentions = [&](std::string_view word) { return contains(name, word); };
  const bool counts_errors = mentions("err") || mentions("fail") || mentions("recover") || mentions("down");
  if (counts_errors && number_in<double>(text) != 0 && !says_no_value(text))
    snapshot.strange_errors.push_back(in_quotes(label) + " is " + in_quotes(text));
}

std::map<std::string, CounterSlot> slots_by(std::string_view (*label)(const Counter&)) {
  std::map<std::string, CounterSlot> slots;
  for (const CounterSlot slot : all_slots())
    slots[canonical(with_element(label(counter(slot.id)), slot.element))] = slot;
  slots.erase("");
  return slots;
}

}  // namespace nvlsim
