#include "nvlsim/base/core/parameter_set.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/parameter_table.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

/// Declaring all parameters takes far longer than setting one, and a fit sets millions. So they are declared
/// once, over values that each set lends its own to.
struct Workbench {
  Workbench() : declarations(declare_parameters(values)) {
    for (const ParameterDeclaration& declared : declarations) {
      keys.emplace_back(declared.key);
      declared.field.assign(declared.default_text);
    }
    defaults = values;
  }

  std::size_t position_of(std::string_view key) const {
    const auto exact = std::ranges::find(keys, key);
    return exact != keys.end() ? exact - keys.begin() : choose("parameter", key, keys);
  }

  Parameters values{};
  Parameters defaults;
  std::vector<ParameterDeclaration> declarations;
  std::vector<std::string> keys;
};

Workbench& workbench() {
  thread_local Workbench bench;
  return bench;
}

}  // namespace

const std::vector<std::string>& basis_names() {
  static const std::vector<std::string> names{"published", "calibrated", "assumed"};
  return names;
}

std::string to_text(const ParameterValue& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

ParameterSet::ParameterSet() : values_(workbench().defaults) {}

void ParameterSet::assign(std::string_view key, std::string_view text, Basis basis) {
  Workbench& bench = workbench();
  const ParameterDeclaration& declared = bench.declarations[bench.position_of(key)];
  bench.values = values_;
  if (!with_context(declared.key, [&] { return declared.field.assign(trim(text)); })) {
    throw InputError("{} is {}; expected {}", declared.key, printable(trim(text)), declared.field.range);
  }
  values_ = bench.values;
  assigned_basis_[std::string(declared.key)] = basis;
}

ParameterRecord ParameterSet::record(std::string_view key) const {
  return record_at(workbench().position_of(key));
}

std::vector<ParameterRecord> ParameterSet::records() const {
  std::vector<ParameterRecord> records;
  while (records.size() < workbench().keys.size()) records.push_back(record_at(records.size()));
  return records;
}

ParameterRecord ParameterSet::record_at(std::size_t position) const {
  workbench().values = values_;
  const ParameterDeclaration& declared = workbench().declarations[position];
  const std::string key(declared.key);
  const auto assigned = assigned_basis_.find(key);
  return {.key = key,
          .value = declared.field.value(),
          .unit = declared.field.unit,
          .range = declared.field.range,
          .basis = assigned == assigned_basis_.end() ? declared.basis : assigned->second,
          .meaning = std::string(declared.meaning),
          .needs = declared.needs};
}

}  // namespace nvlsim
