#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/core/parameter_set.h"

namespace nvlsim {

/// How one field of Parameters is read from text and shown again.
struct ParameterField {
  std::string unit;
  std::string range;
  std::function<bool(std::string_view)> assign;  // false if out of range
  std::function<ParameterValue()> value;
};

struct ParameterDeclaration {
  std::string_view key;
  ParameterField field;
  std::string_view default_text;
  Basis basis;
  std::string_view meaning;
  Features needs;  // a run that lacks one does not read the parameter
};

/// The declaration of every parameter, bound to the fields of `p`.
std::vector<ParameterDeclaration> declare_parameters(Parameters& p);

}  // namespace nvlsim
