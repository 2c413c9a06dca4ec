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

/// While one exists, the process keeps a list of what its command reads and writes, and no output may replace
/// an input. Whichever of the two is named second throws InputError. A file is the same file under any name.
class CommandFiles {
 public:
  CommandFiles();
  CommandFiles(const CommandFiles&) = delete;
  CommandFiles& operator=(const CommandFiles&) = delete;
  ~CommandFiles();
};

/// For a file or a folder that is read otherwise than by read_file(). A folder does not stand for its files.
void note_input(const std::string& path);
/// Called before the work, so that a long run is not lost at its end. Throws InputError unless write_file()
/// could create `path`, and if another output goes there.
void note_output_file(const std::string& path);
void note_output_folder(const std::string& path);
/// Throws InputError if `path` is an input. DraftFile asks this itself; whoever deletes a file must ask
/// first.
void require_not_input(const std::string& path);

/// A whole file, as an input. Throws InputError if it cannot be read or holds more than `limit_bytes`.
std::string read_file(const std::string& path, std::int64_t limit_bytes = kLargestTypedFileBytes);
/// The same for a file that may be replaced: the program's own, or one that may turn out to be no input.
std::string peek_file(const std::string& path, std::int64_t limit_bytes = kLargestTypedFileBytes);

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

/// Makes a folder and its parents. Those that it made go again if they are empty when this object goes, or
/// when a signal ends the process. Throws InputError.
class DraftFolder {
 public:
  explicit DraftFolder(const std::string& path);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

 private:
  void remove_if_empty();

  std::vector<std::string> made_;  // the innermost first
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

/// Absolute, and with every symbolic link followed, whether or not the file exists.
std::string resolved_path(const std::string& path);

}  // namespace nvlsim
