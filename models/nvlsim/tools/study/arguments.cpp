#include "nvlsim/tools/study/arguments.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

void add_word(const std::string& word, Arguments& arguments) {
  const std::size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
  arguments.push_back(word.substr(0, equals));
  if (equals != std::string::npos) arguments.push_back(word.substr(equals + 1));
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_./=:,+").find(static_cast<char>(c)) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace

Arguments split_arguments(std::string_view text) {
  Arguments arguments;
  std::optional<std::string> word;
  char quote = 0;
  for (const char c : std::string(text) + ' ') {
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      if (word) add_word(*word, arguments);
      word.reset();
      continue;
    }
    if (!word) word.emplace();
    if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      *word += c;
    }
  }
  if (quote != 0) throw InputError("found {}; expected a closing {}", in_quotes(text), quote);
  return arguments;
}

std::string shell_command(const Arguments& arguments) {
  std::string command = "nvlsim";
  for (const std::string& word : arguments) command += ' ' + shell_word(word);
  return command;
}

std::vector<std::string> values_of(std::string_view option, const Arguments& arguments) {
  std::vector<std::string> values;
  for (std::size_t n = 1; n < arguments.size(); ++n) {
    if (arguments[n - 1] == option) values.push_back(arguments[n]);
  }
  return values;
}

}  // namespace nvlsim
