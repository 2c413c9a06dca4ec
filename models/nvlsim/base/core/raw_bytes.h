// Values as they lie in memory, on their way from a forked process to its parent.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace nvlsim {

/// A plain value, or a vector or string of them.
template <class Value>
void append_raw(std::string& bytes, const Value& value) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else {
    append_raw(bytes, value.size());
    for (const auto& item : value) append_raw(bytes, item);
  }
}

template <class Value>
void take_raw(std::string_view& bytes, Value& value) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else {
    std::size_t size = 0;
    take_raw(bytes, size);
    value.resize(size);
    for (auto& item : value) take_raw(bytes, item);
  }
}

}  // namespace nvlsim
