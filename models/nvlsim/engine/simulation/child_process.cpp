#include "nvlsim/engine/simulation/child_process.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/program.h"

namespace nvlsim {
namespace {

enum ChildStatus : int { Done, BadInput, Bug };

[[noreturn]] void be_the_child(const std::function<std::string()>& work, int pipe_end) {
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

std::string read_to_end(int pipe_end) {
  std::string text;
  std::array<char, 1 << 16> block{};
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(pipe_end, block.data(), block.size()))) > 0;)
    text.append(block.data(), count);
  close(pipe_end);
  return text;
}

[[noreturn]] void share_the_fate(int signal_number) {
  // Somebody wants the run stopped, or no longer reads its output, which is no bug.
  for (const int request : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    if (signal_number == request) std::raise(request);
  }
  throw std::runtime_error(fmt::format("the simulation was ended by a signal: {}", strsignal(signal_number)));
}

}  // namespace

std::string run_in_child(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  std::fflush(nullptr);
  const pid_t child = fork_child();
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) be_the_child(work, ends[1]);

  std::string text = read_to_end(ends[0]);
  const int status = wait_for_child(child);
  if (status > kSignalled) share_the_fate(status - kSignalled);
  if (status == BadInput) throw InputError("{}", text);
  if (status != Done) throw std::runtime_error(text);
  return text;
}

}  // namespace nvlsim
