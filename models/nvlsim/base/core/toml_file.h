// TOML as people type it. Scalars stay text, so that core/units.h reads them all and words the errors, and
// keys match whatever their letter case. Everything here throws InputError with the file, line and key.
//
//   const TomlValue file = read_toml_file(path);
//   file.allow_only({"fault"});
//   for (const TomlValue& fault : file.at("fault").items()) {
//     const Time at = fault.read_or("at", parse_time, 0);
//     const double ber = fault.at("ber").read(parse_number);
//   }
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {

/// A scalar, a list or a table.
class TomlValue {
 public:
  /// The key as it was typed. The items of a list share the list's key.
  const std::string& key() const { return key_; }
  /// "faults.toml:12"
  const std::string& line() const { return line_; }
  /// "faults.toml:12: ber"
  std::string where() const;
  bool is_list() const { return kind_ == Kind::List; }
  bool is_table() const { return kind_ == Kind::Table; }

  /// A string without its quotes, a number, or "true" or "false".
  const std::string& text() const;
  template <class Parse>
  auto read(Parse parse) const {
    const std::string& scalar = text();
    return with_context(where(), [&] { return parse(scalar); });
  }

  /// Anything but a list stands for a list of one, so [fault] serves as well as [[fault]].
  std::span<const TomlValue> items() const;

  /// A table's members, in the file's order.
  const std::vector<TomlValue>& members() const;
  /// The same with inner tables opened: `latency` under [link] has the key "link.latency".
  std::vector<TomlValue> flattened() const;
  void allow_only(const std::vector<std::string>& keys) const;
  /// Null if the table has no such member.
  const TomlValue* find(std::string_view key) const;
  const TomlValue& at(std::string_view key) const;
  template <class Parse, class Value = std::invoke_result_t<Parse, const std::string&>>
  Value read_or(std::string_view key, Parse parse, std::type_identity_t<Value> absent) const {
    const TomlValue* member = find(key);
    return member == nullptr ? absent : member->read(parse);
  }

 private:
  friend class TomlConverter;
  enum class Kind : std::uint8_t { Scalar, List, Table };

  void require(Kind kind) const;

  Kind kind_ = Kind::Scalar;
  std::string key_;
  std::string line_;
  std::string text_;
  std::vector<TomlValue> children_;
};

/// `source` names the text in messages.
TomlValue parse_toml(std::string_view text, std::string_view source);
TomlValue read_toml_file(const std::string& path);

}  // namespace nvlsim
