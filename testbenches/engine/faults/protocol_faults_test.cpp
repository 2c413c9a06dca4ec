// Faults that damage no bit.
#include "engine/faults/fault_bench.h"

namespace nvlsim::test {
namespace {

constexpr Collective kSend{.kind = CollectiveKind::Send, .bytes = 1 << 19};

/// gpu0 sends to gpu1 over two links, for about 12 us.
Result send_with(const std::string& faults, Fidelity level, const std::vector<std::string>& settings = {}) {
  Result result =
      run_series(with(unfettered({"pair", {"topology.links=2"}, faults, level}), settings), {kSend});
  for (const CollectiveRecord& record : result.collectives) EXPECT_EQ(record.wrong_bytes.value_or(0), 0);
  return result;
}

TEST_P(AtEveryLevel, ABriefLossOfAcksCostsReplaysAndNoError) {
  const Result result =
      send_with(fault("lost_acks", "gpu0.link0.rx", "at = '5us'\nduration = '700ns'"), GetParam());
  EXPECT_TRUE(result.succeeded());
  EXPECT_GT(truth(result, "gpu0.link0").replays_tx, 0);
  EXPECT_EQ(total(result).crc_flit_errors + total(result).recoveries_succeeded, 0);
}

TEST_P(AtEveryLevel, ALinkThatLosesItsAcksOrCreditsForGoodIsGivenUp) {
  for (const std::string kind : {"lost_acks", "lost_credits"}) {
    const Result result =
        send_with(fault(kind, "gpu0.link0.rx", "at = '5us'"), GetParam(), {"fabric.on_link_failure=reroute"});
    EXPECT_TRUE(result.succeeded()) << kind;
    EXPECT_EQ(port(result, "gpu0.link0").state, "fault");
    EXPECT_EQ(truth(result, "gpu0.link0").replays_tx > 0, kind == "lost_acks");
    EXPECT_EQ(events_of(result, "reroute").at(0).cause, kind + " gpu0.link0.rx");
  }
}

TEST_P(AtEveryLevel, CreditsThatWereLostComeBackAfterARecovery) {
  const Result result =
      send_with(fault("lost_credits", "gpu0.link0.rx", "at = '5us'\nduration = '50us'"), GetParam());
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(truth(result, "gpu0.link0").recoveries_succeeded, 1);
  EXPECT_EQ(port(result, "gpu0.link0").state, "active");
}

TEST_P(AtEveryLevel, PoisonFailsTheJobAndMovesNoErrorCounter) {
  const Result result =
      send_with(fault("poison", "gpu1.link0.rx", "at = '5us'\nduration = '100ns'"), GetParam());
  EXPECT_EQ(reason_of(result), "gpu1 received poisoned data; caused by poison gpu1.link0.rx");
  EXPECT_NEAR(in_units(result.sim_time, kMicrosecond), 5, 0.1);
  EXPECT_EQ(total(result).crc_flit_errors, 0);
  EXPECT_EQ(result.integrity.has_value(), GetParam() != Fidelity::Flow);
  EXPECT_EQ(result.integrity.value_or(Integrity{}).corrupted, 0);
}

TEST_P(AtEveryLevel, PoisonSparesResponsesWithoutData) {
  EXPECT_TRUE(send_with(fault("poison", "gpu0.rx"), GetParam()).succeeded());
}

TEST(Poison, TravelsThroughASwitchAndIntoItsSums) {
  for (const Algorithm algorithm : {Algorithm::Ring, Algorithm::Nvls}) {
    const Result result =
        run_series({"hgx-h100", {}, fault("poison", "gpu0.link0.tx"), Fidelity::Bit},
                   {{.kind = CollectiveKind::ReduceScatter, .bytes = 1 << 16}}, 0, algorithm);
    EXPECT_THAT(reason_of(result), testing::ContainsRegex("^gpu. received poisoned data"));
  }
}

TEST_P(AtEveryLevel, AStallCostsItsDuration) {
  const Result result =
      send_with(fault("port_stall", "gpu0.tx", "at = '5us'\nduration = '40us'"), GetParam());
  EXPECT_TRUE(result.succeeded());
  EXPECT_NEAR(in_units(result.sim_time - send_with("", GetParam()).sim_time, kMicrosecond), 40, 0.1);
}

TEST_P(AtEveryLevel, RequestsTimeOutOnlyOnceTheyHaveWaitedThatLong) {
  const auto stalled_for = [](const std::string& duration) {
    return send_with(fault("port_stall", "gpu0.tx", "at = '5us'\nduration = '" + duration + "'"), GetParam(),
                     {"gpu.request_timeout=100us"});
  };
  EXPECT_TRUE(stalled_for("99us").succeeded());
  const Result result = stalled_for("102us");
  EXPECT_THAT(reason_of(result), HasSubstr("for 100 us; caused by port_stall gpu0.tx"));
  EXPECT_NEAR(in_units(result.sim_time, kMicrosecond), 105, 1.5);
}

TEST(Stall, EndsARunOfPostedWritesToo) {
  const Result result = run_stream(
      {"crossbar", {"link.power.when_idle=sleep"}, fault("port_stall", "switch0.port1.tx", "at = '1us'")},
      5 * kMicrosecond);
  EXPECT_THAT(reason_of(result), HasSubstr("still missing 30 s after"));
  EXPECT_GT(result.integrity.value().lost, 0);
}

}  // namespace
}  // namespace nvlsim::test
