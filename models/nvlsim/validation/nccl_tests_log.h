// The output of nccl-tests, of any version, with or without launcher prefixes and NCCL's own log lines.
#pragma once

#include <optional>

#include "nvlsim/validation/benchmarks.h"

namespace nvlsim {

struct NcclTestsLog {
  struct Row {
    std::int64_t size_bytes;
    double time_us;  // out of place
    double algorithm_gbytes_per_s;
    double bus_gbytes_per_s;
  };

  std::vector<Row> rows;
  // Where the text says:
  std::optional<CollectiveKind> kind;
  std::optional<int> gpus;
  std::optional<Launch> launch;
  int hosts = 0;
};

/// `source` names the text in messages. Throws InputError, also if there is no row.
NcclTestsLog read_nccl_tests_log(std::string_view text, const std::string& source);

}  // namespace nvlsim
