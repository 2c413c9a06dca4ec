// What `nvlsim bench` prints. All but the figures is in comments, so that parsers are not disturbed.
#pragma once

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/trace/data_types.h"
#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

std::string bench_heading(std::string_view what, const Result& result);
/// The summary, if anything happened on the links or --why was asked.
std::string bench_footing(const Result& result);

/// What a table says of every row.
struct BenchColumns {
  std::string title;
  CollectiveKind kind;
  DataType type;
  std::string reduction;
  int root = 0;
};
std::string nccl_tests_table(const Result& result, const BenchColumns& columns);

}  // namespace nvlsim
