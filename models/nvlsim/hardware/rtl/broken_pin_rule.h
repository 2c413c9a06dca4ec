#pragma once

#include <stdexcept>

namespace nvlsim {

/// The RTL has done what docs/rtl.md forbids, which fails the simulated job. The message follows "the RTL".
class BrokenPinRule : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace nvlsim
