// The output of nccl-tests of any version, or of `nvlsim bench`, as people paste it: one run or several,
// whole or in part, with prompts, prose and NCCL's own messages in between.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "nvlsim/tools/validation/nccl_tests_row.h"

namespace nvlsim {

/// What the text around a table says of it. What it does not say is empty.
struct NcclTestsHeader {
  struct Rank {
    int group = 0;
    std::string host;
  };

  /// As nccl-tests' programs have it, without "_perf": "all_reduce", "gather".
  std::string test;
  /// The tests that a command or a heading has named before it, perhaps wrongly.
  std::set<std::string> tests_mentioned;
  std::map<int, Rank> ranks;
  bool has_more_ranks = false;  // the list ends in "..."
  /// Other numbers that may be that of its GPUs.
  std::set<int> gpu_counts;
  std::optional<int> gpus_per_thread;
  std::string algorithm;  // NCCL_ALGO
  bool gives_cpu_times = false;
  bool batches_launches = false;  // in a CUDA graph or a group call
  std::int64_t largest_bytes = 0;
  std::int64_t step_factor = 0;
};

/// Lines of one kind, and the first of them.
struct LogLines {
  std::int64_t count = 0;
  std::int64_t first_number = 0;
  std::string first_text;
};

/// One pass over the sizes. A program that repeats them, or goes through several types or roots, makes
/// several.
struct NcclTestsRun {
  std::int64_t line = 0;   // where it begins
  std::string printed_by;  // the host or the rank in the launcher's prefix
  std::shared_ptr<const NcclTestsHeader> header;
  std::vector<NcclTestsRow> rows;
  BusFactor bus_factor;  // that suits all the rows
  bool has_footer = false;

  LogLines failures;
  LogLines unread_rows;
  LogLines empty_rows;  // of 0 bytes
};

struct NcclTestsLog {
  std::vector<NcclTestsRun> runs;
  LogLines binary_lines;
};

/// `source` names the text in messages. Throws InputError, also if there is no run.
NcclTestsLog read_nccl_tests_log(std::string_view text, const std::string& source);

}  // namespace nvlsim
