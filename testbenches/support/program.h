// The program as a user runs it: from a shell, in a folder of its own.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include "nvlsim/base/core/program.h"
#include "support/files.h"

namespace nvlsim::test {

class ProgramBench : public testing::Test {
 protected:
  /// Runs bash in the folder, with nvlsim on the PATH.
  ProgramExit shell(const std::string& command) const;
  ProgramExit nvlsim(const std::string& arguments) const { return shell("nvlsim " + arguments); }
  /// The contents of a file in the folder.
  std::string file(const std::string& name) const;

  ScratchFolder folder;
};

}  // namespace nvlsim::test
