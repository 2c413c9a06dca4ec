// Runs another program, or this one again. No shell is involved. Any thread may call it.
#pragma once

#include <string>

#include "nvlsim/study/arguments.h"

namespace nvlsim {

/// This very build, even if a newer one has since taken its name.
constexpr const char* kThisProgram = "/proc/self/exe";
constexpr int kProgramNotFound = 127;

struct ProgramExit {
  int status = 0;  // as a shell gives it: 128 plus the signal, if one ended it
  std::string output;
  std::string errors;

  /// The last line of `errors`, or else how the program ended.
  std::string complaint() const;
};

/// Waits for the program, which dies with the caller.
ProgramExit run_program(const std::string& program, const Arguments& arguments);

}  // namespace nvlsim
