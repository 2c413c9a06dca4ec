#include "nvlsim/core/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"

namespace nvlsim {
namespace {

namespace fs = std::filesystem;

InputError cannot(std::string_view verb, const std::string& path, int error_number) {
  return InputError("cannot {} {}: {}", verb, printable(path), std::strerror(error_number));
}

/// A pipe or a device, which must be written in place: renaming would replace it.
bool is_stream(const std::string& path) {
  std::error_code absent;
  return fs::is_other(path, absent);
}

/// Where a symbolic link leads, since renaming would replace the link.
std::string resolved(const std::string& path) {
  std::error_code unresolved;
  const fs::path target = fs::weakly_canonical(path, unresolved);
  return unresolved ? path : target.string();
}

}  // namespace

std::string read_file(const std::string& path, std::int64_t limit_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string content;
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    content.append(block.data(), file.gcount());
    if (std::ssize(content) > limit_bytes) {
      throw InputError("{} is larger than the limit of {}", printable(path), readable_size(limit_bytes));
    }
  }
  if (!file.eof()) throw cannot("read", path, errno);
  return content;
}

DraftFile::DraftFile(const std::string& path)
    : target_(is_stream(path) ? path : resolved(path)),
      draft_(is_stream(path) ? path : fmt::format("{}.{}.part", target_, getpid())),
      file_(std::fopen(draft_.c_str(), "wb")) {
  if (file_ == nullptr) throw cannot("write", path, errno);
}

DraftFile::~DraftFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (draft_ != target_) std::remove(draft_.c_str());
}

void DraftFile::write(std::string_view text) { std::fwrite(text.data(), 1, text.size(), file_); }

void DraftFile::commit() {
  const bool written = std::ferror(file_) == 0;
  if (std::fclose(std::exchange(file_, nullptr)) == 0 && written &&
      (draft_ == target_ || std::rename(draft_.c_str(), target_.c_str()) == 0))
    return;
  const int error_number = errno;
  if (draft_ != target_) std::remove(draft_.c_str());
  throw cannot("write", target_, error_number);
}

void write_file(const std::string& path, std::string_view content) {
  DraftFile file(path);
  file.write(content);
  file.commit();
}

void require_writable(const std::string& path) {
  std::error_code absent;
  if (fs::is_directory(path, absent)) throw cannot("write", path, EISDIR);
  const fs::path needed = is_stream(path) ? fs::path(path) : fs::absolute(path).parent_path() / "";
  if (access(needed.c_str(), W_OK) != 0) throw cannot("write", path, errno);
}

}  // namespace nvlsim
