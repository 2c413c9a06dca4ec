#include "nvlsim/fabric/child_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "nvlsim/core/input_error.h"

namespace nvlsim {
namespace {

enum ChildStatus : int { Done, BadInput, Bug };

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

[[noreturn]] void be_the_child(const std::function<std::string()>& work, int pipe_end) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  ChildStatus status = Done;
  std::string text;
  try {
    text = work();
  } catch (const std::exception& error) {
    status = dynamic_cast<const InputError*>(&error) != nullptr ? BadInput : Bug;
    text = error.what();
  }
  std::FILE* pipe = fdopen(pipe_end, "w");
  const bool written = std::fwrite(text.data(), 1, text.size(), pipe) == text.size();
  std::fflush(nullptr);
  // The parent's objects are not the child's to destroy.
  _exit(written ? status : Bug);
}

}  // namespace

std::string run_in_child(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0, "pipe");
  std::fflush(nullptr);
  const pid_t child = fork();
  require(child >= 0, "fork");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) be_the_child(work, ends[1]);

  std::string text;
  std::array<char, 1 << 16> block{};
  for (ssize_t count = 0; (count = read(ends[0], block.data(), block.size())) > 0;)
    text.append(block.data(), count);
  close(ends[0]);
  int status = 0;
  require(waitpid(child, &status, 0) == child, "waitpid");
  // Whoever was reading our output has gone, which is no bug.
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE) raise(SIGPIPE);
  if (WIFSIGNALED(status))
    throw std::runtime_error(
        fmt::format("the simulation was ended by a signal: {}", strsignal(WTERMSIG(status))));
  if (WEXITSTATUS(status) == BadInput) throw InputError("{}", text);
  if (WEXITSTATUS(status) != Done) throw std::runtime_error(text);
  return text;
}

}  // namespace nvlsim
