// Fits one family of GPUs to the bundled measurements, and writes its file for models/presets/calibration.
// Usage: calibrate nvlink1..nvlink5|pcie4|pcie5 FILE
#include <fmt/core.h>

#include "nvlsim/base/core/files.h"
#include "nvlsim/tools/validation/error_tables.h"
#include "nvlsim/tools/validation/fit.h"

int main(int argc, char** argv) try {
  using namespace nvlsim;
  const std::string family = argc == 3 ? argv[1] : "";
  std::vector<Experiment> experiments = experiments_of(bundled_measurements(), bundled_copy_measurements());
  std::erase_if(experiments, [&](const Experiment& each) {
    // A copy through the host is limited by the host, which is not modelled.
    return family_of(load_system(each.system)) != family || (each.copy && each.copy->host_staged);
  });
  if (experiments.empty()) {
    fmt::print(stderr, "usage: calibrate nvlink1..nvlink5|pcie4|pcie5 FILE\n");
    return 2;
  }
  std::string text = "# Written by scripts/calibrate.sh.\n\n[calibrated]\n";
  for (const auto& [key, value] : fit(experiments, FitScope::Generation))
    text += fmt::format("{} = \"{}\"\n", key, value);
  write_file(argv[2], text);
  for (const Experiment& experiment : experiments) {
    if (!experiment.copy) fmt::print(stderr, "{}", readings_table(experiment));
  }
  fmt::print(stderr, "{}", error_tables(experiments));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
