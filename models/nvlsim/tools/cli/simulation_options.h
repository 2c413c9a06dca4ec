// What the commands that simulate have in common: their options, and how they run, print and save.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/tools/cli/command.h"
#include "nvlsim/tools/cli/system_options.h"

namespace nvlsim {

class SimulationOptions {
 public:
  void declare(Command& command);
  void declare_collective_options(Command& command);

  /// All but the work. Faults that come again do so until `horizon`.
  Scenario scenario(const std::vector<std::string>& input_files = {}, Time horizon = kLongestTime) const;
  /// As --algorithm, --protocol, --launch and --kernels say.
  CollectiveWork work(Workload workload) const;

  using Presenter = std::function<std::string(const Result&)>;

  /// Sets the level, and simulates. With --dry-run it only checks the scenario, and there is no result.
  std::optional<Result> simulate(Scenario& scenario) const;
  /// Prints the result as `present` words it or as JSON, and saves it.
  ExitStatus report(const Result& result, const Presenter& present) const;
  ExitStatus run(Scenario& scenario, const Presenter& present = summarize) const;

 private:
  Probes probes(const Topology& topology) const;
  std::optional<Zoom> zoom() const;

  SystemOptions system_;
  std::string faults_;
  std::vector<std::string> typed_faults_;
  std::string fidelity_ = "auto";
  std::string algorithm_ = "auto";
  std::string protocol_ = "auto";
  std::string launch_ = "per-gpu";
  std::string kernels_ = "auto";
  std::string seed_ = "1";
  std::string threads_;
  std::string out_;
  std::string sample_every_;
  std::vector<std::string> resets_;
  std::string rules_;
  std::string vcd_;
  std::string zoom_;
  std::string zoom_for_;
  std::string timeline_;
  std::vector<std::string> watched_;
  std::vector<std::string> rtl_;
  bool log_packets_ = false;
  bool baseline_ = false;
  bool why_ = false;
  bool dry_run_ = false;
  bool json_ = false;
};

}  // namespace nvlsim
