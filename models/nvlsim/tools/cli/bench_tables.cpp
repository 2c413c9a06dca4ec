#include "nvlsim/tools/cli/bench_tables.h"

#include <fmt/core.h>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

/// A job that has failed has no results to check, though some of its packets may have been seen to be wrong.
std::string check_of(const Result& result) {
  if (!result.integrity) return "not checked";
  const Count wrong = result.failure ? result.integrity->corrupted : result.integrity->total();
  if (wrong > 0) return fmt::format("{} FAILED", wrong);
  return result.failure ? "not checked, as the job FAILED" : "0 OK";
}

}  // namespace

std::string bench_heading(std::string_view what, const Result& result) {
  std::string text = fmt::format("# nvlsim: {} on {}, {} level, seed {}\n", what, printable(result.system),
                                 result.fidelity, result.seed);
  for (const std::string& note : result.notes) text += fmt::format("# Note: {}\n", printable(note));
  return text;
}

std::string bench_footing(const Result& result) {
  if (result.succeeded() && result.events.empty() && result.why.empty()) return "";
  std::string text;
  const std::string summary = summarize(result);
  for (const std::string_view line : split(trim(summary), '\n'))
    text += fmt::format("#{}{}\n", line.empty() ? "" : " ", line);
  return text;
}

std::string nccl_tests_table(const Result& result, const BenchColumns& columns) {
  using enum CollectiveKind;
  const auto& [title, kind, type, reduction, root] = columns;
  std::string text = bench_heading(title, result);
  text +=
      "#\n"
      "#                                                              out-of-place                       "
      "in-place\n"
      "#       size         count      type   redop    root     time   algbw   busbw  #wrong     time   "
      "algbw   busbw  #wrong\n"
      "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)             (us)  "
      "(GB/s)  (GB/s)\n";
  double bus_sum = 0;
  for (const CollectiveRecord& row : result.collectives) {
    const std::string figures =
        fmt::format("  {:7.2f}  {:6.2f}  {:6.2f}  {:>6}", in_units(row.duration, kMicrosecond),
                    row.algorithm_gbytes_per_s(), row.bus_gbytes_per_s(),
                    row.wrong_bytes ? std::to_string(*row.wrong_bytes) : "N/A");
    const bool counts_shares = kind == AllGather || kind == ReduceScatter || kind == AllToAll;
    const bool adds = kind == AllReduce || kind == ReduceScatter || kind == Reduce;
    text += fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}{}{}\n", row.size_bytes,
                        type.values_in(row.size_bytes) / (counts_shares ? row.gpus : 1), type.name,
                        adds ? reduction : "none", kind == Broadcast || kind == Reduce ? root : -1, figures,
                        figures);
    bus_sum += row.bus_gbytes_per_s() / static_cast<double>(result.collectives.size());
  }
  text += fmt::format("# Out of bounds values : {}\n# Avg bus bandwidth    : {}\n#\n", check_of(result),
                      result.collectives.empty() ? "not measured" : fmt::format("{:.6g}", bus_sum));
  return text + bench_footing(result);
}

}  // namespace nvlsim
