// A point of a study is a command line, so that anyone can run it again alone.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

/// That of a command without --system.
constexpr const char* kDefaultSystem = "hgx-h100";

/// The words after the program's name.
using Arguments = std::vector<std::string>;

/// Splits at blanks outside quotes, and --name=value in two. Nothing is expanded. Throws InputError.
Arguments split_arguments(std::string_view text);

/// "nvlsim bench ...", quoted so that a shell passes on exactly these words.
std::string shell_command(const Arguments& arguments);

/// The word after each `option`.
std::vector<std::string> values_of(std::string_view option, const Arguments& arguments);

}  // namespace nvlsim
