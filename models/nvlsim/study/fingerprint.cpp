#include "nvlsim/study/fingerprint.h"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "nvlsim/core/program.h"
#include "nvlsim/core/random.h"

namespace nvlsim {
namespace {

std::uint64_t chained(std::uint64_t hash, std::string_view bytes) {
  return mix(hash + 1) ^ std::hash<std::string_view>()(bytes);
}

std::uint64_t hash_of_contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string block(1 << 16, '\0');
  std::uint64_t hash = 1;
  while (file.read(block.data(), std::ssize(block)) || file.gcount() > 0)
    hash = chained(hash, std::string_view(block).substr(0, file.gcount()));
  return hash;
}

/// The trace reader looks for Chakra's groups in JSON files that no argument names.
bool may_have_groups_beside(const std::string& trace) {
  return !trace.ends_with(".toml") && !trace.ends_with(".csv");
}

}  // namespace

std::uint64_t Fingerprints::of(const Arguments& arguments) {
  const std::scoped_lock lock(mutex_);
  std::uint64_t hash = of_file(kThisProgram);
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    const std::string& word = arguments[n];
    hash = chained(hash, word);
    if (n == 0) continue;
    const std::uint64_t file = of_file(word);
    hash = mix(hash) + file;
    // Only a trace can be a folder. One that merely shares a preset's name may well hold the study's output.
    if (arguments.front() != "run" || arguments[n - 1] == "--system") continue;
    hash = mix(hash) + of_folder(word, "");
    if (file != 0 && may_have_groups_beside(word))
      hash = mix(hash) + of_folder(std::filesystem::absolute(word).parent_path(), ".json");
  }
  return hash;
}

/// 0 for what is no file.
std::uint64_t Fingerprints::of_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  const std::uint64_t stamp =
      mix(mix(mix(status.st_ino) + status.st_size) + status.st_ctim.tv_sec) + status.st_ctim.tv_nsec;
  Known& known = files_[path];
  if (known.stamp != stamp) known = {stamp, hash_of_contents(path)};
  return known.contents;
}

/// A sum, since a folder lists its files in any order.
std::uint64_t Fingerprints::of_folder(const std::string& path, std::string_view ending) {
  std::uint64_t sum = 0;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(path, no_folder)) {
    const std::string name = entry.path().filename();
    const std::uint64_t file = name.ends_with(ending) && !name.starts_with('.') ? of_file(entry.path()) : 0;
    if (file != 0) sum += chained(file, name);
  }
  return sum;
}

}  // namespace nvlsim
