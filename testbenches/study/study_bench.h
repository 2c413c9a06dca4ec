// Studies as a user runs them: from a shell, in a folder of their own.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "nvlsim/study/program.h"
#include "support/files.h"

namespace nvlsim::test {

using Cells = std::map<std::string, std::string>;

std::vector<Cells> parse_csv(const std::string& text);
std::vector<std::string> column(const std::vector<Cells>& rows, const std::string& name);

class StudyBench : public testing::Test {
 protected:
  /// nvlsim is on the PATH.
  ProgramExit shell(const std::string& command) const;
  /// Writes study.toml, and sweeps it.
  ProgramExit sweep(std::string_view study, const std::string& options = "") const;
  /// The same for a sweep that must succeed.
  std::vector<Cells> table(std::string_view study) const;

  ScratchFolder folder;
};

}  // namespace nvlsim::test
