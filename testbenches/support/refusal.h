#pragma once

#include <string>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim::test {

/// The message with which `action` refuses its input, or "accepted".
template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace nvlsim::test
