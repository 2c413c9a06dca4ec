// Each run in a log of nccl-tests as an experiment, or the reason why it is none.
#pragma once

#include "nvlsim/tools/validation/experiments.h"
#include "nvlsim/tools/validation/nccl_tests_log.h"

namespace nvlsim {

struct LogOptions {
  std::string source;
  std::string system;  // as --system has it
  std::optional<CollectiveKind> kind;
  std::optional<int> gpus;
  std::optional<Launch> launch;
  std::optional<Algorithm> algorithm;
  std::int64_t smallest_bytes;
  std::int64_t largest_bytes;
};

struct LoggedRun {
  std::int64_t line;
  std::string title;  // "Run 2 of 3, from line 19"
  std::optional<Experiment> experiment;
  std::string left_out_because;
  std::string failure;  // the line that reports it
  std::int64_t rows_left_out = 0;
  /// What was worked out, and which rows were left out.
  std::vector<std::string> notes;
};

/// Throws InputError, with each run's reason, if none can be compared.
std::vector<LoggedRun> logged_runs(const NcclTestsLog& log, const System& system, const LogOptions& options);

}  // namespace nvlsim
