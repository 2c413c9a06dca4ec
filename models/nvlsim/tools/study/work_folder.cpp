#include "nvlsim/tools/study/work_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/core/program.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {
namespace {

constexpr int kJobFailedStatus = 1;
constexpr int kBadInputStatus = 2;

RunRecord read_record(const std::string& file) {
  return access(file.c_str(), F_OK) == 0 ? record_from_lines(peek_file(file)) : RunRecord{};
}

RunRecord run_alone(Arguments arguments) {
  if (values_of("--threads", arguments).empty())
    arguments.insert(arguments.end(), {"--threads", std::to_string(thread_budget())});
  arguments.emplace_back("--json");
  const ProgramExit ended = run_program(kThisProgram, arguments);
  if (ended.status > kJobFailedStatus) {
    return {.status = ended.status == kBadInputStatus ? PointStatus::Refused : PointStatus::Crashed,
            .reason = ended.complaint()};
  }
  try {
    return record_of(result_from_json(ended.output));
  } catch (const InputError& error) {
    return {.status = PointStatus::Crashed, .reason = error.what()};
  }
}

}  // namespace

WorkFolder::~WorkFolder() {
  if (lock_file_ < 0) return;
  // The folder then goes too, unless it has got a run to keep.
  if (new_folder_) unlink(lock_path().c_str());
  close(lock_file_);
}

void WorkFolder::claim() {
  if (std::error_code absent; !std::filesystem::is_directory(path_, absent)) new_folder_.emplace(path_);
  lock_file_ = open(lock_path().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_file_ < 0) throw InputError("cannot write in {}: {}", printable(path_), std::strerror(errno));
  // Unlike flock(), this lock does not pass to a child that has yet to exec. A file system without locks
  // risks no more than a point being run twice.
  if (lockf(lock_file_, F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN)) {
    new_folder_.reset();
    throw InputError("another nvlsim is working in {}; wait for it, or give --work-dir", printable(path_));
  }
}

void WorkFolder::require_apart(const std::string& output) {
  const std::string place = resolved_path(output);
  const bool is_own = (place + '/').starts_with(resolved_path(path_ + "/runs") + '/') ||
                      place == resolved_path(lock_path()) || place == resolved_path(job_script());
  if (is_own) {
    throw InputError("cannot write {}, which this command also uses to keep its runs; expected another name",
                     printable(output));
  }
  if (fingerprints_.would_change_with(output)) {
    throw InputError("cannot write {} into the folder of a trace, which this command also uses as input",
                     printable(output));
  }
}

std::string WorkFolder::file_of(const Arguments& arguments) {
  const std::uint64_t fingerprint = fingerprints_.of(arguments);
  return fmt::format("{}/runs/{:02x}/{:016x}", path_, fingerprint >> 56, fingerprint);
}

RunRecord WorkFolder::find(const Arguments& arguments) { return read_record(file_of(arguments)); }

RunRecord WorkFolder::run(const Arguments& arguments) {
  const std::string file = file_of(arguments);
  if (RunRecord kept = read_record(file); kept.ran()) return kept;
  RunRecord record = run_alone(arguments);
  // An input that changed meanwhile leaves it unknown which version the run read.
  if (file_of(arguments) != file) return {};
  const std::scoped_lock lock(writing_);
  const DraftFolder folder(std::filesystem::path(file).parent_path());
  write_file(file, to_lines(record));
  return record;
}

}  // namespace nvlsim
