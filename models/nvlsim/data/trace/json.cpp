// JSON into Values, through RapidJSON's streaming reader.
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/value.h"

namespace nvlsim {
namespace {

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

  bool Null() { return attach(pool_.add(Value::Type::Null)); }
  bool Bool(bool is_true) {
    Value& value = pool_.add(Value::Type::Integer);
    value.whole = is_true ? 1 : 0;
    return attach(value);
  }
  /// RapidJSON's own conversion rounds, and overflows on extreme exponents.
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    Value& value = pool_.add(Value::Type::Integer);
    std::string_view rest(text, length);
    value.whole = take_number<std::int64_t>(rest).value_or(0);
    if (!rest.empty()) {
      const std::optional<double> real = number_in<double>({text, length});
      value.type = real ? Value::Type::Real : Value::Type::Null;
      value.real = real.value_or(0);
    }
    return attach(value);
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    Value& value = pool_.add(Value::Type::Text);
    value.text.assign(text, length);
    return attach(value);
  }
  bool StartObject() { return open(Value::Type::Map); }
  bool EndObject(rapidjson::SizeType /*count*/) { return close(); }
  bool StartArray() {
    const bool is_streamed = !streamed_key_.empty() && open_.size() == 1 && !open_[0]->items.empty() &&
                             open_[0]->items.back()->text == streamed_key_;
    open(Value::Type::List);
    if (is_streamed) {
      streamed_ = open_.back();
      kept_values_ = pool_.size();
    }
    return true;
  }
  bool EndArray(rapidjson::SizeType /*count*/) { return close(); }

 private:
  bool open(Value::Type type) {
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
  const Value* root_ = nullptr;
  std::size_t kept_values_ = 0;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace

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
