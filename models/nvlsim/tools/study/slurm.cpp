#include "nvlsim/tools/study/slurm.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <thread>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/program.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

/// Paths come as arguments, so the script holds no text of the user's.
constexpr std::string_view kJobScript = R"(#!/bin/sh
parts=$1
shift
exec "$@" --jobs 1 --part "$SLURM_ARRAY_TASK_ID/$parts"
)";
/// Keeps the list of tasks within what a command line holds.
constexpr std::int64_t kMostTasks = 10'000;

std::string ask_slurm(const std::string& program, const Arguments& arguments) {
  const ProgramExit ended = run_program(program, arguments);
  if (ended.status == kProgramNotFound)
    throw InputError("--slurm needs {}, which is not on the PATH", program);
  if (ended.status != 0) throw InputError("{} failed: {}", program, ended.complaint());
  return std::string(trim(ended.output));
}

std::int64_t largest_array() {
  const std::string configuration = ask_slurm("scontrol", {"show", "config"});
  std::int64_t largest = kMostTasks;
  for (const std::string_view line : split(configuration, '\n')) {
    const std::size_t equals = line.find('=');
    const std::string_view key = trim(line.substr(0, equals));
    if (key == "MaxArraySize") largest = std::min(largest, parse_integer(line.substr(equals + 1)));
    if (key != "SchedulerParameters") continue;
    constexpr std::string_view kTaskLimit = "max_array_tasks=";
    for (const std::string_view setting : split(trim(line.substr(equals + 1)), ',')) {
      if (setting.starts_with(kTaskLimit))
        largest = std::min(largest, parse_integer(setting.substr(kTaskLimit.size())));
    }
  }
  if (largest < 1) throw InputError("this Slurm runs no job arrays: its MaxArraySize is 0");
  return largest;
}

/// sbatch reads the whole path as a pattern, in which a backslash cannot be written.
std::string log_pattern(const std::string& folder) {
  if (folder.find('\\') != std::string::npos) return "/dev/null";
  std::string pattern;
  for (const char c : folder) pattern.append(c == '%' ? 2 : 1, c);
  return pattern + "/slurm-%A_%a.log";
}

}  // namespace

SlurmArray::SlurmArray(const Study& study, const WorkFolder& folder)
    : study_(study),
      folder_(std::filesystem::canonical(folder.path())),
      script_(resolved_path(folder.job_script())),
      job_name_(fmt::format("nvlsim-{:08x}", std::hash<std::string>()(folder_) >> 32)) {}

std::int64_t SlurmArray::tasks_left() const {
  const std::string tasks =
      ask_slurm("squeue", {"--me", "--all", "--noheader", "--array", "--format=%i", "--name=" + job_name_});
  return tasks.empty() ? 0 : std::ranges::count(tasks, '\n') + 1;
}

std::string SlurmArray::submit(const std::vector<std::int64_t>& numbers,
                               std::optional<std::int64_t> most_tasks) const {
  const std::int64_t parts =
      std::min({count_points(study_), largest_array(), most_tasks.value_or(kMostTasks)});
  std::set<int> tasks;
  for (const std::int64_t number : numbers) tasks.insert(static_cast<int>(number % parts));
  write_file(script_, kJobScript);
  const std::string job = ask_slurm(
      "sbatch", {"--parsable", "--job-name=" + job_name_,
                 "--array=" + as_ranges({tasks.begin(), tasks.end()}), "--output=" + log_pattern(folder_),
                 script_, std::to_string(parts), std::filesystem::read_symlink(kThisProgram),
                 command_of(study_.kind), study_.path, "--work-dir", folder_});
  return printable(job.substr(0, job.find(';')));
}

void SlurmArray::wait(const StudyProgress& on_progress) const {
  using std::chrono::milliseconds;
  const std::int64_t tasks = tasks_left();
  // Ever more seldom, as a cluster's controller serves everyone.
  milliseconds pause(200);
  for (std::int64_t left = tasks; left > 0; left = tasks_left()) {
    on_progress(1 - static_cast<double>(left) / static_cast<double>(tasks));
    std::this_thread::sleep_for(pause);
    pause = std::min(pause * 11 / 10, milliseconds(15'000));
  }
}

}  // namespace nvlsim
