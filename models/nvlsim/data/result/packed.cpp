#include "nvlsim/data/result/packed.h"

#include "nvlsim/base/core/raw_bytes.h"

namespace nvlsim {
namespace {

/// Nothing of an absent counter is left, as in a saved result.
CounterView as_saved(CounterView view) {
  CounterView saved{.present = view.present};
  for (std::size_t n = 0; n < counter_specs().size(); ++n) {
    if (!view.present[n]) continue;
    const CounterSpec& spec = counter_specs()[n];
    if (is_by_lane(spec)) saved.lanes = view.lanes;
    std::ranges::copy(view.values_of(spec), saved.values_of(spec).begin());
  }
  return saved;
}

template <class AnyResult, class Visit>
void for_each_view(AnyResult& result, Visit visit) {
  for (auto* ports : {&result.ports, &result.host_ports}) {
    for (auto& port : *ports) {
      visit(port.counters);
      visit(port.truth);
    }
  }
}

}  // namespace

std::string pack(const Result& result) {
  std::string packed = to_json_without_counters(result) + '\0';
  for_each_view(result, [&](const CounterView& view) { append_raw(packed, as_saved(view)); });
  return packed;
}

Result unpack(std::string_view& packed) {
  const std::string_view json = packed.substr(0, packed.find('\0'));
  Result result = result_from_json(json);
  packed.remove_prefix(json.size() + 1);
  for_each_view(result, [&](CounterView& view) { take_raw(packed, view); });
  return result;
}

}  // namespace nvlsim
