// Parameters by key, for presets, system files, --set, `nvlsim params` and results.
//
//   ParameterSet set;                                     // the defaults
//   set.assign("link.latency", "200ns", Basis::Assumed);
//   const Time latency = set.values().link.latency;
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/core/features.h"
#include "nvlsim/base/core/parameter_value.h"
#include "nvlsim/base/core/parameters.h"

namespace nvlsim {

struct ParameterRecord {
  std::string key;
  ParameterValue value;
  std::string unit;
  std::string range;
  Basis basis;
  std::string meaning;
  Features needs;
};

class ParameterSet {
 public:
  ParameterSet();

  /// Throws InputError for an unknown key or a value out of range.
  void assign(std::string_view key, std::string_view text, Basis basis);

  /// Of a key that assign() takes.
  ParameterRecord record(std::string_view key) const;

  const Parameters& values() const { return values_; }
  /// For filling in what was left at kAuto.
  Parameters& values() { return values_; }
  std::vector<ParameterRecord> records() const;

 private:
  ParameterRecord record_at(std::size_t position) const;

  Parameters values_{};
  std::map<std::string, Basis> assigned_basis_;
};

}  // namespace nvlsim
