#include "nvlsim/monitoring/health/readers/draft.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/health/readers/scanner.h"
#include "nvlsim/monitoring/health/readers/wording.h"
#include "nvlsim/monitoring/telemetry/gpu_model.h"
#include "nvlsim/monitoring/telemetry/packed_ber.h"

namespace nvlsim {
namespace {

/// From here up to the highest signed number, DCGM's values say why there is none.
constexpr Count kFirstDcgmBlank = 0x7FFF'FFFF'FFFF'FFF0;
constexpr Count kLastDcgmBlank = 0x8000'0000'0000'0000;  // as a double rounds them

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

bool is_dcgm_blank(Count value) { return value >= kFirstDcgmBlank && value <= kLastDcgmBlank; }

std::optional<Count> reading_in(std::string_view text, CounterSlot slot) {
  return with_context(slot_name(slot), [&]() -> std::optional<Count> {
    if (!counter(slot.id).is_ber() || says_no_value(text)) return count_in(text);
    const Count word = parse_ber(text);
    return is_dcgm_blank(word) ? std::nullopt : std::optional(word);
  });
}

bool may_count_errors(std::string_view label) {
  const Wording words(label);
  // A lane's ECC counts corrections, and a time since the last recovery is no count.
  if (words.has("ecc time")) return false;
  return words.has_part("err fail recover down drop discard uncorrect retry") ||
         !words.has(
             "bytes packets blocks code codes bandwidth throughput latency wait id sid uuid type pcie");
}

}  // namespace

bool says_no_value(std::string_view text) {
  constexpr std::array<std::string_view, 4> kWords{"n/a", "nan", "not_supported", "insufficient_permissions"};
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  return std::ranges::find(kWords, canonical(text)) != kWords.end();
}

std::optional<Count> count_in(std::string_view text) {
  if (says_no_value(text)) return std::nullopt;
  const Count count = parse_count(text);
  return is_dcgm_blank(count) ? std::nullopt : std::optional(count);
}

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
  const auto another_gpu = [&](std::string_view here, std::string_view above) {
    return InputError("GPU {} is {} here and {} above; expected the output of one host", gpu.index,
                      in_quotes(here), in_quotes(above));
  };
  if (!gpu.may_be(printable(uuid))) throw another_gpu(uuid, gpu.uuid);
  const std::optional<GpuModel> model = gpu_model_named(name);
  const std::optional<GpuModel> earlier = gpu_model_named(gpu.name);
  if (model && earlier && model != earlier) throw another_gpu(name, gpu.name);
  if (!name.empty() && !earlier) gpu.name = printable(name);
  if (!uuid.empty()) gpu.uuid = printable(uuid);
}

void PasteDraft::set_state(LinkReading& link, LinkStatus status, int mbytes_per_s) {
  const bool is_inactive = LinkReading{.status = status}.is_inactive();
  const bool rates_differ = link.mbytes_per_s != 0 && mbytes_per_s != 0 && link.mbytes_per_s != mbytes_per_s;
  if (link.status != LinkStatus::NotShown && (link.is_inactive() != is_inactive || rates_differ))
    throw InputError("this link has another state above; give two readings as two files");
  // The tools differ in how finely they tell the states apart.
  link.status = std::max(link.status, status);
  link.mbytes_per_s = std::max(link.mbytes_per_s, mbytes_per_s);
}

bool PasteDraft::store(CounterValues& values, CounterSlot slot, std::string_view text) {
  const std::optional<Count> value = reading_in(text, slot);
  if (!value) return false;
  if (const Count earlier = values.try_emplace(slot, *value).first->second; earlier != *value) {
    throw InputError("{} is {} here and {} above; give two readings as two files", slot_name(slot), *value,
                     earlier);
  }
  return true;
}

bool PasteDraft::store_sample(CounterValues& values, CounterSlot slot, std::string_view text) {
  const std::optional<Count> value = reading_in(text, slot);
  if (!value) return false;
  Count& kept = values.try_emplace(slot, *value).first->second;
  const auto ratio = [](Count word) { return unpack_ber(without_clean_links(word)); };
  if (counter(slot.id).is_ber() ? ratio(*value) > ratio(kept) : *value > kept) kept = *value;
  return true;
}

void PasteDraft::store_unknown(std::string_view label, std::string_view text) {
  const std::optional<double> number = number_in<double>(text);
  const bool is_blank = says_no_value(text) || number >= static_cast<double>(kFirstDcgmBlank);
  const bool is_zero = number && std::abs(*number) < kCleanBer;
  if (is_blank || is_zero || !may_count_errors(label) || !unknown_labels_.emplace(label).second) return;
  report({ReportSource::UnknownCounter, Severity::Unclear,
          fmt::format("'{}' is {}, and nvlsim does not know that counter", excerpt(label), in_quotes(text))});
}

void PasteDraft::report(StatusReport report) { snapshot.reports.push_back(std::move(report)); }

void PasteDraft::learn_address(std::string_view uuid, std::string_view bus_id) {
  if (!uuid.empty() && !bus_id.empty()) bus_ids_[lower_case(uuid)] = plain_bus_id(bus_id);
}

Snapshot PasteDraft::finish() {
  for (auto& [number, gpu] : snapshot.gpus) {
    const auto known = bus_ids_.find(lower_case(gpu.uuid));
    if (gpu.bus_id.empty() && known != bus_ids_.end()) gpu.bus_id = known->second;
  }
  return std::move(snapshot);
}

std::map<std::string, CounterSlot> slots_by(std::string_view (*label)(const Counter&)) {
  std::map<std::string, CounterSlot> slots;
  for (const CounterSlot slot : all_slots())
    slots[canonical(with_element(label(counter(slot.id)), slot.element))] = slot;
  slots.erase("");
  return slots;
}

}  // namespace nvlsim
