#include "nvlsim/data/trace/value.h"

#include <cmath>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/limits.h"

namespace nvlsim {
namespace {

using Type = Value::Type;

const Value& null_value() {
  static const Value null;
  return null;
}

InputError wrong_type(std::string_view what, const Value& value, std::string_view expected) {
  std::string found = value.type == Type::List ? "a list" : value.type == Type::Map ? "an object" : "missing";
  if (value.type == Type::Text) found = in_quotes(value.text);
  if (value.type == Type::Integer) found = std::to_string(value.whole);
  if (value.type == Type::Real) found = fmt::format("{}", value.real);
  return InputError("{} is {}; expected {}", what, found, expected);
}

}  // namespace

const Value& Value::operator[](std::string_view key) const {
  for (std::size_t i = 0; type == Type::Map && i + 1 < items.size(); i += 2) {
    if (items[i]->text == key) return *items[i + 1];
  }
  return null_value();
}

const Value& Value::item(std::size_t index) const {
  return type == Type::List && index < items.size() ? *items[index] : null_value();
}

std::int64_t Value::integer(std::string_view what) const {
  constexpr double kLargestExact = 0x1p53;
  if (type == Type::Real && real == std::trunc(real) && std::abs(real) <= kLargestExact)
    return std::llround(real);
  if (type != Type::Integer) throw wrong_type(what, *this, "a whole number");
  return whole;
}

double Value::number(std::string_view what) const {
  if (type != Type::Integer && type != Type::Real) throw wrong_type(what, *this, "a number");
  return type == Type::Real ? real : static_cast<double>(whole);
}

std::vector<std::int64_t> Value::integers(std::string_view what) const {
  if (type == Type::Text && text.starts_with('[')) {
    ValuePool pool;
    return with_context(what, [&]() -> const Value& { return parse_json(text, pool); }).integers(what);
  }
  if (type != Type::List && type != Type::Null) throw wrong_type(what, *this, "a list of whole numbers");
  std::vector<std::int64_t> numbers;
  numbers.reserve(items.size());
  for (const Value* number : items) numbers.push_back(number->integer(what));
  return numbers;
}

std::string Value::label() const { return type == Type::Integer ? std::to_string(whole) : text; }

Value& ValuePool::add(Type type) {
  if (used_ == kMostRecordValues) {
    throw InputError("a record holds more than the limit of {} values", kMostRecordValues);
  }
  Value& value = used_ == values_.size() ? values_.emplace_back() : values_[used_];
  ++used_;
  value.type = type;
  value.whole = 0;
  value.text.clear();
  value.items.clear();
  return value;
}

}  // namespace nvlsim
