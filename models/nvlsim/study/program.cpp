#include "nvlsim/study/program.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "nvlsim/core/text.h"

namespace nvlsim {
namespace {

constexpr int kSignalled = 128;

template <class Number>
Number checked(Number returned, const char* call) {
  if (returned < 0) throw std::system_error(errno, std::generic_category(), call);
  return returned;
}

/// Unlike a pipe, it never fills, so nothing has to be read until the program has ended.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(checked(memfd_create("nvlsim", MFD_CLOEXEC), "memfd_create")) {}
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  void become(int stream) const { dup2(descriptor_, stream); }

  std::string text() const {
    std::string content(checked(lseek(descriptor_, 0, SEEK_END), "lseek"), '\0');
    content.resize(checked(pread(descriptor_, content.data(), content.size(), 0), "pread"));
    return content;
  }

 private:
  int descriptor_;
};

}  // namespace

std::string ProgramExit::complaint() const {
  if (status > kSignalled) return fmt::format("ended by signal {}", status - kSignalled);
  std::string_view line = split(trim(errors), '\n').back();
  constexpr std::string_view kOwnPrefix = "nvlsim: ";
  if (line.starts_with(kOwnPrefix)) line.remove_prefix(kOwnPrefix.size());
  return line.empty() ? fmt::format("exit status {}", status) : printable(line);
}

ProgramExit run_program(const std::string& program, const Arguments& arguments) {
  Arguments words = arguments;
  words.insert(words.begin(), program == kThisProgram ? "nvlsim" : program);
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t n = 0; n < words.size(); ++n) argv[n] = words[n].data();

  const MemoryFile input;
  const MemoryFile output;
  const MemoryFile errors;
  const pid_t parent = getpid();
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    input.become(STDIN_FILENO);
    output.become(STDOUT_FILENO);
    errors.become(STDERR_FILENO);
    if (getppid() == parent) execvp(program.c_str(), argv.data());
    _exit(kProgramNotFound);
  }
  int status = 0;
  checked(waitpid(child, &status, 0), "waitpid");
  return {WIFSIGNALED(status) ? kSignalled + WTERMSIG(status) : WEXITSTATUS(status), output.text(),
          errors.text()};
}

}  // namespace nvlsim
