// What --fidelity auto takes, and what is said before a long run.
#include "engine/sampled/cases.h"

namespace nvlsim::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

class AutoLevel : public WithCases {};

TEST_F(AutoLevel, TakesFlowOnlyWithinItsRange) {
  const std::string large = "bench sendrecv -b 256M";
  EXPECT_EQ(result_of("bench sendrecv -b 1M").fidelity, "packet");
  EXPECT_EQ(result_of(large).fidelity, "flow");
  EXPECT_EQ(result_of(large + " --set link.ber=1e-15").fidelity, "flow");
  EXPECT_EQ(result_of("run traces/dense-70b-step.tar.gz").fidelity, "flow");
  for (const auto& [option, departure] :
       {std::pair(" --fault 'kind=ber target=gpu1.link0 ber=2e-4'", "a link in use was noisy"),
        {" --set link.credits.data_flits=64", "short of buffers"},
        {" --set gpu.max_outstanding=64", "requests that may be open"},
        {" --set switch.arbiter=pim", "not the default ones"},
        {" --fault 'kind=skew target=gpu1.link0.rx.lane0 ui=4'", "skew"}}) {
    EXPECT_THAT(at("flow", large + option).outside_flow_range, Contains(HasSubstr(departure)));
    const Result result = result_of(large + option);
    EXPECT_EQ(result.fidelity, "sampled") << option;
    EXPECT_THAT(result.notes, testing::Not(Contains(HasSubstr("no effect"))));
  }
  EXPECT_EQ(result_of(large + " --set switch.queueing=fifo").fidelity, "sampled");
}

TEST_F(AutoLevel, AMemberThatIsLateForMoreThanItsBufferLeavesTheRange) {
  folder.write("late.csv", "op,size,ranks,compute_us\nall_reduce,4,1,100\nsendrecv,16M,0-1,\n");
  EXPECT_THAT(at("flow", "run late.csv").outside_flow_range,
              Contains(HasSubstr("long before the last had joined")));
}

TEST_F(AutoLevel, WhatNeedsEveryPacketGetsThemEvenIfSampledIsAskedFor) {
  for (const std::string run :
       {"traffic uniform --duration 1us", "bench sendrecv -b 1M --vcd x.vcd",
        "bench sendrecv -b 1M --fault 'kind=bit_flip target=gpu1.link0 packet=3 bits=5'"}) {
    const Result result = at("sampled", run);
    EXPECT_EQ(result.fidelity, "packet");
    EXPECT_THAT(result.notes.at(0), HasSubstr("all of it ran as packets"));
  }
}

TEST_F(AutoLevel, SaysBeforeALongRunWhatWouldBeQuicker) {
  const auto warning_of = [&](const std::string& options) {
    return shell("timeout 1 nvlsim run traces/dense-70b-step.tar.gz " + options).errors;
  };
  EXPECT_THAT(warning_of("--fidelity packet"),
              HasSubstr("roughly 34 minutes; --fidelity sampled would be quicker"));
  EXPECT_THAT(warning_of("--vcd x.vcd"), HasSubstr("--zoom TIME"));
  EXPECT_THAT(warning_of("--fidelity sampled"), IsEmpty());
}

}  // namespace
}  // namespace nvlsim::test
