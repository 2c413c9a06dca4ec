#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "nvlsim/study/arguments.h"

namespace nvlsim {

/// A hash of all that decides a run's result: this program, the arguments, and the contents of the files that
/// they name. A file is read again only when it has been touched. Any thread may call it.
class Fingerprints {
 public:
  std::uint64_t of(const Arguments& arguments);

 private:
  struct Known {
    std::uint64_t stamp = 0;
    std::uint64_t contents = 0;
  };

  std::uint64_t of_file(const std::string& path);
  std::uint64_t of_folder(const std::string& path, std::string_view ending);

  std::mutex mutex_;
  std::map<std::string, Known> files_;
};

}  // namespace nvlsim
