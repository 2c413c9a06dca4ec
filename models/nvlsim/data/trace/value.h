// Plain data, as JSON and Python's pickle hold it.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/data/trace/input.h"

namespace nvlsim {

struct Value {
  enum class Type : std::uint8_t { Null, Integer, Real, Text, List, Map };

  Type type = Type::Null;
  std::int64_t whole = 0;  // true is 1, and a real has the digits before its point
  double real = 0;
  std::string text;
  std::vector<const Value*> items;  // of a map: key, value, key, value

  /// Whether there is anything but null.
  explicit operator bool() const { return type != Type::Null; }
  /// A null value where there is no such key or item, so that look-ups can be chained.
  const Value& operator[](std::string_view key) const;
  const Value& item(std::size_t index) const;

  /// Calls `visit` with each key and value of a map.
  template <class Visit>
  void for_each_member(Visit visit) const {
    for (std::size_t i = 0; type == Type::Map && i + 1 < items.size(); i += 2)
      visit(items[i]->label(), *items[i + 1]);
  }

  /// These throw InputError, with `what` in it, for a value of another type.
  std::int64_t integer(std::string_view what) const;
  double number(std::string_view what) const;
  /// A list of whole numbers, or a string that holds one, as PyTorch writes them. Empty for null.
  std::vector<std::int64_t> integers(std::string_view what) const;
  /// Text, or a whole number as text.
  std::string label() const;
};

/// Owns values. Clearing it keeps their memory, so a stream of like records allocates next to nothing.
class ValuePool {
 public:
  Value& add(Value::Type type);
  std::size_t size() const { return used_; }
  void shrink_to(std::size_t size) { used_ = size; }

 private:
  std::deque<Value> values_;
  std::size_t used_ = 0;
};

/// Reads the next JSON document of `input`. The items of the top-level list named `streamed_key` are not
/// kept: each goes to `visit` as soon as it is complete, so memory does not grow with the file.
const Value& read_json(Input& input, ValuePool& pool, std::string_view streamed_key = {},
                       const std::function<void(const Value&)>& visit = {});
const Value& parse_json(std::string_view text, ValuePool& pool);

/// Reads a pickle of protocol 2 to 5 that holds only dicts, lists, tuples and scalars. Nothing in it is ever
/// executed: an opcode that would import or call is refused.
const Value& parse_pickle(std::string_view bytes, ValuePool& pool);

}  // namespace nvlsim
