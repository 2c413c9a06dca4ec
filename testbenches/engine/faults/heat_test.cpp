// Heat, seating and the burn-in that finds them.
#include <cmath>

#include "engine/faults/fault_bench.h"
#include "nvlsim/data/faults/heat.h"

namespace nvlsim::test {
namespace {

TEST(Heat, MarginsGiveTheTextbooksErrorRates) {
  EXPECT_NEAR(ber_at_margin(0) / 2.4e-4, 1, 0.01);
  // Q is 7.034 at a BER of 1e-12.
  EXPECT_NEAR(ber_at_margin(20 * std::log10(7.034 / 3.492)) / 1e-12, 1, 0.01);
}

TEST(Heat, FollowsTheLoadWithItsTimeConstantAndThenRests) {
  const Parameters parameters = ParameterSet().values();
  LaneHeat heat(parameters, parameters.link,
                {{.from = kBoot, .coolant_c = 30}, {.from = 10 * kHour, .efficiency = 0.5, .coolant_c = 35}},
                Random(1, "lanes"));
  constexpr double kAlwaysBusyPs = 12 * kHour;
  heat.set_workload_start(0);
  EXPECT_EQ(heat.reading().celsius, 40);
  EXPECT_TRUE(heat.follow(kAlwaysBusyPs, 300 * kSecond));
  EXPECT_NEAR(heat.reading().celsius, 75 - 35 / std::exp(1), 1e-9);
  heat.follow(kAlwaysBusyPs, kHour);
  EXPECT_EQ(heat.next_due(), 10 * kHour);
  heat.follow(kAlwaysBusyPs, 12 * kHour);
  EXPECT_NEAR(heat.reading().celsius, 35 + 45 / 0.5, 1e-6);
  EXPECT_EQ(heat.next_due(), kNever);
}

TEST_P(AtEveryLevel, AnUnderSeatedConnectorPassesColdAndFailsUnderSustainedLoad) {
  const Rig rig =
      unfettered({"pair",
                  {"heat.time_constant=100us", "heat.spread_db=0", "fabric.on_link_failure=abort",
                   "link.monitor.errors=100", "link.monitor.window=20us", "link.monitor.action=link_down"},
                  fault("seating", "gpu0.link0", "gap_mm = 0.85"),
                  GetParam()});
  // The same 4 MiB, with time to cool or without.
  const std::vector series(32, all_reduce(1 << 17));
  const Result rested = run_series(rig, series, 500 * kMicrosecond);
  EXPECT_TRUE(rested.succeeded());
  const Result hot = run_series(rig, {all_reduce(1 << 22)});
  EXPECT_THAT(reason_of(hot), HasSubstr("caused by seating gpu0.link0"));
  EXPECT_GT(hot.sim_time, 40 * kMicrosecond);
}

TEST(Heat, WarmsALinkAlikeAtThePacketAndFlowLevels) {
  const auto warm_at = [](Fidelity level) {
    const Rig rig{
        "pair", {"heat.time_constant=100us"}, fault("seating", "gpu0.link0.rx", "gap_mm = 0.6"), level};
    return static_cast<double>(
        events_of(run_series(unfettered(rig), {all_reduce(1 << 23)}), "heat").at(1).time);
  };
  EXPECT_NEAR(warm_at(Fidelity::Flow), warm_at(Fidelity::Packet), 10 * kMicrosecond);
}

TEST(BurnIn, PassesEveryLinkOfASoundSystem) {
  for (const char* system : {"dgx1-v100", "hgx-a100", "hgx-h100", "hgx-b200"}) {
    const Result result = run_burn_in({system}, 72 * kHour);
    EXPECT_THAT(failed_links(result), IsEmpty()) << system;
    EXPECT_NEAR(result.traffic.accepted_load, 1, 1e-6);
  }
}

TEST(BurnIn, FindsConnectorsThatAShortTestMisses) {
  const Rig rig{"gb200-nvl72", {}, example("under-seated")};
  const Result cold = run_burn_in(rig, 5 * kSecond);
  EXPECT_EQ(total(cold).fec_uncorrectable + total(cold).recoveries_succeeded, 0);

  const Result result = run_burn_in(rig, 72 * kHour, 6 * kHour);
  EXPECT_THAT(failed_links(result), ElementsAre("gpu5.link2", "gpu17.link9", "gpu40.link13"));
  EXPECT_EQ(truth(result, "gpu5.link2").fec_uncorrectable, 0);
  EXPECT_GT(truth(result, "gpu17.link9").plr_retries, 0);
  EXPECT_EQ(port(result, "gpu40.link13").state, "fault");
  EXPECT_NEAR(port_at(result, 0, 6).truth.values.raw_tx_bytes / (50e9 * 36 * 3600), 1, 1e-6);

  // A healthy B300's lanes have been seen at 4e-14 and 8e-13.
  const double raw_ber =
      static_cast<double>(total(result, "gpu0.").pre_fec_errors) / (18 * 425e9 * 72 * 3600);
  EXPECT_GT(raw_ber, 4e-14);
  EXPECT_LT(raw_ber, 4e-12);
}

TEST(BurnIn, IsNotDeceivedByAFullRegister) {
  const Result result =
      run_burn_in({"hgx-b200", {"counters.gpu_error_bits=16"}, ber_fault("gpu0.link0.rx", 1e-6)}, kHour);
  EXPECT_THAT(summarize_burn_in(result), HasSubstr("raw BER 1.0e-06 at gpu0.link0"));
}

TEST(BurnIn, FindsLongCablesPoorCoolingAndStalls) {
  const Result result =
      run_burn_in({"hgx-b200",
                   {},
                   fault("cable", "gpu0.link0", "length_m = 3") +
                       fault("cooling", "gpu1.link1", "efficiency = 0.3\nat = '10h'") +
                       fault("port_stall", "gpu2.link2.tx", "at = '10h'\nduration = '12h'")},
                  24 * kHour);
  EXPECT_THAT(failed_links(result), ElementsAre("gpu0.link0", "gpu1.link1", "gpu2.link2"));
  EXPECT_THAT(summarize_burn_in(result), HasSubstr("carried 50.0% of the load\nPASS  141 of 144 links"));
}

}  // namespace
}  // namespace nvlsim::test
