#include <algorithm>
#include <memory>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/msccl.h"
#include "nvlsim/tools/cli/bench_p2p.h"
#include "nvlsim/tools/cli/bench_tables.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/simulation_options.h"
#include "nvlsim/tools/validation/benchmarks.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kLargestBenchBytes = std::int64_t{1} << 40;

struct BenchOptions {
  SimulationOptions simulation;
  P2pOptions p2p;
  std::string collective;
  std::string msccl;
  std::string smallest;
  std::string largest;
  std::string factor = "2";
  std::string gpus;
  std::string root = "0";
};

std::vector<std::int64_t> read_sizes(const BenchOptions& options) {
  // Either bound alone means that one size, and neither means nccl-tests' default.
  constexpr std::int64_t kDefaultBytes = 32 << 20;
  const auto read = [](const char* name, const std::string& text) {
    return text.empty() ? std::nullopt
                        : std::optional(read_option(name, text, parse_size, 1, kLargestBenchBytes));
  };
  const std::optional<std::int64_t> last = read("-e", options.largest);
  const std::int64_t smallest = read("-b", options.smallest).value_or(last.value_or(kDefaultBytes));
  const std::int64_t largest = last.value_or(smallest);
  if (largest < smallest)
    throw InputError("-e is {}; expected at least -b, {}", exact_size(largest), exact_size(smallest));
  const std::int64_t factor = read_int("-f", options.factor, 2, 1 << 20);
  std::vector<std::int64_t> sizes;
  for (std::int64_t size = smallest; size <= largest; size *= factor) sizes.push_back(size);
  return sizes;
}

MscclAlgorithm read_algorithm(const BenchOptions& options, const System& system) {
  MscclAlgorithm algorithm = read_msccl(options.msccl);
  const std::string file = printable(options.msccl);
  if (options.simulation.work({}).algorithm != Algorithm::Auto)
    throw InputError("--algorithm and --msccl both name the algorithm; give one");
  if (!algorithm.collective)
    throw InputError("{} is a custom collective, which has no bus bandwidth; use `nvlsim run` with --size",
                     file);
  if (!options.collective.empty() && benchmark_kind(options.collective) != algorithm.collective) {
    throw InputError("{} is an algorithm for {}, not for {}", file,
                     collective_names()[index(*algorithm.collective)], printable(options.collective));
  }
  const std::int64_t gpus = std::ssize(algorithm.gpus);
  if (gpus > system.topology.gpu_count())
    throw InputError("{} is for {} GPUs, and {} has {}", file, gpus, printable(system.name),
                     system.topology.gpu_count());
  if (!options.gpus.empty() && read_int("-g", options.gpus, 2, kMaxEndpoints) != gpus)
    throw InputError("-g is {}, and {} is for {} GPUs", printable(options.gpus), file, gpus);
  if (options.root != BenchOptions().root) throw InputError("-r has no effect, as {} fixes the root", file);
  return algorithm;
}

/// An algorithm is a workload of many sends, so each size is a run of its own, which makes one row.
ExitStatus run_msccl(const BenchOptions& options) {
  Scenario scenario = options.simulation.scenario({options.msccl});
  const MscclAlgorithm algorithm = read_algorithm(options, scenario.system);
  const std::vector<std::int64_t> sizes = read_sizes(options);
  std::vector<CollectiveRecord> rows;
  std::vector<std::string> notes;
  Result result;
  for (const std::int64_t bytes : sizes) {
    CollectiveWork& work =
        scenario.work.emplace<CollectiveWork>(options.simulation.work(msccl_workload(algorithm, bytes)));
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
  return options.simulation.report(
      result, [&](const Result& all) { return nccl_tests_table(all, *algorithm.collective, 0); });
}

ExitStatus run(const BenchOptions& options) {
  const bool copies = lower_case(options.collective) == "p2p";
  if (!copies && options.p2p.any_given())
    throw InputError("--test, --engine and --pairs are for `bench p2p`");
  if (!options.msccl.empty()) return run_msccl(options);
  if (options.collective.empty())
    throw InputError("bench needs a COLLECTIVE, such as all_reduce, or --msccl FILE");
  const CollectiveKind kind = copies ? CollectiveKind::Send : benchmark_kind(options.collective);
  Scenario scenario = options.simulation.scenario();
  const int available = scenario.system.topology.gpu_count();
  const int gpus = options.gpus.empty() ? available : read_int("-g", options.gpus, 2, available);
  const int root = read_int("-r", options.root, 0, gpus - 1);

  const std::vector<std::int64_t> sizes = read_sizes(options);
  if (copies) {
    if (sizes.size() > 1 || root != 0) throw InputError("p2p takes one size, -b, and no root");
    const bool sized = !options.smallest.empty() || !options.largest.empty();
    return run_p2p(options.p2p, options.simulation, scenario, gpus,
                   sized ? std::optional(sizes[0]) : std::nullopt);
  }
  scenario.work.emplace<CollectiveWork>(options.simulation.work(size_sweep(kind, gpus, sizes, root)))
      .lockstep = true;
  return options.simulation.run(scenario,
                                [&](const Result& result) { return nccl_tests_table(result, kind, root); });
}

}  // namespace

void add_bench_command(Command program) {
  auto options = std::make_shared<BenchOptions>();
  Command command =
      program.subcommand("bench", "Time one collective over a range of sizes, as nccl-tests does");
  command.optional_argument("COLLECTIVE", options->collective,
                            "all_reduce, all_gather, reduce_scatter, alltoall, broadcast, reduce or "
                            "sendrecv; or p2p, for plain copies");
  command.option("--msccl", "FILE", options->msccl,
                 "An MSCCL XML file as the algorithm; it names the collective");
  command.option("-b,--minbytes", "SIZE", options->smallest,
                 "The first size: the whole buffer; 32M by default");
  command.option("-e,--maxbytes", "SIZE", options->largest, "The last size; the first by default");
  command.option("-f,--stepfactor", "N", options->factor, "From one size to the next");
  command.option("-g,--ngpus", "N", options->gpus, "GPUs that take part; all by default");
  command.option("-r,--root", "RANK", options->root, "Of a broadcast or a reduce");
  options->p2p.declare(command);
  options->simulation.declare(command);
  options->simulation.declare_collective_options(command);
  command.action([options] { return run(*options); });
}

}  // namespace nvlsim
