// Every framing and retry scheme, on the one link layer.
#include "hardware/link/link_bench.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

struct Design {
  std::string name;
  std::string settings;
  double ber;  // at which about one packet in a hundred is lost
};

const std::vector<Design>& designs() {
  static const std::vector<Design> all{
      {"nvlink3", "link.generation=3", 1e-5},
      {"nvlink5", "link.generation=5", 1.2e-3},
      {"ualink", "link.generation=5 link.protocol=ualink", 1.6e-3},
      {"ethernet", "link.generation=5 link.protocol=ethernet", 1.3e-3},
      {"uncoded_flits",
       "link.packing=flit link.replay.unit=flit link.flit_bytes=68 link.flit_overhead_bytes=4", 1e-5},
      {"uncoded_frames", "link.protocol=ethernet link.fec.code=none link.feedback=headers", 2e-6},
      {"long_packets",
       "link.generation=4 link.max_payload_bytes=4096 link.flit_bytes=32 link.virtual_channels=8", 1e-4}};
  return all;
}

using Variant = std::tuple<Design, std::string, std::string>;

class Protocols : public testing::TestWithParam<Variant> {
 protected:
  static constexpr int kPackets = 3000;

  static std::vector<std::string> settings(std::string_view more = "") {
    const auto& [design, scheme, trigger] = GetParam();
    const std::string all = fmt::format("{} link.replay.scheme={} link.replay.trigger={} {}", design.settings,
                                        scheme, trigger, more);
    const std::vector<std::string_view> words = words_of(all, " ");
    return {words.begin(), words.end()};
  }

  /// In bursts both ways, of every size and on every channel.
  static void offer_packets(LinkBench& bench, std::uint64_t seed) {
    Random random(seed, "packets");
    const int sectors = bench.link().framing.max_payload_bytes / kSectorBytes;
    Time after = 0;
    for (int n = 0; n < kPackets; ++n) {
      after += random.chance(0.02) ? random.below(kMicrosecond) : 0;
      const auto vc = static_cast<Vc>(random.below(bench.link().virtual_channels));
      bench.offer(n % 2, vc, kSectorBytes * static_cast<int>(random.below(sectors + 1)), after);
    }
  }

  static Count resent_flits(LinkBench& bench) {
    return bench.counts(0).replayed_flits_tx + bench.counts(1).replayed_flits_tx;
  }

  /// The bench checks the order, and that no buffer overflows, as the packets come.
  static void expect_sound(LinkBench& bench) {
    EXPECT_TRUE(bench.delivered_everything());
    EXPECT_EQ(bench.credits_out(), 0);
    EXPECT_EQ(bench.counts(0).raw_tx_bytes, bench.counts(1).raw_rx_bytes);
    EXPECT_EQ(bench.counts(0).packets_rx + bench.counts(1).packets_rx, kPackets);
  }
};

TEST_P(Protocols, DeliverOnceAndInOrderUnderRandomErrors) {
  const double ber = std::get<Design>(GetParam()).ber;
  std::uint64_t seed = 0;
  for (const std::string_view buffers :
       {"", "link.credits.headers=9 link.replay.reorder_flits=300 link.credits.sharing=shared"}) {
    ChannelFaults faults = noisy(ber);
    faults.periods.push_back(lanes_from(200 * kMicrosecond, 0));
    LinkBench bench(settings(buffers), {faults, faults}, Channel::Carries::Descriptors, ++seed);
    offer_packets(bench, seed);
    // A last report of credits can be lost, and is asked for only when they are needed. A recovery asks.
    bench.end(0).schedule_replay_limit(bench.now() + 100 * kMillisecond, false);
    bench.run();
    expect_sound(bench);
    EXPECT_GT(resent_flits(bench), 0);
  }
}

TEST_P(Protocols, DeliverOnceAndInOrderWhenAcksAndCreditsAreLost) {
  LinkBench bench(settings(), {clean(), clean()});
  offer_packets(bench, 3);
  LinkEnd& end = bench.end(0);
  const auto from = [&](Time after, ProtocolFaults faults) {
    end.inject_rx_faults(faults, bench.now() + after);
  };
  const Time timeout = bench.link().replay.timeout;
  from(kMicrosecond, {.loses_acks = true});
  from(kMicrosecond + 3 * timeout, {.loses_credits = true});
  from(kMicrosecond + 5 * timeout, {});
  bench.run();
  expect_sound(bench);
  EXPECT_GT(bench.counts(0).*replay_counter(bench.link()), 0);
  EXPECT_EQ(bench.counts(0).recoveries_succeeded, 0);
}

TEST_P(Protocols, DeliverOnceAndInOrderAcrossRetraining) {
  ChannelFaults faults = clean();
  // Hopeless for a while, twice, in the middle of the traffic.
  for (const Time from : {2 * kMicrosecond, 160 * kMicrosecond}) {
    faults.periods.push_back(lanes_from(from, 0.02));
    faults.periods.push_back(lanes_from(from + 30 * kMicrosecond, 0));
  }
  LinkBench bench(settings(), {clean(), faults});
  offer_packets(bench, 4);
  bench.run();
  expect_sound(bench);
  EXPECT_GT(bench.counts(0).recoveries_succeeded, 0);
}

INSTANTIATE_TEST_SUITE_P(All, Protocols,
                         testing::Combine(testing::ValuesIn(designs()),
                                          testing::Values("go_back_n", "selective"),
                                          testing::Values("timeout", "nack")),
                         [](const testing::TestParamInfo<Variant>& each) {
                           const Variant& variant = each.param;
                           return fmt::format("{}_{}_{}", std::get<0>(variant).name, std::get<1>(variant),
                                              std::get<2>(variant));
                         });

TEST(SelectiveRetry, ResendsOnlyWhatSharedTheFailedCrc) {
  // With 264 bytes each, the fifth packet and two others have bytes in the second flit. Three fit in a frame.
  for (const auto& [settings, packets] :
       std::map<std::vector<std::string>, int>{{{"link.header_bytes=8", "link.flit_bytes=8"}, 1},
                                               {{"link.protocol=ualink"}, 3},
                                               {{"link.protocol=ethernet", "link.header_bytes=8"}, 3}}) {
    std::vector<std::string> all{"link.replay.scheme=selective", "link.fec.code=none",
                                 "link.address_extension_bytes=0"};
    all.insert(all.end(), settings.begin(), settings.end());
    LinkBench bench(all, {clean(), {.periods = clean().periods, .directed = {{.packet = 5, .bits = {40}}}}});
    for (int n = 0; n < 40; ++n) bench.offer(0, 0, 256);
    bench.run();
    EXPECT_TRUE(bench.delivered_everything());
    EXPECT_EQ(bench.counts(1).crc_flit_errors, 1) << settings[0];
    EXPECT_NEAR(static_cast<double>(bench.counts(0).replayed_flits_tx), packets * 16.5, packets == 1 ? 1 : 17)
        << settings[0];
  }
}

TEST(ReorderBuffer, NamesEachLossOnceAndAgainAtAMarker) {
  ReorderBuffer buffer(2);
  const auto packet = [](std::uint16_t tag) { return Packet{.tag = tag}; };
  EXPECT_EQ(buffer.add(packet(2), 2).packets, 2);
  EXPECT_EQ(buffer.add(packet(3), 3).packets, 0);
  // There is no room for it.
  EXPECT_EQ(buffer.add(packet(5), 5).packets, 0);
  EXPECT_FALSE(buffer.pop());
  const std::vector<Gap> gaps = buffer.gaps_before(6);
  ASSERT_EQ(gaps.size(), 2);
  EXPECT_EQ(std::pair(gaps[1].first_sequence, gaps[1].packets), std::pair(4U, 2U));
  for (const std::uint16_t tag : {0, 1}) {
    buffer.add(packet(tag), tag);
    EXPECT_EQ(buffer.pop().value().tag, tag);
  }
  buffer.add(packet(9), 1);
  EXPECT_EQ(buffer.pop().value().tag, 2);
  EXPECT_EQ(buffer.pop().value().tag, 3);
  EXPECT_FALSE(buffer.pop());
}

}  // namespace
}  // namespace nvlsim
