#include "nvlsim/core/parameter_set.h"

#include <algorithm>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/parameter_table.h"
#include "nvlsim/core/text.h"

namespace nvlsim {

const std::vector<std::string>& basis_names() {
  static const std::vector<std::string> names{"published", "calibrated", "assumed"};
  return names;
}

std::string to_text(const ParameterValue& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

ParameterSet::ParameterSet() {
  for (const auto& declared : declare_parameters(values_)) declared.field.assign(declared.default_text);
}

void ParameterSet::assign(std::string_view key, std::string_view text, Basis basis) {
  const auto declarations = declare_parameters(values_);
  std::vector<std::string> keys(declarations.size());
  std::ranges::transform(declarations, keys.begin(), &ParameterDeclaration::key);
  const ParameterDeclaration& declared = declarations[choose("parameter", key, keys)];
  if (!with_context(declared.key, [&] { return declared.field.assign(trim(text)); })) {
    throw InputError("{} is {}; expected {}", declared.key, printable(trim(text)), declared.field.range);
  }
  assigned_basis_[std::string(declared.key)] = basis;
}

std::vector<ParameterRecord> ParameterSet::records() const {
  Parameters copy = values_;
  std::vector<ParameterRecord> records;
  for (const auto& declared : declare_parameters(copy)) {
    const std::string key(declared.key);
    const auto assigned = assigned_basis_.find(key);
    records.push_back({.key = key,
                       .value = declared.field.value(),
                       .unit = declared.field.unit,
                       .range = declared.field.range,
                       .basis = assigned == assigned_basis_.end() ? declared.basis : assigned->second,
                       .meaning = std::string(declared.meaning)});
  }
  return records;
}

}  // namespace nvlsim
