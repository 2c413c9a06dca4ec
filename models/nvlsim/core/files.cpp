#include "nvlsim/core/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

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

bool write_in_place(const std::string& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file << content;
  file.close();
  return file.good();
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

void write_file(const std::string& path, std::string_view content) {
  if (is_stream(path)) {
    if (!write_in_place(path, content)) throw cannot("write", path, errno);
    return;
  }
  std::error_code unresolved;
  const fs::path resolved = fs::weakly_canonical(path, unresolved);
  const std::string target = unresolved ? path : resolved.string();
  const std::string draft = fmt::format("{}.{}.part", target, getpid());
  if (!write_in_place(draft, content) || std::rename(draft.c_str(), target.c_str()) != 0) {
    const int error_number = errno;
    std::remove(draft.c_str());
    throw cannot("write", path, error_number);
  }
}

void require_writable(const std::string& path) {
  std::error_code absent;
  if (fs::is_directory(path, absent)) throw cannot("write", path, EISDIR);
  const fs::path needed = is_stream(path) ? fs::path(path) : fs::absolute(path).parent_path() / "";
  if (access(needed.c_str(), W_OK) != 0) throw cannot("write", path, errno);
}

}  // namespace nvlsim
