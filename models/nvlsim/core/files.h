#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace nvlsim {

/// The most that a file typed by hand (a system, a fault schedule) may hold.
constexpr std::int64_t kLargestTypedFileBytes = 16 << 20;

/// A whole file. Throws InputError if it cannot be read or holds more than `limit_bytes`.
std::string read_file(const std::string& path, std::int64_t limit_bytes = kLargestTypedFileBytes);

/// A file that appears under its name only when it is whole. Throws InputError.
class DraftFile {
 public:
  explicit DraftFile(const std::string& path);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  void write(std::string_view text);
  void commit();

 private:
  std::string target_;
  std::string draft_;
  std::FILE* file_;
};

/// Leaves either the complete new file or whatever was there before. Throws InputError.
void write_file(const std::string& path, std::string_view content);

/// Throws InputError unless write_file() could create `path`, so that a long run is not lost at its end.
void require_writable(const std::string& path);

}  // namespace nvlsim
