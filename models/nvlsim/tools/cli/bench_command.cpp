#include <algorithm>
#include <memory>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/msccl.h"
#include "nvlsim/tools/cli/bench_p2p.h"
#include "nvlsim/tools/cli/bench_tables.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/nccl_tests_options.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/simulation_options.h"
#include "nvlsim/tools/validation/benchmarks.h"

namespace nvlsim {
namespace {

struct ExpertOptions {
  std::string tokens;
  std::string hidden;
  std::string experts;
  std::string top_k;
  std::string skew;

  bool any_given() const { return !(tokens + hidden + experts + top_k + skew).empty(); }
};

struct BenchOptions {
  SimulationOptions simulation;
  NcclTestsOptions tests;
  P2pOptions p2p;
  ExpertOptions experts;
  std::string msccl;
};

MscclAlgorithm read_algorithm(const BenchOptions& options, const System& system) {
  MscclAlgorithm algorithm = read_msccl(options.msccl);
  const std::string file = printable(options.msccl);
  if (options.simulation.work({}).algorithm != Algorithm::Auto)
    throw InputError("--algorithm and --msccl both name the algorithm; give one");
  if (!algorithm.collective)
    throw InputError("{} is a custom collective, which has no bus bandwidth; use `nvlsim run` with --size",
                     file);
  if (!options.tests.program.empty() && benchmark_kind(options.tests.collective()) != algorithm.collective) {
    throw InputError("{} is an algorithm for {}, not for {}", file,
                     collective_names()[index(*algorithm.collective)], printable(options.tests.collective()));
  }
  const std::int64_t gpus = std::ssize(algorithm.gpus);
  if (gpus > system.topology.gpu_count())
    throw InputError("{} is for {} GPUs, and {} has {}", file, gpus, printable(system.name),
                     system.topology.gpu_count());
  if (const std::optional<int> given = options.tests.gpus(kMaxEndpoints); given && *given != gpus)
    throw InputError("-g is {}, and {} is for {} GPUs", *given, file, gpus);
  if (options.tests.columns(*algorithm.collective, kMaxEndpoints).root != 0)
    throw InputError("-r has no effect, as {} fixes the root", file);
  return algorithm;
}

/// An algorithm is a workload of many sends, so each size is a run of its own, which makes one row.
ExitStatus run_msccl(const BenchOptions& options) {
  Scenario scenario = options.simulation.scenario({options.msccl});
  const MscclAlgorithm algorithm = read_algorithm(options, scenario.system);
  const std::vector<std::int64_t> sizes = options.tests.sizes();
  std::vector<CollectiveRecord> rows;
  std::vector<std::string> notes;
  Result result;
  for (const std::int64_t bytes : sizes) {
    CollectiveWork& work =
        scenario.work.emplace<CollectiveWork>(options.simulation.work(msccl_workload(algorithm, bytes)));
    options.tests.apply(work);
    if (work.protocol == Protocol::Auto)
      work.protocol = read_choice<Protocol>("proto", algorithm.protocol, protocol_names());
    std::optional<Result> simulated = options.simulation.simulate(scenario);
    if (!simulated) return ExitStatus::Done;
    result = std::move(*simulated);
    for (const std::string& note : result.notes) {
      if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
    }
    if (result.failure) break;
    rows.push_back({.op = collective_names()[index(*algorithm.collective)],
                    .size_bytes = bytes,
                    .gpus = static_cast<int>(algorithm.gpus.size()),
                    .algorithm = "msccl",
                    .protocol = protocol_names()[index(work.protocol)],
                    .duration = result.sim_time});
    if (!result.succeeded()) break;
  }
  if (sizes.size() > 1)
    notes.emplace_back("each size is a run of its own; the level, counters and events are those of the last");
  result.collectives = std::move(rows);
  result.notes = std::move(notes);
  return options.simulation.report(result, [&](const Result& all) {
    return nccl_tests_table(all, options.tests.columns(*algorithm.collective, kMaxEndpoints));
  });
}

Workload tokens_workload(const BenchOptions& options, KernelKind kernel, int gpus,
                         const BenchColumns& columns, std::uint64_t seed) {
  constexpr int kMostExperts = 4096;
  constexpr int kWidest = 1 << 20;
  const ExpertOptions& given = options.experts;
  if (options.tests.has_sizes())
    throw InputError("{} takes its size from --tokens, and not from -b or -e", columns.title);
  ExpertBenchmark benchmark{.type = std::string(columns.type.name), .seed = static_cast<std::int64_t>(seed)};
  Experts& experts = benchmark.experts;
  if (!given.hidden.empty()) benchmark.hidden = read_int("--hidden", given.hidden, 1, kWidest);
  if (!given.experts.empty()) experts.count = read_int("--experts", given.experts, 1, kMostExperts);
  experts.top_k = given.top_k.empty() ? std::min(experts.top_k, experts.count)
                                      : read_option("--top-k", given.top_k, parse_integer, 1, experts.count);
  if (!given.skew.empty()) experts.skew = read_option("--expert-skew", given.skew, parse_number, 0, 4);
  return token_sweep(kernel, gpus,
                     {given.tokens.empty() ? 4096 : read_int("--tokens", given.tokens, 1, kWidest)},
                     benchmark);
}

ExitStatus run(const BenchOptions& options) {
  const NcclTestsOptions& tests = options.tests;
  const std::string name = tests.collective();
  const bool copies = lower_case(name) == "p2p";
  const KernelKind kernel = expert_kernel_named(name);
  if (!copies && options.p2p.any_given())
    throw InputError("--test, --engine and --pairs are for `bench p2p`");
  if (!is_for_experts(kernel) && options.experts.any_given())
    throw InputError("--tokens, --hidden, --experts, --top-k and --expert-skew are for dispatch and combine");
  if (!options.msccl.empty()) return run_msccl(options);
  if (name.empty()) throw InputError("bench needs a COLLECTIVE, such as all_reduce, or --msccl FILE");
  const CollectiveKind kind = copies                   ? CollectiveKind::Send
                              : is_for_experts(kernel) ? CollectiveKind::AllToAll
                                                       : benchmark_kind(name);
  Scenario scenario = options.simulation.scenario();
  const int available = scenario.system.topology.gpu_count();
  const int gpus = tests.gpus(available).value_or(available);
  BenchColumns columns = tests.columns(kind, gpus, is_for_experts(kernel) ? "bfloat16" : "float");
  columns.title = name_of(Collective{.kind = kind, .kernel = kernel});

  const std::vector<std::int64_t> sizes = tests.whole_sizes(kind, gpus);
  if (copies) {
    if (sizes.size() > 1 || columns.root != 0) throw InputError("p2p takes one size, -b, and no root");
    return run_p2p(options.p2p, options.simulation, scenario, gpus,
                   tests.has_sizes() ? std::optional(sizes[0]) : std::nullopt);
  }
  CollectiveWork& work = scenario.work.emplace<CollectiveWork>(options.simulation.work(
      is_for_experts(kernel) ? tokens_workload(options, kernel, gpus, columns, scenario.seed)
                             : size_sweep(kind, gpus, sizes, columns.root)));
  work.lockstep = true;
  tests.apply(work);
  return options.simulation.run(scenario,
                                [&](const Result& result) { return nccl_tests_table(result, columns); });
}

}  // namespace

void add_bench_command(Command program) {
  auto options = std::make_shared<BenchOptions>();
  Command command =
      program.subcommand("bench", "Time one collective over a range of sizes, as nccl-tests does");
  command.optional_argument("COLLECTIVE", options->tests.program,
                            "all_reduce, all_gather, reduce_scatter, alltoall, broadcast, reduce or "
                            "sendrecv; a program of nccl-tests, such as all_reduce_perf; dispatch or "
                            "combine; or p2p, for plain copies");
  command.option("--msccl", "FILE", options->msccl,
                 "An MSCCL XML file as the algorithm; it names the collective");
  options->tests.declare(command);
  ExpertOptions& experts = options->experts;
  command.option("--tokens", "N", experts.tokens, "For dispatch and combine: those of each GPU (4096)");
  command.option("--hidden", "N", experts.hidden, "Values in a token (7168)");
  command.option("--experts", "N", experts.experts, "On all GPUs together (256)");
  command.option("--top-k", "N", experts.top_k, "Experts for each token (8)");
  command.option("--expert-skew", "N", experts.skew, "Zipf exponent of their popularity; 0 is even");
  options->p2p.declare(command);
  options->simulation.declare(command);
  options->simulation.declare_collective_options(command);
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
