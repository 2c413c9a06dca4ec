#include "nvlsim/tools/validation/benchmarks.h"

#include <algorithm>
#include <numeric>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/base/topology/routes.h"
#include "nvlsim/data/trace/data_types.h"
#include "nvlsim/data/trace/limits.h"

namespace nvlsim {
namespace {

constexpr double kNsPerUs = 1e3;

void run_in_turn(Workload& workload, int gpus) {
  std::vector<Step> steps;
  for (std::uint32_t n = 0; n < workload.collectives.size(); ++n)
    steps.push_back({.collective = n, .after = n == 0 ? std::vector<std::uint32_t>{} : std::vector{n - 1}});
  workload.ranks.assign(gpus, steps);
}

bool any_is_staged(const System& system, const std::vector<GpuPair>& pairs) {
  if (system.parameters.values().pcie.path != PciePath::HostStaged) return false;
  const Routes routes(system.topology);
  return std::ranges::any_of(pairs, [&](GpuPair pair) {
    return nvlinks_between(system.topology, routes, pair.first, pair.second) == 0;
  });
}

double copied_kbytes(const CopyBenchmark& benchmark) {
  return static_cast<double>(benchmark.bytes) * (benchmark.test == CopyTest::Bidir ? 2 : 1) / 1e3;
}

}  // namespace

CollectiveKind benchmark_kind(std::string_view name) {
  std::vector<std::string> names = collective_names();
  names.resize(index(CollectiveKind::Send));
  return static_cast<CollectiveKind>(choose("collective", name, names));
}

Workload size_sweep(CollectiveKind kind, int gpus, const std::vector<std::int64_t>& sizes, int root) {
  Workload workload{.groups = {first_numbers(gpus)}};
  for (const std::int64_t bytes : sizes)
    workload.collectives.push_back({.kind = kind, .bytes = bytes, .group = 0, .root = root});
  run_in_turn(workload, gpus);
  return workload;
}

std::int64_t ExpertBenchmark::token_bytes() const { return data_type("-d", type).bytes_of(hidden); }

Workload token_sweep(KernelKind kernel, int gpus, const std::vector<std::int64_t>& tokens,
                     const ExpertBenchmark& benchmark) {
  const std::int64_t token_bytes = benchmark.token_bytes();
  Workload workload{.groups = {first_numbers(gpus)}};
  for (const std::int64_t count : tokens) {
    const TokenRouting routing(benchmark.experts, gpus, count, {benchmark.seed, benchmark.seed >> 32});
    Collective& collective =
        workload.collectives.emplace_back(Collective{.kind = CollectiveKind::AllToAll, .kernel = kernel});
    for (int member = 0; member < gpus; ++member) {
      const std::vector<std::int64_t> row = routing.splits(kernel, member, token_bytes);
      collective.bytes += std::reduce(row.begin(), row.end());
      collective.splits.insert(collective.splits.end(), row.begin(), row.end());
    }
    collective.bytes /= gpus;
    if (kernel == KernelKind::Combine)
      collective.summed_bytes = size_product(count * benchmark.experts.top_k, token_bytes);
  }
  run_in_turn(workload, gpus);
  return workload;
}

const std::vector<std::string>& copy_test_names() {
  static const std::vector<std::string> names{"write", "read", "bidir", "latency"};
  return names;
}

const std::vector<std::string>& copy_engine_names() {
  static const std::vector<std::string> names{"ce", "sm"};
  return names;
}

CollectiveWork copy_work(const System& system, const CopyBenchmark& benchmark,
                         const std::vector<GpuPair>& pairs) {
  const auto [test, engine, bytes] = benchmark;
  const bool by_kernel = engine == CopyEngine::Sm;
  // As in the real tools, a kernel's two-way and latency tests load, and a copy engine's write.
  const bool reads = test == CopyTest::Read || (by_kernel && test != CopyTest::Write);
  if ((reads || by_kernel) && any_is_staged(system, pairs)) {
    throw InputError(
        "pcie.path is host_staged, so GPUs without NVLink cannot reach each other's memory; expected "
        "--engine ce with --test write, bidir or latency");
  }
  Workload workload;
  int gpus = 0;
  for (const auto& [copier, peer] : pairs) {
    workload.collectives.push_back(
        {.kind = test == CopyTest::Bidir ? CollectiveKind::SendRecv : CollectiveKind::Send,
         .bytes = test == CopyTest::Latency ? kFlitBytes : bytes,
         .group = static_cast<std::uint32_t>(workload.groups.size())});
    workload.groups.push_back(reads ? std::vector{peer, copier} : std::vector{copier, peer});
    gpus = std::max({gpus, copier + 1, peer + 1});
  }
  run_in_turn(workload, gpus);
  return {.workload = std::move(workload), .lockstep = true, .plain_copy = PlainCopy{!by_kernel, reads}};
}

double copy_figure(const CopyBenchmark& benchmark, double time_us) {
  return benchmark.test == CopyTest::Latency ? time_us * kNsPerUs : copied_kbytes(benchmark) / time_us;
}

double copy_time_us(const CopyBenchmark& benchmark, double figure) {
  return benchmark.test == CopyTest::Latency ? figure / kNsPerUs : copied_kbytes(benchmark) / figure;
}

}  // namespace nvlsim
