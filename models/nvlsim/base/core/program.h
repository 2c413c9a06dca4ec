// Child processes. No shell is involved, and any thread may start one.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

/// fork(), but the child dies with the thread that started it.
pid_t fork_child();
/// How the child ended, as a shell gives it: its exit status, or kSignalled plus the signal.
int wait_for_child(pid_t child);
constexpr int kSignalled = 128;

/// This very build, even if a newer one has since taken its name.
constexpr const char* kThisProgram = "/proc/self/exe";
constexpr int kProgramNotFound = 127;
/// Begins each line of this program's standard error that is a note on its input.
constexpr std::string_view kNotePrefix = "note: ";

struct ProgramExit {
  int status = 0;  // as wait_for_child() gives it
  std::string output;
  std::string errors;

  /// The last line of `errors`, or else how the program ended.
  std::string complaint() const;
};

/// Runs a program to its end. `arguments` are the words after its name.
ProgramExit run_program(const std::string& program, const std::vector<std::string>& arguments);

}  // namespace nvlsim
