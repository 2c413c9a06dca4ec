#include "nvlsim/tools/cli/study_options.h"

#include <algorithm>
#include <map>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/progress_bar.h"
#include "nvlsim/tools/study/check_points.h"
#include "nvlsim/tools/study/csv.h"
#include "nvlsim/tools/study/slurm.h"

namespace nvlsim {
namespace {

/// In the current folder, since the study's own may be an installed, read-only one.
std::string default_work_folder(const std::string& study_path) {
  const std::string name = study_path.substr(study_path.rfind('/') + 1);
  return name.substr(0, name.rfind('.')) + ".work";
}

std::vector<std::int64_t> announce_pending(const Study& study, WorkFolder& folder) {
  std::vector<std::int64_t> pending = pending_points(study, folder);
  tell("{} of {} points to run; runs are kept in {}", pending.size(), count_points(study),
       printable(folder.path()));
  return pending;
}

void wait_with_progress(const SlurmArray& array) {
  ProgressBar bar;
  array.wait([&](double share) { bar.show(share); });
}

/// The points that did not run, by status.
class Shortfall {
 public:
  void add(const StudyRow& row) {
    if (row.record.ran()) return;
    Kind& kind = kinds_[row.record.status];
    if (kind.count++ > 0) return;
    kind.first = row.record.status == PointStatus::Missing
                     ? fmt::format("{}; run the study again to finish it", row.number)
                     : fmt::format("{}: {}\n  in: {}", row.number, row.record.reason,
                                   printable(shell_command(row.point.arguments)));
  }

  ExitStatus report() const {
    for (const auto& [status, kind] : kinds_) {
      tell("nvlsim: points {}: {}, the first being point {}", point_status_names()[index(status)], kind.count,
           kind.first);
    }
    if (kinds_.contains(PointStatus::Crashed)) return ExitStatus::Bug;
    if (kinds_.contains(PointStatus::Refused)) return ExitStatus::BadInput;
    return kinds_.empty() ? ExitStatus::Done : ExitStatus::JobFailed;
  }

 private:
  struct Kind {
    std::int64_t count = 0;
    std::string first;
  };

  std::map<PointStatus, Kind> kinds_;
};

}  // namespace

void StudyOptions::declare(Command& command) {
  command.argument("STUDY", path_, "A TOML file");
  command.option("-j,--jobs", "N", jobs_,
                 "Points at a time, one a core by default; with --slurm, the most tasks");
  command.flag("--slurm", slurm_, "Run as a Slurm job array, and wait for it");
  command.output_file("--out", out_, "Save the CSV, with one row for each point");
  command.output_folder("--work-dir", work_folder_, "Keeps the runs for resuming; STUDY.work by default");
  command.option("--rules", "FILE.toml", rules_,
                 "Score your own alerts in every run, as the key `rules` does");
  command.flag("--dry-run", dry_run_, "Check the study, print each point's command, and run none");
  command.option("--part", "K/N", part_, "Only run every Nth point from point K, into the work folder");
}

Study StudyOptions::read(StudyKind kind) const {
  if (!part_.empty() && (slurm_ || dry_run_ || saves_table()))
    throw InputError("--part only fills the work folder; give --slurm, --dry-run or --out without it");
  if (slurm_ && !rules_.empty())
    throw InputError("--slurm's tasks read only the study file; put `rules` there");
  Study study = read_study(path_, kind);
  if (!rules_.empty()) study.fixed.push_back({"rules", rules_});
  return study;
}

int StudyOptions::jobs() const {
  if (jobs_.empty()) return thread_budget();
  return read_int("--jobs", jobs_, 1, slurm_ ? kMostPoints : kMostThreads);
}

ExitStatus StudyOptions::run(const Study& study, const std::function<void(const StudyRow&)>& on_row) const {
  WorkFolder folder(work_folder_.empty() ? default_work_folder(path_) : work_folder_);
  if (work_folder_.empty()) note_output_folder(folder.path());
  if (!part_.empty()) {
    run_part(study, folder);
    return ExitStatus::Done;
  }
  tell_notes(check_points(study, folder, std::min(jobs(), thread_budget())));
  if (saves_table()) folder.require_apart(out_);
  if (slurm_) require_not_input(folder.job_script());
  if (dry_run_) {
    for (std::int64_t number = 0, count = count_points(study); number < count; ++number)
      print_text(fmt::format(
          "{}\n", printable(shell_command(point_at(study, coordinates_of(study, number)).arguments))));
    return ExitStatus::Done;
  }
  folder.claim();
  if (slurm_) {
    run_on_slurm(study, folder);
  } else {
    run_here(study, announce_pending(study, folder), folder);
  }
  return collect(study, folder, on_row);
}

void StudyOptions::run_part(const Study& study, WorkFolder& folder) const {
  const std::vector<std::string_view> halves = split(part_, '/');
  if (halves.size() != 2) throw InputError("--part is {}; expected K/N, such as 0/4", in_quotes(part_));
  const std::int64_t parts = read_option("--part's N", halves[1], parse_integer, 1, kMostPoints);
  const std::int64_t part = read_option("--part's K", halves[0], parse_integer, 0, parts - 1);
  std::vector<std::int64_t> numbers;
  for (std::int64_t number = part, count = count_points(study); number < count; number += parts)
    numbers.push_back(number);
  run_here(study, numbers, folder);
}

void StudyOptions::run_here(const Study& study, const std::vector<std::int64_t>& numbers,
                            WorkFolder& folder) const {
  ProgressBar bar;
  run_points(study, numbers, folder, jobs(), [&](double share) { bar.show(share); });
}

void StudyOptions::run_on_slurm(const Study& study, WorkFolder& folder) const {
  const SlurmArray array(study, folder);
  if (const std::int64_t tasks = array.tasks_left(); tasks > 0) {
    tell("Waiting for {} tasks that were submitted earlier", tasks);
    wait_with_progress(array);
  }
  const std::vector<std::int64_t> pending = announce_pending(study, folder);
  if (pending.empty()) return;
  const std::string job = array.submit(pending, jobs_.empty() ? std::nullopt : std::optional(jobs()));
  tell("Submitted job {0}, which goes on if this command is stopped; `scancel {0}` ends it", job);
  wait_with_progress(array);
}

ExitStatus StudyOptions::collect(const Study& study, WorkFolder& folder,
                                 const std::function<void(const StudyRow&)>& on_row) const {
  std::optional<DraftFile> table;
  if (saves_table()) table.emplace(out_).write(csv_header(study));
  Shortfall shortfall;
  for (std::int64_t number = 0, count = count_points(study); number < count; ++number) {
    const StudyRow row = kept_row(study, number, folder);
    if (table) table->write(csv_line(study, row));
    shortfall.add(row);
    on_row(row);
  }
  if (table) table->commit();
  return shortfall.report();
}

}  // namespace nvlsim
