// The work of the tools that people measure real machines with: nccl-tests, and the copy tests of nvbandwidth
// and p2pBandwidthLatencyTest.
#pragma once

#include <utility>
#include <vector>

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/data/trace/token_routing.h"

namespace nvlsim {

/// One of the collectives that nccl-tests has. Throws InputError.
CollectiveKind benchmark_kind(std::string_view name);

/// One collective of each size, one after another, among the first `gpus`.
Workload size_sweep(CollectiveKind kind, int gpus, const std::vector<std::int64_t>& sizes, int root = 0);

/// As in DeepSeek-V3, whose shape the published measurements have.
struct ExpertBenchmark {
  Experts experts{.count = 256, .top_k = 8};
  std::int64_t hidden = 7168;
  std::string type = "bfloat16";
  std::int64_t seed = 1;

  std::int64_t token_bytes() const;
};

/// The same with a dispatch or a combine of so many tokens on each GPU.
Workload token_sweep(KernelKind kernel, int gpus, const std::vector<std::int64_t>& tokens,
                     const ExpertBenchmark& benchmark);

enum class CopyTest : std::uint8_t { Write, Read, Bidir, Latency };
const std::vector<std::string>& copy_test_names();

enum class CopyEngine : std::uint8_t { Ce, Sm };
const std::vector<std::string>& copy_engine_names();

/// As nvbandwidth's.
constexpr std::int64_t kCopyBytes = 512 << 20;

struct CopyBenchmark {
  CopyTest test;
  CopyEngine engine;
  std::int64_t bytes = kCopyBytes;  // a latency test moves one flit
};

/// The first GPU of a pair does the copying.
using GpuPair = std::pair<int, int>;

/// One collective for each pair, one after another. Throws InputError.
CollectiveWork copy_work(const System& system, const CopyBenchmark& benchmark,
                         const std::vector<GpuPair>& pairs);

/// GB/s, both ways together, or ns.
double copy_figure(const CopyBenchmark& benchmark, double time_us);
double copy_time_us(const CopyBenchmark& benchmark, double figure);

}  // namespace nvlsim
