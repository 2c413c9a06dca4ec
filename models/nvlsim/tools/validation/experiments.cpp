#include "nvlsim/tools/validation/experiments.h"

#include <algorithm>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <map>
#include <tuple>

#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/base/topology/routes.h"

namespace nvlsim {
namespace {

struct Alike {
  std::vector<double> figures;
  std::set<std::string> sources;

  void add(double figure, const std::string& source) {
    figures.push_back(figure);
    sources.insert(source);
  }
};

void add_collective_experiments(std::span<const MeasuredRow> measurements,
                                std::vector<Experiment>& experiments) {
  using Run = std::tuple<std::string, CollectiveKind, int, Algorithm, Variant>;
  std::map<Run, std::set<Launch>> launches;
  for (const MeasuredRow& row : measurements)
    launches[{row.system, row.kind, row.gpus, row.algorithm, row.variant}].insert(row.launch);
  std::map<std::pair<Run, Launch>, std::map<std::int64_t, Alike>> series;
  for (const MeasuredRow& row : measurements) {
    const Run run{row.system, row.kind, row.gpus, row.algorithm, row.variant};
    series[{run, row.size_bytes < kLargeBytes ? row.launch : *launches[run].begin()}][row.size_bytes].add(
        row.time_us, row.source);
  }
  for (const auto& [key, by_size] : series) {
    const auto& [system, kind, gpus, algorithm, variant] = key.first;
    Experiment experiment{.system = system,
                          .gpus = gpus,
                          .kind = kind,
                          .algorithm = algorithm,
                          .launch = key.second,
                          .variant = variant};
    for (const auto& [bytes, alike] : by_size)
      experiment.readings.push_back({bytes, median(alike.figures), alike.sources});
    experiments.push_back(std::move(experiment));
  }
}

void add_copy_experiments(std::span<const CopyMeasurement> copies, std::vector<Experiment>& experiments) {
  std::map<std::tuple<std::string, bool, CopyTest, CopyEngine, int>, std::pair<const CopyMeasurement*, Alike>>
      tests;
  for (const CopyMeasurement& row : copies) {
    auto& [example, alike] =
        tests[{row.system, row.host_staged, row.benchmark.test, row.benchmark.engine, row.links}];
    example = &row;
    alike.add(row.figure, row.source);
  }
  for (const auto& [key, test] : tests) {
    const auto& [row, alike] = test;
    Experiment experiment{.system = row->system, .gpus = 2, .kind = CollectiveKind::Send, .copy = *row};
    if (row->host_staged) experiment.settings = {"pcie.path=host_staged"};
    experiment.readings = {{row->benchmark.test == CopyTest::Latency ? kFlitBytes : row->benchmark.bytes,
                            copy_time_us(row->benchmark, median(alike.figures)), alike.sources}};
    experiments.push_back(std::move(experiment));
  }
}

/// The first GPU that has so many links to GPU 0.
int peer_with_links(const Topology& topology, int links) {
  const Routes routes(topology);
  for (int gpu = 1; gpu < topology.gpu_count(); ++gpu) {
    if (nvlinks_between(topology, routes, 0, gpu) == links) return gpu;
  }
  throw std::logic_error("a measurement names a number of links that its system lacks");
}

}  // namespace

std::string Experiment::op() const { return name_of(Collective{.kind = kind, .kernel = variant.kernel}); }

std::string Experiment::name() const {
  if (variant.is_superseded) return op() + " old";
  if (variant.library != Library::Auto) return op() + " " + library_names()[index(variant.library)];
  if (!copy) return op();
  return copy_test_names()[index(copy->benchmark.test)] + " " +
         copy_engine_names()[index(copy->benchmark.engine)];
}

CollectiveWork Experiment::work(const System& machine) const {
  if (copy) return copy_work(machine, copy->benchmark, {{0, peer_with_links(machine.topology, copy->links)}});
  std::vector<std::int64_t> sizes(readings.size());
  std::ranges::transform(readings, sizes.begin(), &Reading::size_bytes);
  CollectiveWork work{.algorithm = algorithm,
                      .lockstep = true,
                      .protocol = variant.protocol,
                      .launch = launch,
                      .library = variant.library};
  if (is_for_experts(variant.kernel)) {
    const ExpertBenchmark benchmark{.type = variant.token_type};
    for (std::int64_t& size : sizes)
      size /= benchmark.token_bytes() * std::min<std::int64_t>(gpus, benchmark.experts.top_k);
    work.workload = token_sweep(variant.kernel, gpus, sizes, benchmark);
  } else {
    work.workload = size_sweep(kind, gpus, sizes);
  }
  return work;
}

CollectiveWork Experiment::work_of_groups(std::int64_t size_bytes) const {
  Workload workload{.groups = groups};
  for (std::uint32_t group = 0; group < groups.size(); ++group) {
    workload.collectives.push_back({.kind = kind, .bytes = size_bytes, .group = group});
    for (const std::size_t rank : groups[group]) {
      workload.ranks.resize(std::max(workload.ranks.size(), rank + 1));
      workload.ranks[rank].push_back({.collective = group});
    }
  }
  return {.workload = std::move(workload), .algorithm = algorithm, .launch = launch};
}

std::vector<Experiment> experiments_of(std::span<const MeasuredRow> measurements,
                                       std::span<const CopyMeasurement> copies) {
  std::vector<Experiment> experiments;
  add_collective_experiments(measurements, experiments);
  add_copy_experiments(copies, experiments);
  return experiments;
}

double median(std::vector<double> values) { return boost::math::statistics::median(values); }

}  // namespace nvlsim
