// Where a study's runs are kept: one small file for each, named by its fingerprint and written whole or not
// at all. So a study can be killed at any moment, many machines can share the folder, and nothing in it is
// stale.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "nvlsim/base/core/files.h"
#include "nvlsim/tools/study/fingerprint.h"
#include "nvlsim/tools/study/record.h"

namespace nvlsim {

/// Any thread may call it. Throws InputError if the folder cannot be written.
class WorkFolder {
 public:
  explicit WorkFolder(std::string path) : path_(std::move(path)) {}
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder();

  const std::string& path() const { return path_; }
  /// Makes the folder, and throws InputError if another process has claimed it and is still there.
  void claim();
  /// Throws InputError if `output` would replace a file of this folder's own, or join the files of a trace
  /// that find() has met.
  void require_apart(const std::string& output);
  std::string job_script() const { return path_ + "/job.sh"; }

  /// What is kept for this command, or a missing record.
  RunRecord find(const Arguments& arguments);
  /// The same, after running the command in a process of its own unless it has run already.
  RunRecord run(const Arguments& arguments);

 private:
  std::string file_of(const Arguments& arguments);
  std::string lock_path() const { return path_ + "/lock"; }

  std::string path_;
  Fingerprints fingerprints_;
  std::mutex writing_;
  std::optional<DraftFolder> new_folder_;
  int lock_file_ = -1;
};

}  // namespace nvlsim
