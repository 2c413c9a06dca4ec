#include "nvlsim/tools/study/fingerprint.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/program.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/scenario/presets.h"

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

/// A file that merely shares the name of a preset or a collective may well be the study's output.
bool may_name_file(const Arguments& arguments, std::size_t n) {
  static const std::vector<std::string> presets = system_preset_names();
  if (n == 0) return false;
  if (arguments[n - 1] == "--system") return std::ranges::count(presets, arguments[n]) == 0;
  return n > 1 || arguments.front() == "run" || contains(arguments[n], ".");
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
    if (!may_name_file(arguments, n)) continue;
    const std::uint64_t file = of_file(word);
    hash = mix(hash) + file;
    // Only a trace can be a folder.
    if (arguments.front() != "run" || arguments[n - 1] == "--system") continue;
    hash = mix(hash) + of_trace_folder(word);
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
  if (known.stamp != stamp) {
    note_input(path);
    known = {stamp, hash_of_contents(path)};
  }
  return known.contents;
}

std::uint64_t Fingerprints::of_trace_folder(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_directory(path, absent)) return 0;
  if (trace_folders_.insert(resolved_path(path)).second) note_input(path);
  return of_folder(path, "");
}

bool Fingerprints::would_change_with(const std::string& new_file) {
  const std::scoped_lock lock(mutex_);
  const std::filesystem::path folder = std::filesystem::path(resolved_path(new_file)).parent_path();
  return std::ranges::any_of(trace_folders_, [&](const std::string& trace) {
    std::error_code absent;
    return std::filesystem::equivalent(trace, folder, absent);
  });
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
