#include "nvlsim/base/core/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <ranges>
#include <set>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/program.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

namespace fs = std::filesystem;

/// Access to the list of drafts that a fatal signal must remove. The handler waits for the lock too, which is
/// safe because the thread that holds it takes no signal.
class Drafts {
 public:
  Drafts() {
    lock();
    if (owner_ != getpid()) take_charge();
  }
  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;
  ~Drafts() { is_locked_.clear(); }

  std::set<std::string>* operator->() const { return &paths_; }

 private:
  static void lock() {
    while (is_locked_.test_and_set()) continue;
  }

  /// A signal that is ignored, as under nohup, or that has a handler, is left as it is.
  static void take_charge() {
    paths_.clear();
    owner_ = getpid();
    struct sigaction removing {};
    removing.sa_handler = remove_all_and_die;
    sigfillset(&removing.sa_mask);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ}) {
      struct sigaction present {};
      sigaction(number, nullptr, &present);
      if (present.sa_handler == SIG_DFL) sigaction(number, &removing, nullptr);
    }
  }

  static void remove_all_and_die(int number) {
    // A forked child inherits the list, but the drafts are its parent's.
    if (owner_ == getpid()) {
      lock();
      // Backwards, so that a folder comes after its files.
      for (const std::string& path : std::views::reverse(paths_)) {
        if (unlink(path.c_str()) != 0) rmdir(path.c_str());
      }
    }
    std::signal(number, SIG_DFL);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, number);
    pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
    std::raise(number);
    // The first process of a container is spared by its signals.
    _exit(kSignalled + number);
  }

  static inline std::atomic<pid_t> owner_;
  static inline std::atomic_flag is_locked_;
  static inline std::set<std::string> paths_;
  SignalsHeld held_;
};

}  // namespace

std::string read_file(const std::string& path, std::int64_t limit_bytes) {
  note_input(path);
  return peek_file(path, limit_bytes);
}

std::string peek_file(const std::string& path, std::int64_t limit_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string content;
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    content.append(block.data(), file.gcount());
    if (std::ssize(content) > limit_bytes) {
      throw InputError("{} is larger than the limit of {}", printable(path), readable_size(limit_bytes));
    }
  }
  if (!file.eof()) throw InputError("cannot read {}: {}", printable(path), std::strerror(errno));
  return content;
}

Output::Output(std::FILE* stream)
    : Output(stream, stream == stdout ? "to standard output" : "to standard error") {}

Output::Output(std::FILE* stream, std::string name) : stream_(stream), name_(std::move(name)) {}

void Output::write(std::string_view text) {
  require(std::fwrite(text.data(), 1, text.size(), stream_) == text.size());
}

void Output::flush() { require(std::fflush(stream_) == 0 && std::ferror(stream_) == 0); }

void Output::require(bool succeeded) {
  if (!succeeded && error_number_ == 0) error_number_ = errno != 0 ? errno : EIO;
  if (error_number_ != 0) throw InputError("cannot write {}: {}", name_, std::strerror(error_number_));
}

// Renaming would replace a symbolic link, so the target is where that leads.
DraftFile::DraftFile(const std::string& path)
    : Output(nullptr, printable(path)), target_(resolved_path(path)) {
  require_not_input(path);
  // Standard output may lead to a file, which is the shell's and must not be replaced.
  const bool is_own_output = path == "/dev/stdout";
  struct stat older {};
  const bool replaces = stat(path.c_str(), &older) == 0;
  if (is_own_output || (replaces && !S_ISREG(older.st_mode))) {
    stream_ = is_own_output ? fdopen(dup(STDOUT_FILENO), "wb") : std::fopen(path.c_str(), "wb");
    require(stream_ != nullptr);
    return;
  }
  draft_ = fmt::format("{}.{}.part", target_, getpid());
  const Drafts drafts;
  stream_ = std::fopen(draft_.c_str(), "wb");
  require(stream_ != nullptr);
  drafts->insert(draft_);
  if (replaces) fchmod(fileno(stream_), older.st_mode & ACCESSPERMS);
}

DraftFile::~DraftFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (draft_.empty()) return;
  unlink(draft_.c_str());
  Drafts()->erase(draft_);
}

void DraftFile::close() { require(stream_ == nullptr || std::fclose(std::exchange(stream_, nullptr)) == 0); }

void DraftFile::commit() {
  close();
  require(draft_.empty() || std::rename(draft_.c_str(), target_.c_str()) == 0);
}

DraftFolder::DraftFolder(const std::string& path) {
  std::error_code error;
  fs::path folder;
  for (const fs::path& name : fs::path(path)) {
    folder /= name;
    const Drafts drafts;
    if (fs::create_directory(folder, error))
      made_.insert(made_.begin(), *drafts->insert(resolved_path(folder)).first);
    if (error) break;
  }
  if (!error) return;
  remove_if_empty();
  throw InputError("cannot create the folder {}: {}", printable(path), error.message());
}

DraftFolder::~DraftFolder() { remove_if_empty(); }

void DraftFolder::remove_if_empty() {
  for (const std::string& folder : made_) {
    rmdir(folder.c_str());
    Drafts()->erase(folder);
  }
}

SignalsHeld::SignalsHeld() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before_);
}

SignalsHeld::~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

void write_file(const std::string& path, std::string_view content) {
  DraftFile file(path);
  file.write(content);
  file.commit();
}

std::string resolved_path(const std::string& path) {
  std::error_code unresolved;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, unresolved), unresolved);
  return unresolved ? path : target.string();
}

}  // namespace nvlsim
