#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

constexpr std::string_view kBlankCharacters = " \t\r\n";

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
/// A name whatever its letter case, with '-' and ' ' taken for '_'.
std::string canonical(std::string_view name);
/// A name for a person to read, with ' ' for '_'.
std::string in_words(std::string name);
/// Every piece, the empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);
/// Whichever system has ended them.
std::vector<std::string_view> lines_of(std::string_view text);
/// Only the pieces that are not empty.
std::vector<std::string_view> words_of(std::string_view text, std::string_view separators = kBlankCharacters);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// Tools colour and underline what they print, nvidia-smi even when it writes to a file.
std::string without_terminal_codes(std::string_view text);

/// Users' text made safe for a terminal: control characters are shown as \xNN.
std::string printable(std::string_view text);
/// Users' text for a message: printable, in single quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace nvlsim
