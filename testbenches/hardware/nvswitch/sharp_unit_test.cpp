#include <gmock/gmock.h>

#include "hardware/nvswitch/switch_bench.h"

namespace nvlsim::test {
namespace {

/// GPU 0 asks for a sum over the group of GPUs 0 to 2. Returns each member's answer, in which every byte is
/// `value`.
std::vector<Packet> ask_for_sum(SwitchBench& bench, std::uint8_t value, std::uint16_t tag = 7) {
  Packet request = SwitchBench::packet(Opcode::ReducingRead, 0, 0);
  request.tag = tag;
  bench.sharp.accept(0, std::move(request), 0);
  bench.sharp.copy(0);
  std::vector<Packet> answers;
  for (int member = 0; member < SwitchBench::kPorts; ++member) {
    for (const Outgoing& copy : bench.ports[member].drain(0)) {
      Packet& answer = answers.emplace_back(answer_to(copy.packet));
      answer.payload = new Payload;
      std::ranges::fill(answer.payload->bytes, value);
    }
  }
  return answers;
}

TEST(SharpUnit, CopiesAMulticastToEveryMemberAndHoldsItsCreditsUntilTheLastHasRoom) {
  SwitchBench bench({}, kMaxPacketFlits);
  bench.write(3, 2, 0);
  bench.run_until(20);
  bench.arrive(0, SwitchBench::packet(Opcode::MulticastWrite, 0, 0), 20);
  bench.run_until(100);
  // A copy cannot be taken back, so it waits for its CRC.
  EXPECT_THAT(bench.grants_ns(0), testing::ElementsAre(37));
  EXPECT_THAT(bench.grants_ns(1), testing::ElementsAre(37));
  EXPECT_THAT(bench.grants_ns(3), testing::IsEmpty());
  EXPECT_TRUE(bench.ports[0].buffers.releases.empty());
  bench.ports[2].drain(100 * kNanosecond);
  bench.run_until(200);
  EXPECT_THAT(bench.grants_ns(2), testing::ElementsAre(100));
  EXPECT_EQ(bench.ports[0].buffers.releases.size(), 1);
}

TEST(SharpUnit, AnswersWithTheSumOnceAllTermsAreInAtTheAddersRate) {
  SwitchBench bench({"switch.sharp.groups=1", "switch.sharp.gflops=64"});
  std::vector<Packet> answers = ask_for_sum(bench, 5);
  ASSERT_EQ(answers.size(), 3);
  answers[1].poisoned = true;
  for (int member = 0; member < 3; ++member) {
    EXPECT_TRUE(bench.ports[0].drain(0).empty());
    bench.sharp.accept(member, std::move(answers[member]), kMicrosecond);
  }
  const std::vector<Outgoing> sums = bench.ports[0].drain(0);
  ASSERT_EQ(sums.size(), 1);
  EXPECT_EQ(sums[0].packet.tag, 7);
  EXPECT_THAT(sums[0].packet.payload->bytes, testing::Each(15));
  EXPECT_TRUE(sums[0].packet.poisoned);
  // Two additions of 64 numbers.
  EXPECT_EQ(sums[0].ready, kMicrosecond + 2 * kNanosecond + SwitchBench::kLatency);
}

TEST(SharpUnit, AReadWaitsForRoomForItsSum) {
  SwitchBench bench({"switch.sharp.buffer_flits=16"});
  std::vector<Packet> answers = ask_for_sum(bench, 1);
  EXPECT_TRUE(ask_for_sum(bench, 1, 8).empty());
  for (int member = 0; member < 3; ++member) bench.sharp.accept(member, std::move(answers[member]), 0);
  bench.sharp.copy(0);
  EXPECT_EQ(bench.ports[1].drain(0).size(), 1);
}

TEST(SharpUnit, NewRoutesDropTheOpenSumsAndLateTermsOnlyReturnTheirCredits) {
  SwitchBench bench;
  std::vector<Packet> answers = ask_for_sum(bench, 1);
  bench.reroute();
  for (int member = 0; member < 3; ++member) bench.sharp.accept(member, std::move(answers[member]), 0);
  EXPECT_TRUE(bench.ports[0].drain(0).empty());
  EXPECT_EQ(bench.ports[2].buffers.releases.size(), 1);
}

}  // namespace
}  // namespace nvlsim::test
