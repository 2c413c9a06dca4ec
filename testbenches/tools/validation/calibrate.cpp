// Fits one family of GPUs to the bundled measurements. `fit` writes its files into FOLDER, and `folds` prints
// its rows of folds.csv. Usage: calibrate fit FAMILY FOLDER | calibrate folds FAMILY
#include <fmt/core.h>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/tools/validation/calibration.h"

int main(int argc, char** argv) try {
  using namespace nvlsim;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "folds") {
    for (const Fold& fold : fit_folds(words[1])) {
      std::vector<std::string> settings;
      settings.reserve(fold.values.size());
      for (const auto& [key, value] : fold.values) settings.push_back(fmt::format("{}={}", key, value));
      fmt::print("{},{},{},{}\n", fold.family, fold.stage, fold.left_out, join(settings, " "));
    }
    return 0;
  }
  const auto files =
      words.size() == 3 && words[0] == "fit" ? calibrate(words[1]) : std::map<std::string, Assignments>();
  if (files.empty()) {
    fmt::print(stderr,
               "usage: calibrate fit FAMILY FOLDER | folds FAMILY, of nvlink1..nvlink5, pcie4 and pcie5\n");
    return 2;
  }
  for (const auto& [name, values] : files) {
    std::string text = "# Written by scripts/calibrate.sh.\n\n[calibrated]\n";
    for (const auto& [key, value] : values) text += fmt::format("{} = \"{}\"\n", key, value);
    write_file(fmt::format("{}/{}.toml", words[2], name), text);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 3;
}
