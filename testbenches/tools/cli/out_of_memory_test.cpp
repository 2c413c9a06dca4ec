// A job that does not fit is told so, and is no "internal error".
#include "support/program.h"

namespace nvlsim::test {
namespace {

class OutOfMemory : public ProgramBench {
 protected:
  void SetUp() override {
    if (within_limit("--version").status != 0) GTEST_SKIP() << "a sanitizer needs more address space";
  }

  ProgramExit within_limit(const std::string& arguments) const {
    return shell("ulimit -v 153600; nvlsim " + arguments);
  }

  void expect_plain_refusal(const std::string& arguments) const {
    const ProgramExit ended = within_limit(arguments + " --out out");
    EXPECT_EQ(ended.status, 2);
    EXPECT_EQ(ended.complaint(),
              "out of memory: the job needs more than the 150 MiB that `ulimit -v` allows");
    EXPECT_EQ(shell("ls").output, "");
  }
};

TEST_F(OutOfMemory, IsSaidOfTheProgramItself) {
  expect_plain_refusal("trace generate training --dp 256 --layers 1000");
}

TEST_F(OutOfMemory, IsSaidOfAFabricThatIsBeingBuilt) {
  expect_plain_refusal("bench alltoall -b 1M --system gb200-nvl576 --fidelity packet");
}

TEST_F(OutOfMemory, IsSaidOfARunningKernel) {
  expect_plain_refusal("bench all_reduce -b 32M --system hgx-h100 --fidelity bit");
}

}  // namespace
}  // namespace nvlsim::test
