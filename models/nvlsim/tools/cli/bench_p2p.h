// `nvlsim bench p2p`: copies between pairs of GPUs.
#pragma once

#include "nvlsim/tools/cli/simulation_options.h"

namespace nvlsim {

struct P2pOptions {
  std::string test;
  std::string engine;
  std::string pairs;

  void declare(Command& command);
  bool any_given() const { return !test.empty() || !engine.empty() || !pairs.empty(); }
};

/// `gpus` are those that `--pairs all` means.
ExitStatus run_p2p(const P2pOptions& options, const SimulationOptions& simulation, Scenario& scenario,
                   int gpus, std::optional<std::int64_t> bytes);

}  // namespace nvlsim
