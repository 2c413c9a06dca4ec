// NVLink 5 gives a bit error rate as twelve bits: a mantissa of four, then a negative exponent of eight.
#pragma once

#include <cmath>
#include <string>

#include "nvlsim/base/core/counters.h"

namespace nvlsim {

/// 15e-255.
constexpr Count kNoErrorsWord = 0xFFF;
/// Only that word, and DCGM's sums of it, lie below this.
constexpr double kCleanBer = 1e-200;

constexpr Count ber_word(Count mantissa, Count exponent) { return mantissa << 8 | exponent; }
constexpr int ber_mantissa(Count word) { return static_cast<int>(word >> 8 & 0xF); }
constexpr int ber_exponent(Count word) { return static_cast<int>(word & 0xFF); }

/// Keeps one digit, and drops the rest.
inline Count pack_ber(double ratio) {
  if (!(ratio > kCleanBer)) return kNoErrorsWord;
  const double raised = std::fmin(1, ratio) * (1 + 1e-12);  // so that 3e-9 is not taken for 2.999e-9
  const double exponent = -std::floor(std::log10(raised));
  return ber_word(static_cast<Count>(raised * std::pow(10, exponent)), static_cast<Count>(exponent));
}

inline double unpack_ber(Count word) { return ber_mantissa(word) * std::pow(10, -ber_exponent(word)); }

/// "8e-13"
inline std::string ber_text(Count word) {
  return std::to_string(ber_mantissa(word)) + "e-" + std::to_string(ber_exponent(word));
}

/// DCGM adds up the words of a GPU's links. This takes the clean links out again, which leaves the right word
/// if no more than one link has errors.
constexpr Count without_clean_links(Count sum) {
  return sum % kNoErrorsWord == 0 ? kNoErrorsWord : sum % kNoErrorsWord;
}

}  // namespace nvlsim
