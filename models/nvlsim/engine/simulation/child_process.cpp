#include "nvlsim/engine/simulation/child_process.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <system_error>
#include <utility>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/out_of_memory.h"
#include "nvlsim/base/core/parallel.h"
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
  void open(int socket) { file_.reset(fdopen(socket, "r+")); }
  int socket() const { return fileno(file_.get()); }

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

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, &std::fclose};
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

/// One that is never finished is killed.
class Child {
 public:
  explicit Child(const std::function<std::string(const Ask&)>& work) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
      throw std::system_error(errno, std::generic_category(), "socketpair");
    std::fflush(nullptr);
    id_ = fork_child();
    close(ends[id_ == 0 ? 0 : 1]);
    line_.open(ends[id_ == 0 ? 1 : 0]);
    if (id_ == 0) be_the_child(work, line_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ == 0) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  /// It can be read once the child has something to say, or has died.
  int socket() const { return line_.socket(); }

  std::string finish(const Ask& answer = {}) {
    std::optional<Message> message;
    while ((message = line_.receive()) && message->kind == Kind::Question)
      line_.send(Kind::Answer, answer(message->text));
    const int status = wait_for_child(std::exchange(id_, 0));
    if (status > kSignalled) share_the_fate(status - kSignalled);
    if (status == kOutOfMemoryStatus) throw std::bad_alloc();
    if (!message) throw std::runtime_error("the simulation ended without a result");
    if (message->kind == Kind::BadInput) throw InputError("{}", message->text);
    if (message->kind == Kind::Bug) throw std::runtime_error(message->text);
    return std::move(message->text);
  }

 private:
  pid_t id_;
  Line line_;
};

using Children = std::map<std::size_t, Child>;

Children::iterator wait_for_any(Children& children) {
  std::vector<pollfd> lines;
  for (const auto& [number, child] : children) lines.push_back({.fd = child.socket(), .events = POLLIN});
  if (TEMP_FAILURE_RETRY(poll(lines.data(), lines.size(), -1)) < 0)
    throw std::system_error(errno, std::generic_category(), "poll");
  const auto ready = std::ranges::find_if(lines, [](const pollfd& line) { return line.revents != 0; });
  return std::next(children.begin(), ready - lines.begin());
}

}  // namespace

std::string run_in_child(const std::function<std::string()>& work) {
  return run_in_child([&](const Ask& /*ask*/) { return work(); }, {});
}

std::string run_in_child(const std::function<std::string(const Ask&)>& work, const Ask& answer) {
  return Child(work).finish(answer);
}

std::vector<std::string> run_in_children(std::size_t count, int jobs,
                                         const std::function<std::string(std::size_t)>& work) {
  const std::size_t at_once = std::min<std::size_t>(jobs, count);
  std::vector<std::string> texts(count);
  std::exception_ptr failure;
  Children children;
  for (std::size_t next = 0; next < count || !children.empty();) {
    for (; next < count && children.size() < at_once; ++next) {
      children.try_emplace(next, [&](const Ask& /*ask*/) {
        thread_budget() = std::max(1, thread_budget() / static_cast<int>(at_once));
        return work(next);
      });
    }
    const auto ready = wait_for_any(children);
    try {
      texts[ready->first] = ready->second.finish();
      children.erase(ready);
    } catch (const std::exception&) {
      // Only an earlier one can still change the outcome.
      failure = std::current_exception();
      children.erase(ready, children.end());
      next = count;
    }
  }
  if (failure) std::rethrow_exception(failure);
  return texts;
}

}  // namespace nvlsim
