// nvlsim as a library: run a job, and read its result. Later versions keep the interface of the
// headers in this folder.
//
//   const nvlsim::RunResult result = nvlsim::run_collective({.system = "hgx-a100"}, "all_reduce", 1 << 20);
//   std::cout << result.sim_time_us() << " us\n";
//
// Bad input throws a std::runtime_error that says what was found and what was expected.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace nvlsim {

struct Result;

/// As the options of the command line.
struct RunSetup {
  std::string system = "hgx-h100";      // a preset or a file
  std::vector<std::string> settings{};  // "KEY=VALUE"
  std::string fault_file{};
  std::string fidelity = "auto";
  std::string algorithm = "auto";
  std::uint64_t seed = 1;
  int threads = 0;  // at most, for the two functions below; 0 for one on each core
};

class RunResult {
 public:
  explicit RunResult(const Result& result);

  /// The job completed, and nothing was found lost, duplicated, reordered or corrupted. The flow level does
  /// not check.
  bool succeeded() const;
  /// The workload, without link training.
  double sim_time_us() const;
  /// What software would read at a port such as "gpu0.link3": one number, or a histogram's. Nothing where the
  /// port has no such counter.
  std::vector<std::uint64_t> counter(const std::string& port, const std::string& name) const;

  /// What the command line prints, and what it prints with --json.
  std::string summary() const;
  std::string json() const;

 private:
  std::shared_ptr<const Result> result_;
};

// Each run forks, since a SystemC kernel elaborates only once. So call these as often as you like, but from a
// program that has no SystemC model of its own; platform.h is for those.

/// A trace in any format that `nvlsim run` reads: a file, a folder or an archive.
RunResult run_trace(const RunSetup& setup, const std::string& path);
/// One collective over all the GPUs, named and sized as for `nvlsim bench`.
RunResult run_collective(const RunSetup& setup, const std::string& collective, std::int64_t bytes);

}  // namespace nvlsim
