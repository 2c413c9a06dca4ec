// What the commands print.
#pragma once

#include <fmt/core.h>

#include <cstdio>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/program.h"

namespace nvlsim {

/// To standard output. Throws InputError if that cannot be written.
inline void print_text(std::string_view text) { Output(stdout).write(text); }

/// A line on standard error. A run goes on if that cannot be written.
template <class... Args>
void tell(fmt::format_string<Args...> format, Args&&... args) {
  std::fprintf(stderr, "%s\n", fmt::format(format, std::forward<Args>(args)...).c_str());
}

inline void tell_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) tell("{}{}", kNotePrefix, note);
}

}  // namespace nvlsim
