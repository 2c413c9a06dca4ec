// What `nvlsim bench` prints. All but the figures is in comments, so that parsers are not disturbed.
#pragma once

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

std::string bench_heading(std::string_view what, const Result& result);
/// The summary, if anything happened on the links or --why was asked.
std::string bench_footing(const Result& result);

std::string nccl_tests_table(const Result& result, CollectiveKind kind, int root);

}  // namespace nvlsim
