#include "nvlsim/tools/study/values.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

constexpr double kLongestRange = 1e12;
constexpr std::int64_t kRangeLandmarks = 32;
/// Lets a range reach its end, and a draw its last step, in spite of rounding.
constexpr double kSlack = 1e-9;

ValueSpan::Unit unit_of(const TomlValue& end) {
  const std::string text = lower_case(trim(end.text()));
  if (text.empty() || text.starts_with("0x") || std::isalpha(static_cast<unsigned char>(text.back())) == 0)
    return ValueSpan::Unit::Number;
  const bool is_size =
      text.ends_with("bytes") || std::string_view("bkmgti").find(text.back()) != std::string::npos;
  return is_size ? ValueSpan::Unit::Bytes : ValueSpan::Unit::Picoseconds;
}

std::vector<std::string> list_texts(const TomlValue& list) {
  std::vector<std::string> texts;
  for (const TomlValue& item : list.items()) texts.push_back(value_text(item));
  if (texts.empty()) throw InputError("{}: the list is empty; expected at least one value", list.where());
  return texts;
}

double read_step(const ValueSpan& span, const TomlValue& step) {
  const double size = span.read(step);
  if (size <= 0) throw InputError("{}: found {}; expected more than 0", step.where(), in_quotes(step.text()));
  return size;
}

bool has_any(const TomlValue& value, std::initializer_list<std::string_view> keys) {
  return value.is_table() && std::ranges::any_of(keys, [&](auto key) { return value.find(key) != nullptr; });
}

}  // namespace

std::string value_text(const TomlValue& value) {
  std::string text(trim(value.text()));
  if (printable(text) != text)
    throw InputError("{}: found {}; expected no control characters", value.where(), in_quotes(text));
  return text;
}

ValueSpan::ValueSpan(const TomlValue& first_end, const TomlValue& last_end)
    : unit(std::max(unit_of(first_end), unit_of(last_end))), first(read(first_end)), last(read(last_end)) {}

double ValueSpan::read(const TomlValue& value) const {
  if (unit == Unit::Number) return value.read(parse_number);
  return static_cast<double>(value.read(unit == Unit::Picoseconds ? parse_time : parse_size));
}

std::string ValueSpan::text(double value) const {
  if (unit == Unit::Number) return fmt::format("{:.14g}", value);
  return (unit == Unit::Picoseconds ? exact_time : exact_size)(std::llround(value));
}

ValueSeries::ValueSeries(const TomlValue& value) {
  if (value.is_table()) {
    read_range(value);
  } else {
    listed_ = list_texts(value);
    size_ = std::ssize(listed_);
  }
}

ValueSeries::ValueSeries(std::int64_t count) : size_(count) {
  span_.first = 1;
  span_.last = static_cast<double>(count);
}

bool ValueSeries::is_range(const TomlValue& value) { return has_any(value, {"from", "to"}); }

void ValueSeries::read_range(const TomlValue& table) {
  table.allow_only({"from", "to", "step", "factor"});
  span_ = ValueSpan(table.at("from"), table.at("to"));
  const TomlValue* step = table.find("step");
  const TomlValue* factor = table.find("factor");
  const bool counts = span_.unit == ValueSpan::Unit::Number && span_.first == std::trunc(span_.first) &&
                      span_.last == std::trunc(span_.last);
  const bool has_both = step != nullptr && factor != nullptr;
  const bool has_neither = step == nullptr && factor == nullptr;
  if (has_both || (has_neither && !counts))
    throw InputError("{}: expected either a step or a factor", table.where());

  const bool descends = span_.last < span_.first;
  double steps = 0;
  if (factor != nullptr) {
    factor_ = factor->read(parse_number);
    if (factor_ <= 1 || std::min(span_.first, span_.last) <= 0)
      throw InputError("{}: expected a factor above 1, between ends above 0", factor->where());
    if (descends) factor_ = 1 / factor_;
    steps = std::log(span_.last / span_.first) / std::log(factor_);
  } else {
    step_ = (step != nullptr ? read_step(span_, *step) : 1) * (descends ? -1 : 1);
    steps = (span_.last - span_.first) / step_;
  }
  if (!(std::abs(steps) < kLongestRange))
    throw InputError("{}: the range is longer than the limit of {} values", table.where(), kLongestRange);
  size_ = static_cast<std::int64_t>(steps + kSlack) + 1;
}

std::string ValueSeries::operator[](std::int64_t position) const {
  if (!listed_.empty()) return listed_[position];
  const auto n = static_cast<double>(position);
  if (factor_ != 0) return span_.text(span_.first * std::pow(factor_, n));
  const double value = span_.first + n * step_;
  return span_.text(std::abs(value) < kSlack * std::abs(step_) ? 0 : value);
}

std::vector<std::int64_t> ValueSeries::landmarks() const {
  const std::int64_t count = listed_.empty() ? std::min(size_, kRangeLandmarks) : size_;
  std::vector<std::int64_t> positions{0};
  for (std::int64_t n = 1; n < count; ++n) positions.push_back(n * (size_ - 1) / (count - 1));
  return positions;
}

bool ValueDraw::is_draw(const TomlValue& value) {
  return has_any(value, {"uniform", "log_uniform", "one_of"});
}

ValueDraw::ValueDraw(const TomlValue& table) {
  if (const TomlValue* choices = table.find("one_of")) {
    table.allow_only({"one_of"});
    choices_ = list_texts(*choices);
    return;
  }
  table.allow_only({"uniform", "log_uniform", "one_of", "step"});
  logarithmic_ = table.find("log_uniform") != nullptr;
  if (logarithmic_ == (table.find("uniform") != nullptr))
    throw InputError("{}: expected one of uniform, log_uniform and one_of", table.where());
  const TomlValue& ends = table.at(logarithmic_ ? "log_uniform" : "uniform");
  if (ends.items().size() != 2) throw InputError("{}: expected two ends, as in [1, 10]", ends.where());
  span_ = ValueSpan(ends.items()[0], ends.items()[1]);
  if (span_.last < span_.first) std::swap(span_.first, span_.last);
  if (logarithmic_ && span_.first <= 0) throw InputError("{}: expected ends above 0", ends.where());
  if (const TomlValue* step = table.find("step")) step_ = read_step(span_, *step);
}

std::string ValueDraw::at(double quantile) const {
  if (!choices_.empty()) return choices_[share_at(quantile, choices_.size())];
  // With steps, the last value owns a whole step above it, as every other does.
  const double most_steps = step_ > 0 ? std::floor((span_.last - span_.first) / step_ + kSlack) : 0;
  const double top = step_ > 0 ? span_.first + (most_steps + 1) * step_ : span_.last;
  const double value = logarithmic_ ? span_.first * std::pow(top / span_.first, quantile)
                                    : std::lerp(span_.first, top, quantile);
  if (step_ > 0)
    return span_.text(span_.first + std::min(most_steps, std::floor((value - span_.first) / step_)) * step_);
  return span_.text(std::clamp(parse_number(fmt::format("{:.6g}", value)), span_.first, span_.last));
}

std::vector<double> ValueDraw::landmarks() const {
  // The ends, and two uneven values, which a key that takes only whole numbers refuses.
  if (choices_.empty()) return {0, 1, 0.000137, 0.381966};
  std::vector<double> quantiles(choices_.size());
  for (std::size_t n = 0; n < choices_.size(); ++n)
    quantiles[n] = (static_cast<double>(n) + 0.5) / static_cast<double>(choices_.size());
  return quantiles;
}

std::size_t share_at(double quantile, std::size_t count) {
  return std::min(count - 1, static_cast<std::size_t>(quantile * static_cast<double>(count)));
}

}  // namespace nvlsim
