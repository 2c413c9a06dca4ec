#include "nvlsim/engine/simulation/child_process.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <system_error>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/out_of_memory.h"
#include "nvlsim/base/core/program.h"

namespace nvlsim {
namespace {

enum class Kind : std::uint8_t { Done, BadInput, Bug, Question, Answer };

/// A child that has no memory left could not put a message together, and says so by its exit status.
constexpr int kOutOfMemoryStatus = ENOMEM;

[[noreturn]] void leave_for_lack_of_memory() { _exit(kOutOfMemoryStatus); }

struct Message {
  Kind kind;
  std::string text;
};

/// One end of the line between the two.
class Line {
 public:
  explicit Line(int socket) : file_(fdopen(socket, "r+"), &std::fclose) {}

  bool send(Kind kind, std::string_view text) {
    const Header header{text.size(), index(kind)};
    return std::fwrite(&header, sizeof header, 1, file_.get()) == 1 &&
           std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size() &&
           std::fflush(file_.get()) == 0;
  }

  /// None if the other end has gone.
  std::optional<Message> receive() {
    Header header{};
    if (std::fread(&header, sizeof header, 1, file_.get()) != 1) return std::nullopt;
    Message message{static_cast<Kind>(header.kind), std::string(header.bytes, '\0')};
    if (std::fread(message.text.data(), 1, header.bytes, file_.get()) != header.bytes) return std::nullopt;
    return message;
  }

 private:
  struct Header {
    std::size_t bytes;
    std::size_t kind;
  };

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

[[noreturn]] void be_the_child(const std::function<std::string(const Ask&)>& work, Line& line) {
  // The kernel would turn a std::bad_alloc into a report of its own, and a plug-in would get the blame.
  std::set_new_handler(leave_for_lack_of_memory);
  Message outcome{Kind::Done};
  try {
    outcome.text = work([&](std::string_view question) {
      line.send(Kind::Question, question);
      std::optional<Message> answer = line.receive();
      if (!answer) _exit(EXIT_FAILURE);
      return std::move(answer->text);
    });
  } catch (const std::exception& error) {
    if (is_out_of_memory(error)) leave_for_lack_of_memory();
    outcome = {dynamic_cast<const InputError*>(&error) != nullptr ? Kind::BadInput : Kind::Bug, error.what()};
  }
  std::fflush(nullptr);
  // The parent's objects are not the child's to destroy.
  _exit(line.send(outcome.kind, outcome.text) ? EXIT_SUCCESS : EXIT_FAILURE);
}

[[noreturn]] void share_the_fate(int signal_number) {
  // Somebody wants the run stopped, or no longer reads its output, which is no bug.
  for (const int request : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    if (signal_number == request) std::raise(request);
  }
  if (signal_number == SIGKILL)
    throw InputError("the simulation was killed, as the system does when it runs out of memory");
  throw std::runtime_error(fmt::format("the simulation was ended by a signal: {}", strsignal(signal_number)));
}

}  // namespace

std::string run_in_child(const std::function<std::string()>& work) {
  return run_in_child([&](const Ask& /*ask*/) { return work(); }, {});
}

std::string run_in_child(const std::function<std::string(const Ask&)>& work, const Ask& answer) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "socketpair");
  std::fflush(nullptr);
  const pid_t child = fork_child();
  close(ends[child == 0 ? 0 : 1]);
  Line line(ends[child == 0 ? 1 : 0]);
  if (child == 0) be_the_child(work, line);

  std::optional<Message> message;
  try {
    while ((message = line.receive()) && message->kind == Kind::Question)
      line.send(Kind::Answer, answer(message->text));
  } catch (...) {
    kill(child, SIGKILL);
    wait_for_child(child);
    throw;
  }
  const int status = wait_for_child(child);
  if (status > kSignalled) share_the_fate(status - kSignalled);
  if (status == kOutOfMemoryStatus) throw std::bad_alloc();
  if (!message) throw std::runtime_error("the simulation ended without a result");
  if (message->kind == Kind::BadInput) throw InputError("{}", message->text);
  if (message->kind == Kind::Bug) throw std::runtime_error(message->text);
  return std::move(message->text);
}

}  // namespace nvlsim
