#include "nvlsim/base/core/program.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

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

pid_t fork_child() {
  const pid_t parent = getpid();
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) raise(SIGKILL);
  }
  return child;
}

int wait_for_child(pid_t child) {
  int status = 0;
  checked(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), "waitpid");
  return WIFSIGNALED(status) ? kSignalled + WTERMSIG(status) : WEXITSTATUS(status);
}

std::string ProgramExit::complaint() const {
  if (status > kSignalled) return fmt::format("ended by signal {}", status - kSignalled);
  std::string_view line = split(trim(errors), '\n').back();
  constexpr std::string_view kOwnPrefix = "nvlsim: ";
  if (line.starts_with(kOwnPrefix)) line.remove_prefix(kOwnPrefix.size());
  return line.empty() ? fmt::format("exit status {}", status) : printable(line);
}

ProgramExit run_program(const std::string& program, const std::vector<std::string>& arguments) {
  std::vector<std::string> words = arguments;
  words.insert(words.begin(), program == kThisProgram ? "nvlsim" : program);
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t n = 0; n < words.size(); ++n) argv[n] = words[n].data();

  const MemoryFile input;
  const MemoryFile output;
  const MemoryFile errors;
  const pid_t child = fork_child();
  if (child == 0) {
    input.become(STDIN_FILENO);
    output.become(STDOUT_FILENO);
    errors.become(STDERR_FILENO);
    execvp(program.c_str(), argv.data());
    _exit(kProgramNotFound);
  }
  return {wait_for_child(child), output.text(), errors.text()};
}

}  // namespace nvlsim
