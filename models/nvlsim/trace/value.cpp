#include "nvlsim/trace/value.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <charconv>
#include <cmath>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "nvlsim/trace/limits.h"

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

// RapidJSON dictates the names of the methods below.
// NOLINTBEGIN(readability-identifier-naming)

class JsonStream {
 public:
  using Ch = char;

  explicit JsonStream(Input& input) : input_(input) { refill(); }

  char Peek() const { return next_ == block_.end() ? '\0' : *next_; }
  char Take() {
    if (next_ == block_.end()) return '\0';
    const char taken = *next_++;
    if (next_ == block_.end()) refill();
    return taken;
  }
  std::size_t Tell() const { return input_.offset() + (next_ - block_.begin()); }
  // Only parsing in place would write.
  char* PutBegin() { return nullptr; }
  void Put(char /*c*/) {}
  std::size_t PutEnd(char* /*begin*/) { return 0; }

  bool at_end() const { return block_.empty(); }
  void start_record() { record_start_ = input_.offset(); }
  void give_back_unread() { input_.skip(next_ - block_.begin()); }

 private:
  void refill() {
    input_.skip(block_.size());
    if (input_.offset() - record_start_ > kLargestRecordBytes) {
      throw InputError("a JSON record is larger than the limit of {}", readable_size(kLargestRecordBytes));
    }
    block_ = input_.peek(1);
    next_ = block_.begin();
  }

  Input& input_;
  std::int64_t record_start_ = input_.offset();
  std::string_view block_;
  std::string_view::iterator next_{};
};

class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  TreeBuilder(ValuePool& pool, std::string_view streamed_key, std::function<void(const Value&)> visit)
      : pool_(pool), streamed_key_(streamed_key), visit_(std::move(visit)) {}

  const Value& root() const { return *root_; }

  bool Null() { return attach(pool_.add(Type::Null)); }
  bool Bool(bool is_true) {
    Value& value = pool_.add(Type::Integer);
    value.whole = is_true ? 1 : 0;
    return attach(value);
  }
  /// RapidJSON's own conversion rounds, and overflows on extreme exponents.
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    Value& value = pool_.add(Type::Integer);
    const auto [rest, error] = std::from_chars(text, text + length, value.whole);
    if (error != std::errc{} || rest != text + length) {
      value.type =
          std::from_chars(text, text + length, value.real).ec == std::errc{} ? Type::Real : Type::Null;
    }
    return attach(value);
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    Value& value = pool_.add(Type::Text);
    value.text.assign(text, length);
    return attach(value);
  }
  bool StartObject() { return open(Type::Map); }
  bool EndObject(rapidjson::SizeType /*count*/) { return close(); }
  bool StartArray() {
    const bool is_streamed = !streamed_key_.empty() && open_.size() == 1 && !open_[0]->items.empty() &&
                             open_[0]->items.back()->text == streamed_key_;
    open(Type::List);
    if (is_streamed) {
      streamed_ = open_.back();
      kept_values_ = pool_.size();
    }
    return true;
  }
  bool EndArray(rapidjson::SizeType /*count*/) { return close(); }

 private:
  bool open(Type type) {
    if (open_.size() == kDeepestNesting) {
      throw InputError("the JSON is nested deeper than the limit of {}", kDeepestNesting);
    }
    open_.push_back(&pool_.add(type));
    return true;
  }

  bool close() {
    const Value& complete = *open_.back();
    open_.pop_back();
    return attach(complete);
  }

  bool attach(const Value& value) {
    if (open_.empty()) {
      root_ = &value;
    } else if (open_.back() == streamed_) {
      visit_(value);
      pool_.shrink_to(kept_values_);
    } else {
      open_.back()->items.push_back(&value);
    }
    return true;
  }

  ValuePool& pool_;
  std::string_view streamed_key_;
  std::function<void(const Value&)> visit_;
  std::vector<Value*> open_;
  const Value* streamed_ = nullptr;
  const Value* root_ = &null_value();
  std::size_t kept_values_ = 0;
};

// NOLINTEND(readability-identifier-naming)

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

const Value& read_json(Input& input, ValuePool& pool, std::string_view streamed_key,
                       const std::function<void(const Value&)>& visit) {
  JsonStream stream(input);
  std::int64_t index = 0;
  TreeBuilder builder(pool, streamed_key, [&](const Value& item) {
    try {
      visit(item);
    } catch (const InputError& error) {
      throw InputError("{}[{}]: {}", streamed_key, index, error.what());
    }
    ++index;
    stream.start_record();
  });
  constexpr unsigned kFlags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (result.IsError()) {
    if (stream.at_end()) throw InputError("the JSON is truncated at byte {}", stream.Tell());
    throw InputError("bad JSON at byte {}: {}", result.Offset(), rapidjson::GetParseError_En(result.Code()));
  }
  stream.give_back_unread();
  return builder.root();
}

const Value& parse_json(std::string_view text, ValuePool& pool) {
  Input input("", std::string(text));
  const Value& root = read_json(input, pool);
  if (!trim(input.rest()).empty())
    throw InputError("found {} after the end of the JSON", in_quotes(input.rest()));
  return root;
}

}  // namespace nvlsim
