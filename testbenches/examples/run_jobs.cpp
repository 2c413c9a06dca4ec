// nvlsim as a library. Usage: run_jobs TRACES, the folder of examples.
#include <nvlsim/nvlsim.h>

#include <iostream>

int main(int argc, char** argv) try {
  const std::string traces = argc > 1 ? argv[1] : "traces";
  const nvlsim::RunResult step = nvlsim::run_trace({.fidelity = "flow"}, traces + "/chakra-step");
  const nvlsim::RunResult healthy = nvlsim::run_collective({.system = "hgx-h100"}, "all_reduce", 4 << 20);
  const nvlsim::RunResult noisy =
      nvlsim::run_collective({.fault_file = traces + "/noisy-link.toml"}, "all_reduce", 4 << 20);
  std::cout << step.summary() << "\nAn all-reduce takes " << healthy.sim_time_us() << " us, and "
            << noisy.sim_time_us() << " us with a noisy link\n";

  const auto errors = [](const nvlsim::RunResult& result) {
    return result.counter("gpu0.link3", "pre_fec_errors").at(0);
  };
  return step.succeeded() && noisy.succeeded() && errors(healthy) == 0 && errors(noisy) > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
