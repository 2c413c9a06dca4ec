// The values that a study gives a key. They stay text, as they would be typed on the command line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nvlsim/base/core/toml_file.h"

namespace nvlsim {

/// A value's text, which must be fit for a command line. Throws InputError.
std::string value_text(const TomlValue& value);

/// Numbers, times or sizes between two ends.
struct ValueSpan {
  enum class Unit : std::uint8_t { Number, Picoseconds, Bytes };

  ValueSpan() = default;
  ValueSpan(const TomlValue& first_end, const TomlValue& last_end);

  double read(const TomlValue& value) const;
  std::string text(double value) const;

  Unit unit = Unit::Number;
  double first = 0;
  double last = 0;
};

/// Values in order: a list, `{from, to, step}` or `{from, to, factor}`. A range takes no memory.
class ValueSeries {
 public:
  explicit ValueSeries(const TomlValue& value);
  /// 1 to `count`.
  explicit ValueSeries(std::int64_t count);
  static bool is_range(const TomlValue& value);

  std::int64_t size() const { return size_; }
  std::string operator[](std::int64_t position) const;
  /// The positions worth checking ahead: all of a list, and some from end to end of a long range.
  std::vector<std::int64_t> landmarks() const;

 private:
  void read_range(const TomlValue& table);

  std::vector<std::string> listed_;
  ValueSpan span_;
  double step_ = 1;
  double factor_ = 0;  // in place of the step, unless 0
  std::int64_t size_ = 0;
};

/// A value left to chance: `{uniform = [a, b]}` or `{log_uniform = [a, b]}`, each with an optional `step` to
/// round to, or `{one_of = [...]}`.
class ValueDraw {
 public:
  explicit ValueDraw(const TomlValue& table);
  static bool is_draw(const TomlValue& value);

  /// The value at this quantile, from 0 to 1.
  std::string at(double quantile) const;
  /// The quantiles worth checking ahead.
  std::vector<double> landmarks() const;

 private:
  std::vector<std::string> choices_;
  ValueSpan span_;
  double step_ = 0;
  bool logarithmic_ = false;
};

/// Which of `count` equal shares a quantile falls in.
std::size_t share_at(double quantile, std::size_t count);

}  // namespace nvlsim
