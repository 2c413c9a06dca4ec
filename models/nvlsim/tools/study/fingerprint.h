#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "nvlsim/tools/study/arguments.h"

namespace nvlsim {

/// A hash of all that decides a run's result: this program, the arguments, and the contents of the files that
/// they name, which it notes as inputs of the study. A file is read again only when it has been touched. Any
/// thread may call it.
class Fingerprints {
 public:
  std::uint64_t of(const Arguments& arguments);
  /// Whether the file would lie in a folder that of() has met as a trace.
  bool would_change_with(const std::string& new_file);

 private:
  struct Known {
    std::uint64_t stamp = 0;
    std::uint64_t contents = 0;
  };

  std::uint64_t of_file(const std::string& path);
  std::uint64_t of_trace_folder(const std::string& path);
  std::uint64_t of_folder(const std::string& path, std::string_view ending);

  std::mutex mutex_;
  std::map<std::string, Known> files_;
  std::set<std::string> trace_folders_;
};

}  // namespace nvlsim
