// What sweep and campaign have in common: their options, and the way from a study file to its rows.
#pragma once

#include <functional>
#include <string>

#include "nvlsim/tools/cli/command.h"
#include "nvlsim/tools/study/runner.h"

namespace nvlsim {

class StudyOptions {
 public:
  void declare(Command& command);

  Study read(StudyKind kind) const;
  /// Whether there will be rows: neither --dry-run nor --part is given.
  bool gives_rows() const { return !dry_run_ && part_.empty(); }
  bool saves_table() const { return !out_.empty(); }

  /// Checks the study, runs what has yet to run, saves the table and shows each row to `on_row`.
  ExitStatus run(const Study& study, const std::function<void(const StudyRow&)>& on_row) const;

 private:
  int jobs() const;
  void run_part(const Study& study, WorkFolder& folder) const;
  void run_here(const Study& study, const std::vector<std::int64_t>& numbers, WorkFolder& folder) const;
  void run_on_slurm(const Study& study, WorkFolder& folder) const;
  ExitStatus collect(const Study& study, WorkFolder& folder,
                     const std::function<void(const StudyRow&)>& on_row) const;

  std::string path_;
  std::string rules_;
  std::string jobs_;
  std::string out_;
  std::string work_folder_;
  std::string part_;
  bool slurm_ = false;
  bool dry_run_ = false;
};

}  // namespace nvlsim
