#include "support/program.h"

#include "nvlsim/base/core/files.h"

namespace nvlsim::test {

ProgramExit ProgramBench::shell(const std::string& command) const {
  return run_program("bash", {"-c", R"(cd "$1" || exit; PATH=$2:$PATH; )" + command, "bash", folder.path(),
                              NVLSIM_PROGRAM_FOLDER});
}

std::string ProgramBench::file(const std::string& name) const { return read_file(folder.path() / name); }

}  // namespace nvlsim::test
