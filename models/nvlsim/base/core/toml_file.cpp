#include "nvlsim/base/core/toml_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <set>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

// toml++ recurses once for each part of a dotted key, so the length of a line bounds its use of the stack.
constexpr std::size_t kLongestLine = 8192;
constexpr int kDeepestNesting = 8;
// Every value keeps its key and its line, so these bound the memory.
constexpr std::int64_t kLargestTextBytes = 2 << 20;
constexpr std::size_t kLongestKey = 128;

/// TOML itself tells keys apart that differ only in letter case, or in quotes around their dots.
void require_distinct_keys(const std::vector<TomlValue>& values) {
  std::set<std::string> seen;
  for (const TomlValue& value : values) {
    if (!seen.insert(canonical(value.key())).second) throw InputError("{} is given twice", value.where());
  }
}

}  // namespace

class TomlConverter {
 public:
  explicit TomlConverter(std::string source) : source_(std::move(source)) {}

  TomlValue convert(const toml::node& node, std::string_view key, int depth) const {
    TomlValue value;
    value.key_ = key;
    value.line_ = depth == 0 ? source_ : fmt::format("{}:{}", source_, node.source().begin.line);
    if (key.size() > kLongestKey) {
      throw InputError("{}: the key {} is longer than the limit of {} characters", value.line_,
                       in_quotes(key), kLongestKey);
    }
    if (depth > kDeepestNesting) {
      throw InputError("{}: nested deeper than the limit of {} levels", value.where(), kDeepestNesting);
    }
    if (const toml::table* table = node.as_table()) {
      value.kind_ = TomlValue::Kind::Table;
      value.children_ = convert_members(*table, depth + 1);
    } else if (const toml::array* array = node.as_array()) {
      value.kind_ = TomlValue::Kind::List;
      for (const toml::node& item : *array) value.children_.push_back(convert(item, key, depth + 1));
    } else {
      value.text_ = with_context(value.where(), [&] { return scalar_text(node); });
    }
    return value;
  }

 private:
  std::vector<TomlValue> convert_members(const toml::table& table, int depth) const {
    std::vector<std::pair<std::string_view, const toml::node*>> typed;
    for (const auto& [key, node] : table) typed.emplace_back(key.str(), &node);
    std::ranges::sort(typed, std::less<>(), [](const auto& member) { return member.second->source().begin; });

    std::vector<TomlValue> members;
    members.reserve(typed.size());
    for (const auto& [key, node] : typed) members.push_back(convert(*node, key, depth));
    require_distinct_keys(members);
    return members;
  }

  static std::string scalar_text(const toml::node& node) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer()) return fmt::format("{}", integer->get());
    if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
    if (const auto* flag = node.as_boolean()) return fmt::format("{}", flag->get());
    throw InputError("found a date or a time of day; expected a number, or text in quotes such as \"10us\"");
  }

  std::string source_;
};

std::string TomlValue::where() const {
  return key_.empty() ? line_ : fmt::format("{}: {}", line_, printable(key_));
}

void TomlValue::require(Kind kind) const {
  constexpr std::array<std::string_view, 3> kNames{"one value", "a list", "a table"};
  if (kind_ == kind) return;
  throw InputError("{}: found {}; expected {}", where(),
                   kind_ == Kind::Scalar ? in_quotes(text_) : kNames[static_cast<std::size_t>(kind_)],
                   kNames[static_cast<std::size_t>(kind)]);
}

const std::string& TomlValue::text() const {
  require(Kind::Scalar);
  return text_;
}

std::span<const TomlValue> TomlValue::items() const {
  return kind_ == Kind::List ? std::span(children_) : std::span(this, 1);
}

const std::vector<TomlValue>& TomlValue::members() const {
  require(Kind::Table);
  return children_;
}

std::vector<TomlValue> TomlValue::flattened() const {
  std::vector<TomlValue> leaves;
  for (const TomlValue& member : members()) {
    if (member.kind_ != Kind::Table) {
      leaves.push_back(member);
      continue;
    }
    for (TomlValue& leaf : member.flattened()) {
      leaf.key_ = fmt::format("{}.{}", member.key_, leaf.key_);
      leaves.push_back(std::move(leaf));
    }
  }
  require_distinct_keys(leaves);
  return leaves;
}

void TomlValue::allow_only(const std::vector<std::string>& keys) const {
  for (const TomlValue& member : members()) {
    with_context(member.line_, [&] { choose("key", member.key_, keys); });
  }
}

const TomlValue* TomlValue::find(std::string_view key) const {
  const auto member = std::ranges::find(members(), canonical(key),
                                        [](const TomlValue& each) { return canonical(each.key_); });
  return member == children_.end() ? nullptr : &*member;
}

const TomlValue& TomlValue::at(std::string_view key) const {
  const TomlValue* member = find(key);
  if (member == nullptr) throw InputError("{}: the key '{}' is missing", where(), key);
  return *member;
}

TomlValue parse_toml(std::string_view text, std::string_view source) {
  const std::string name = printable(source);
  if (std::ssize(text) > kLargestTextBytes) {
    throw InputError("{} is larger than the limit of {}", name, readable_size(kLargestTextBytes));
  }
  const std::string plain = with_context(name, [&] { return without_markup(text); });
  const std::vector<std::string_view> lines = split(plain, '\n');
  const auto too_long = std::ranges::find_if(lines, [](auto line) { return line.size() > kLongestLine; });
  if (too_long != lines.end()) {
    throw InputError("{}:{}: the line is longer than the limit of {} characters", name,
                     too_long - lines.begin() + 1, kLongestLine);
  }
  try {
    return TomlConverter(name).convert(toml::parse(plain), "", 0);
  } catch (const toml::parse_error& error) {
    const std::size_t line = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
    throw InputError("{}:{}: found {}; expected UTF-8 TOML, with names and times in straight quotes ({})",
                     name, line, in_quotes(trim(lines[line - 1])), printable(error.description()));
  }
}

TomlValue read_toml_file(const std::string& path) { return parse_toml(read_file(path), path); }

}  // namespace nvlsim
