#include "nvlsim/tools/cli/fault_option.h"

#include <algorithm>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

std::string toml_pair(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (std::ranges::count(word, '=') != 1 || word.find_first_of("'\"") != std::string_view::npos) {
    throw InputError(
        "--fault: found {}; expected KEY=VALUE pairs with blanks between them and no quotes inside, as in "
        "'kind=ber target=gpu0.link3 ber=1e-4'",
        in_quotes(word));
  }
  const std::string_view key = word.substr(0, equals);
  const std::string_view value = word.substr(equals + 1);
  if (!value.starts_with('[') || !value.ends_with(']')) return fmt::format("'{}' = '{}'", key, value);
  const std::vector<std::string_view> items = split(value.substr(1, value.size() - 2), ',');
  return fmt::format("'{}' = ['{}']", key, join({items.begin(), items.end()}, "', '"));
}

}  // namespace

TomlValue fault_file_of(const std::vector<std::string>& options) {
  // A line for each, so that a message's line number counts the options.
  std::vector<std::string> tables;
  for (const std::string& option : options) {
    std::vector<std::string> pairs;
    for (const std::string_view word : split(option, ' ')) {
      if (!word.empty()) pairs.push_back(toml_pair(word));
    }
    tables.push_back(fmt::format("{{{}}}", join(pairs, ", ")));
  }
  return parse_toml(fmt::format("fault = [{}]", join(tables, ",\n")), "--fault");
}

}  // namespace nvlsim
