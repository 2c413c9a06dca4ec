#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "nvlsim/base/core/ids.h"

namespace nvlsim {

/// Of an enum with at most 64 members.
template <class Enum>
class SetOf {
 public:
  constexpr SetOf() = default;
  constexpr SetOf(std::initializer_list<Enum> members) {
    for (const Enum member : members) add(member);
  }

  constexpr void add(Enum member) { bits_ |= std::uint64_t{1} << index(member); }
  constexpr bool has(Enum member) const { return (bits_ >> index(member) & 1) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr SetOf operator|(SetOf other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  std::uint64_t bits_ = 0;
};

template <class Enum>
constexpr SetOf<Enum> those_that_hold(std::initializer_list<std::pair<Enum, bool>> candidates) {
  SetOf<Enum> set;
  for (const auto& [member, holds] : candidates) {
    if (holds) set.add(member);
  }
  return set;
}

}  // namespace nvlsim
