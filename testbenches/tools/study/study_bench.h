// Sweeps, and their tables read back.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/program.h"

namespace nvlsim::test {

using Cells = std::map<std::string, std::string>;

std::vector<Cells> parse_csv(const std::string& text);
std::vector<std::string> column(const std::vector<Cells>& rows, const std::string& name);

class StudyBench : public ProgramBench {
 protected:
  /// Writes study.toml, and sweeps it.
  ProgramExit sweep(std::string_view study, const std::string& options = "") const;
  /// The same for a sweep that must succeed.
  std::vector<Cells> table(std::string_view study) const;
};

}  // namespace nvlsim::test
