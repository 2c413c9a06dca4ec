#pragma once

#include <gmock/gmock.h>

#include "nvlsim/data/result/result.h"
#include "support/program.h"

namespace nvlsim::test {

/// The program, in a folder with the failing cases and the bundled traces.
class WithCases : public ProgramBench {
 protected:
  WithCases() {
    std::filesystem::copy(project_path("testbenches/tools/cli/cases"), folder.path());
    std::filesystem::create_symlink(project_path("traces"), folder.path() / "traces");
  }

  Result result_of(const std::string& arguments) const {
    return result_from_json(nvlsim(arguments + " --json").output);
  }
  Result at(const std::string& level, const std::string& arguments) const {
    return result_of(arguments + " --fidelity " + level);
  }
};

}  // namespace nvlsim::test
