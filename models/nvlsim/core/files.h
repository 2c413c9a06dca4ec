#pragma once

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

/// The most that a file typed by hand (a system, a fault schedule) may hold.
constexpr std::int64_t kLargestTypedFileBytes = 16 << 20;

/// A whole file. Throws InputError if it cannot be read or holds more than `limit_bytes`.
std::string read_file(const std::string& path, std::int64_t limit_bytes = kLargestTypedFileBytes);

/// A stream that throws InputError when it cannot be written, and at every call after that.
class Output {
 public:
  /// `stream` is stdout or stderr.
  explicit Output(std::FILE* stream);

  void write(std::string_view text);
  void flush();

 protected:
  Output(std::FILE* stream, std::string name);
  void require(bool succeeded);

  std::FILE* stream_;

 private:
  std::string name_;
  int error_number_ = 0;
};

/// A file that appears under its name only when it is whole. Until then it is a draft beside that place,
/// which goes with this object, or when a signal such as Ctrl-C ends the process. A pipe or a device is
/// written in place.
///
/// A forked child may write and close it. Its parent then commits it, or clears up after a crash.
class DraftFile : public Output {
 public:
  explicit DraftFile(const std::string& path);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  /// Ends the writing, if that has not been done.
  void close();
  void commit();

 private:
  std::string target_;
  std::string draft_;  // empty where there is none
};

/// Makes signals to this thread wait, so that several drafts are committed together.
class SignalsHeld {
 public:
  SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld();

 private:
  sigset_t before_{};
};

/// Leaves either the complete new file or whatever was there before. Throws InputError.
void write_file(const std::string& path, std::string_view content);

/// Throws InputError unless write_file() could create `path`, so that a long run is not lost at its end, or
/// if that would replace one of the command's `other_files`. An empty path stands for no file.
void require_writable(const std::string& path, const std::vector<std::string>& other_files = {});

}  // namespace nvlsim
