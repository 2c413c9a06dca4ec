#include "nvlsim/tools/cli/bench_p2p.h"

#include <map>
#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/cli/bench_tables.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/validation/benchmarks.h"

namespace nvlsim {
namespace {

constexpr int kMostMatrixGpus = 144;

std::vector<GpuPair> read_pairs(const std::string& text, int gpus) {
  std::vector<GpuPair> pairs;
  if (lower_case(trim(text)) == "all") {
    if (gpus > kMostMatrixGpus)
      throw InputError("all is {} GPUs; expected at most {}, which -g can pick", gpus, kMostMatrixGpus);
    for (int copier = 0; copier < gpus; ++copier) {
      for (int peer = 0; peer < gpus; ++peer) {
        if (peer != copier) pairs.emplace_back(copier, peer);
      }
    }
    return pairs;
  }
  for (const std::string_view pair : split(text, ',')) {
    const std::vector<std::string_view> ends = split(pair, ':');
    if (ends.size() != 2)
      throw InputError("found {}; expected all, or pairs such as 0:1,0:4", in_quotes(pair));
    pairs.emplace_back(read_int("a GPU", ends[0], 0, gpus - 1), read_int("a GPU", ends[1], 0, gpus - 1));
    if (pairs.back().first == pairs.back().second)
      throw InputError("found {}; expected two different GPUs", in_quotes(pair));
  }
  return pairs;
}

std::string copy_matrix(const Result& result, const CopyBenchmark& benchmark,
                        const std::vector<GpuPair>& pairs) {
  std::map<GpuPair, double> figures;
  std::set<int> copiers;
  std::set<int> peers;
  for (std::size_t n = 0; n < pairs.size(); ++n) {
    copiers.insert(pairs[n].first);
    peers.insert(pairs[n].second);
    if (n < result.collectives.size())
      figures[pairs[n]] = copy_figure(benchmark, in_units(result.collectives[n].duration, kMicrosecond));
  }
  const std::string what =
      benchmark.test == CopyTest::Latency
          ? "ns"
          : fmt::format("GB/s{} over {}", benchmark.test == CopyTest::Bidir ? ", both ways together," : "",
                        readable_size(benchmark.bytes));
  std::string text = bench_heading(fmt::format("p2p {} by {}", copy_test_names()[index(benchmark.test)],
                                               benchmark.engine == CopyEngine::Ce ? "copy engine" : "kernel"),
                                   result);
  text += fmt::format("# {}; the row's GPU does the copying\n{:>4}", what, "GPU");
  for (const int peer : peers) text += fmt::format("{:9}", peer);
  for (const int copier : copiers) {
    text += fmt::format("\n{:4}", copier);
    for (const int peer : peers) {
      const auto figure = figures.find({copier, peer});
      text += figure == figures.end() ? fmt::format("{:>9}", "-") : fmt::format("{:9.2f}", figure->second);
    }
  }
  return text + "\n" + bench_footing(result);
}

}  // namespace

void P2pOptions::declare(Command& command) {
  command.option("--test", "write|read|bidir|latency", test, "For p2p; write by default");
  command.option("--engine", "ce|sm", engine,
                 "For p2p: a copy engine (the default), or a kernel's loads and stores");
  command.option("--pairs", "all|0:1,...", pairs, "For p2p; 0:1 by default");
}

ExitStatus run_p2p(const P2pOptions& options, const SimulationOptions& simulation, Scenario& scenario,
                   int gpus, std::optional<std::int64_t> bytes) {
  const CopyBenchmark benchmark{
      choice_if_given<CopyTest>("--test", options.test, copy_test_names()).value_or(CopyTest::Write),
      choice_if_given<CopyEngine>("--engine", options.engine, copy_engine_names()).value_or(CopyEngine::Ce),
      bytes.value_or(kCopyBytes)};
  if (bytes && benchmark.test == CopyTest::Latency)
    throw InputError("-b has no effect on --test latency, which moves one flit");
  const CollectiveWork nccl = simulation.work({});
  if (nccl.algorithm != Algorithm::Auto || nccl.protocol != Protocol::Auto || nccl.launch != Launch::PerGpu ||
      nccl.library != Library::Auto)
    throw InputError(
        "--algorithm, --protocol, --kernels and --launch have no effect on p2p, which does not use NCCL");
  const std::vector<GpuPair> pairs = with_context(
      "--pairs", [&] { return read_pairs(options.pairs.empty() ? "0:1" : options.pairs, gpus); });
  scenario.work = copy_work(scenario.system, benchmark, pairs);
  return simulation.run(scenario,
                        [&](const Result& result) { return copy_matrix(result, benchmark, pairs); });
}

}  // namespace nvlsim
