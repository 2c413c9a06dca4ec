#include "nvlsim/study/work_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "nvlsim/core/files.h"
#include "nvlsim/core/input_error.h"
#include "nvlsim/core/program.h"
#include "nvlsim/core/text.h"
#include "nvlsim/result/result.h"

namespace nvlsim {
namespace {

constexpr int kJobFailedStatus = 1;
constexpr int kBadInputStatus = 2;

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  create_directories(path, error);
  if (error) throw InputError("cannot make the folder {}: {}", printable(path.string()), error.message());
}

RunRecord read_record(const std::string& file) {
  return access(file.c_str(), F_OK) == 0 ? record_from_lines(peek_file(file)) : RunRecord{};
}

RunRecord run_alone(Arguments arguments) {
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
  if (lock_file_ >= 0) close(lock_file_);
}

void WorkFolder::claim() {
  make_folder(path_);
  lock_file_ = open((path_ + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_file_ < 0) throw InputError("cannot write in {}: {}", printable(path_), std::strerror(errno));
  // Unlike flock(), this lock does not pass to a child that has yet to exec. A file system without locks
  // risks no more than a point being run twice.
  if (lockf(lock_file_, F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN))
    throw InputError("another nvlsim is working in {}; wait for it, or give --work-dir", printable(path_));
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
  make_folder(std::filesystem::path(file).parent_path());
  write_file(file, to_lines(record));
  return record;
}

}  // namespace nvlsim
