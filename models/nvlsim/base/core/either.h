#pragma once

namespace nvlsim {

/// `condition ? yes : no` without a branch, for a condition that is as good as random.
template <class T>
[[gnu::always_inline]] constexpr T either(bool condition, T yes, T no) {
  return __builtin_expect_with_probability(condition, 1, 0.5) ? yes : no;
}

}  // namespace nvlsim
