// The sampled level against the packet level, where the flow level is far off or refuses.
#include <fmt/core.h>

#include "engine/sampled/cases.h"
#include "support/simulation.h"

namespace nvlsim::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Sampled : public WithCases {
 protected:
  /// Returns both results, the packet level's first.
  std::pair<Result, Result> expect_agreement(const std::string& arguments, double tolerance = 0.02) const {
    SCOPED_TRACE(arguments);
    std::pair results(at("packet", arguments), at("sampled", arguments));
    const auto& [packet, sampled] = results;
    EXPECT_EQ(sampled.failure, packet.failure);
    EXPECT_NEAR(in_units(sampled.sim_time, packet.sim_time), 1, tolerance);
    return results;
  }
};

TEST_F(Sampled, ATransferBesideAnIncastIsAsSlowAsTheIncast) {
  // The packet level takes 20 s to say 10,145 us. The flow level says 1,718.
  for (const std::string level : {"sampled", "auto"}) {
    const Result result = at(level, "run victim.csv --system victim-system.toml");
    const auto victim = std::ranges::find(result.collectives, "15 1", &CollectiveRecord::ranks);
    EXPECT_NEAR(in_units(victim->duration, kMicrosecond) / 10145, 1, 0.02);
    EXPECT_LT(result.sampling.value().packets_simulated, result.traffic.packets_delivered / 5);
  }
}

TEST_F(Sampled, ARootGoesOnWhenItsOwnBytesHaveLeftAndSoItDoesAsAFlow) {
  folder.write("twenty.csv", "op,size,repeat\nbroadcast,64K,20\n");
  for (const std::string run :
       {"run broadcasts.csv", "run broadcasts.csv --protocol simple", "run twenty.csv --system gb200-nvl72"})
    EXPECT_NEAR(in_units(at("flow", run).sim_time, expect_agreement(run).first.sim_time), 1, 0.02) << run;
}

TEST_F(Sampled, ShortBurstsThatMeetInQueuesRunWhole) {
  for (const std::string bench :
       {"bench all_reduce -b 2M --system hgx-h800",
        "bench alltoall -b 872260 -g 13 --system two-level.toml --protocol ll128"}) {
    expect_agreement(bench);
    EXPECT_THAT(at("flow", bench).notes,
                Contains(HasSubstr("left its tested range: transfers met at a full link")));
  }
}

TEST_F(Sampled, TakesWhatTheFlowLevelRefuses) {
  folder.write("pauses.csv", "op,size,compute_us,repeat\nall_reduce,2M,300,2\n");
  for (const std::string policy : {"sleep", "single_lane"}) {
    const auto [packet, sampled] = expect_agreement(
        "run pauses.csv --system hgx-a100 --set link.power.idle_threshold=100us --set link.power.when_idle=" +
            policy,
        0.05);
    EXPECT_EQ(total(sampled).low_power_entries, total(packet).low_power_entries);
  }
  expect_agreement("bench alltoall -b 8M --system crossbar --set switch.queueing=fifo", 0.05);
  expect_agreement("bench sendrecv -b 4M --set gpu.output_buffer_flits=18");
  expect_agreement("bench p2p -b 8M --system pair --set link.replay.timeout=60ns");
}

TEST_F(Sampled, RunsReadsSumsAndCopiesThroughTheHost) {
  expect_agreement("bench p2p -b 16M --system pair --test read");
  expect_agreement("bench all_reduce -b 16M --algorithm nvls");
  expect_agreement("bench all_reduce -b 2M --system pcie-gen4 --set pcie.path=host_staged");
}

TEST_F(Sampled, PayloadIsExactAndStallsAndLatenciesAreThoseOfPackets) {
  const auto [packet, sampled] =
      expect_agreement("bench all_reduce -b 16M --system hgx-a100 --set link.credits.data_flits=64");
  for (std::size_t n = 0; n < packet.ports.size(); ++n)
    EXPECT_EQ(sampled.ports[n].truth.values.data_tx_bytes, packet.ports[n].truth.values.data_tx_bytes);
  EXPECT_NEAR(static_cast<double>(total(sampled).credit_stall_ps) /
                  static_cast<double>(total(packet).credit_stall_ps),
              1, 0.1);
  EXPECT_NEAR(sampled.traffic.latency.value().p50_ns / packet.traffic.latency.value().p50_ns, 1, 0.1);
  EXPECT_TRUE(sampled.integrity.value().intact());
}

TEST_F(Sampled, CountsTheRetriesThatPacketsHave) {
  // The flow level's formula gives several times as many.
  const auto [packet, sampled] = expect_agreement(
      "bench all_reduce -b 8M --system hgx-b200 --fault 'kind=ber target=gpu1.link0 ber=1.9e-3'", 0.15);
  EXPECT_NEAR(
      static_cast<double>(total(sampled).plr_retries) / static_cast<double>(total(packet).plr_retries), 1,
      0.2);
}

TEST_F(Sampled, ALinkThatHearsNoAcksOrCreditsRecoversInVainAndDies) {
  for (const std::string kind : {"lost_acks", "lost_credits"})
    EXPECT_NE(expect_agreement(
                  "bench p2p -b 16M --system pair --fault 'target=gpu0.link0 at=50us kind=" + kind + "'")
                  .second.failure,
              std::nullopt);
}

TEST_F(Sampled, DrawsErrorsThatNoMeasurementWouldSee) {
  const std::string run = "bench p2p -b 4G --system pair --set link.ber=1e-9";
  const Result sampled = at("sampled", run);
  const double bits = 8 * static_cast<double>(truth(sampled, "gpu0.link0").raw_tx_bytes);
  EXPECT_LT(static_cast<double>(sampled.sampling.value().packets_simulated) * 8 * 272 * 1e-9, 0.1);
  EXPECT_NEAR(static_cast<double>(truth(sampled, "gpu0.link0").replays_tx), bits * 1e-9,
              3 * std::sqrt(bits * 1e-9));
}

TEST_F(Sampled, FindsDamageThatEscapesInWhatItMeasures) {
  const Result result =
      at("sampled", "bench p2p -b 256M --system pair --set link.crc.polynomial=0x13 --set link.ber=5e-5");
  EXPECT_GT(result.integrity.value().corrupted, 0);
}

TEST_F(Sampled, ASituationThatReturnsIsNotMeasuredAgain) {
  folder.write("few.csv", "op,size,compute_us,repeat\nall_reduce,64M,100,20\n");
  folder.write("many.csv", "op,size,compute_us,repeat\nall_reduce,64M,100,2000\n");
  const Result few = at("sampled", "run few.csv --algorithm ring");
  const Result many = at("sampled", "run many.csv --algorithm ring");
  EXPECT_EQ(many.traffic.packets_delivered, 100 * few.traffic.packets_delivered);
  EXPECT_LT(many.sampling.value().packets_simulated, many.traffic.packets_delivered / 2000);
}

TEST_F(Sampled, IsTheSameForAnyWindowAndWithSamples) {
  const std::string run =
      "run traces/training-step.csv --system hgx-a100 --fault 'kind=ber target=gpu1.link0 ber=1e-6 at=100us'";
  const std::string plain = comparable(at("sampled", run));
  EXPECT_EQ(comparable(at("sampled", run + " --set sim.window=17ns")), plain);
  Result with_samples = at("sampled", run + " --sample-every 33us");
  with_samples.samples = {};
  EXPECT_EQ(comparable(with_samples), plain);
}

TEST_F(Sampled, ACampaignClaimsNothingOfThePacketsThatItDidNotFollow) {
  folder.write("study.toml",
               "command = 'bench p2p -b 1M --system pair --fidelity sampled'\nseeds = 2\n[[fault]]\nkind = "
               "'ber'\ntarget = 'gpu0'\nber = 1e-7\n");
  EXPECT_THAT(nvlsim("campaign study.toml --out trials.csv").output,
              HasSubstr("silently_corrupted  not checked"));
  EXPECT_THAT(nvlsim("report trials.csv").output, HasSubstr("Silent corruption was not checked"));
}

}  // namespace
}  // namespace nvlsim::test
