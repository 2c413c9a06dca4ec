#include "nvlsim/hardware/link/link_end.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <deque>

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/phy/propagation.h"

namespace nvlsim {
namespace {

/// Two ends and their channels, stepped without the kernel. Each side's core sends numbered packets, and
/// holds what it receives for a random time.
class LinkBench {
 public:
  LinkBench(const std::vector<std::string>& settings, const std::array<ChannelFaults, 2>& faults_into,
            Channel::Carries carries = Channel::Carries::Descriptors, std::uint64_t seed = 1)
      : coding_(load_resolved_system("pair", settings).parameters.values().link), random_(seed, "bench") {
    for (int side = 0; side < 2; ++side)
      sides_[side] = std::make_unique<Side>(*this, faults_into[side], carries, seed, side);
    run();
    now_ = kSecond;
    for (const auto& side : sides_) {
      side->inbound.set_workload_start(now_);
      side->lanes.set_workload_start(now_);
    }
  }

  void offer(int from, Vc vc, int bytes, Time after = 0) {
    Side& side = *sides_[from];
    Packet packet{
        .tag = side.sent[vc]++, .opcode = vc % 2 == 0 ? Opcode::Write : Opcode::DataResponse, .vc = vc};
    packet.set_span(page_of(packet.tag), bytes);
    side.buffers.enqueue(packet, now_ + after);
  }

  void run() {
    const Time window = coding_.link.latency;
    for (Time due = 0; (due = std::min(sides_[0]->end.next_due(), sides_[1]->end.next_due())) < kHour;) {
      now_ = due - due % window + window;
      for (int side = 0; side < 2; ++side) {
        sides_[side]->end.advance(now_);
        pass_batch_to(*sides_[1 - side]);
        consume(*sides_[side]);
      }
    }
  }

  bool delivered_everything() const {
    return sides_[0]->sent == sides_[1]->received && sides_[1]->sent == sides_[0]->received;
  }
  int credits_out() const {
    int credits = 0;
    for (CreditPool pool = 0; pool < kCreditPools; ++pool) {
      for (const auto& side : sides_) credits += side->end.transmitter().credits().in_use(pool);
    }
    return credits;
  }
  PortCounts counts(int side) { return sides_[side]->end.counts(now_); }
  LinkEnd& end(int side) { return sides_[side]->end; }

 private:
  struct Side {
    Side(LinkBench& bench, const ChannelFaults& faults, Channel::Carries carries, std::uint64_t seed,
         int side)
        : inbound(bench.coding_, carries, faults, seed, fmt::format("side{}", side)),
          lanes(bench.coding_.link, faults),
          end({.link = bench.coding_.link, .cuts_through = false}, buffers, inbound,
              bench.batch_.contents().frames) {}

    PortBuffers buffers{1 << 30};
    Channel inbound;
    Propagation lanes;  // into this side
    LinkEnd end;
    std::array<std::uint16_t, kVcs> sent{};
    std::array<std::uint16_t, kVcs> received{};
    std::deque<Freed> held;
    Time last_release = 0;
  };

  /// The page changes now and then, so that address extensions come and go.
  static std::uint64_t page_of(std::uint16_t tag) { return tag / 7 * kPageBytes; }

  void pass_batch_to(Side& side) {
    FrameBatch::Contents& sent = batch_.contents();
    if (sent.frames.empty()) return;
    const Time arrival = side.lanes.carry(batch_, sent.frames.front().time);
    for (std::size_t n = 0; n < sent.frames.size(); ++n) {
      const Frame& frame =
          side.inbound.push(sent.frames[n], arrival + sent.frames[n].time - sent.frames.front().time);
      for (const FrameDamage damage : sent.damage) {
        if (damage.frame == n) side.inbound.flip_bit(frame, damage.bit);
      }
    }
    sent.clear();
  }

  void consume(Side& side) {
    for (TimedQueue<Arrival>& arrivals = side.buffers.arrivals;
         !arrivals.empty() && arrivals.front().time < now_; arrivals.pop()) {
      const Packet& packet = arrivals.front().packet;
      ASSERT_EQ(packet.tag, side.received[packet.vc]++);
      ASSERT_EQ(packet.address, page_of(packet.tag));
      side.last_release = std::max(side.last_release, now_) + random_.below(20 * kNanosecond);
      side.buffers.release(packet, side.last_release);

      while (!side.held.empty() && side.held.front().time <= arrivals.front().time) side.held.pop_front();
      side.held.push_back({side.last_release, packet.vc, packet.data_flits});
      const bool shared = coding_.link.credits.sharing == BufferSharing::Shared;
      int flits = 0;
      for (const Freed& held : side.held) flits += shared || held.vc == packet.vc ? held.flits : 0;
      ASSERT_LE(flits, coding_.link.credits.data_flits * (shared ? kVcs : 1))
          << "the receive buffer overflowed";
    }
  }

  LineCoding coding_;
  Random random_;
  FrameBatch batch_;
  std::array<std::unique_ptr<Side>, 2> sides_;
  Time now_ = 0;
};

LanePeriod lanes_from(Time from, double ber) {
  LanePeriod period{.from = from};
  period.lanes.fill({.ber = ber});
  return period;
}

ChannelFaults clean() { return {.periods = {lanes_from(kBoot, 0)}}; }
ChannelFaults noisy(double ber) { return {.periods = {lanes_from(kBoot, 0), lanes_from(0, ber)}}; }
ChannelFaults flipping(DirectedError error) {
  return {.periods = clean().periods, .directed = {std::move(error)}};
}

TEST(LinkEnd, OneWrongBitCostsOneCrcErrorAndOneReplay) {
  for (const auto carries : {Channel::Carries::Descriptors, Channel::Carries::Bits}) {
    // Bit 641 is in a data flit, and on the second of four lanes.
    LinkBench bench({}, {clean(), flipping({3, {641}})}, carries);
    for (int n = 0; n < 5; ++n) bench.offer(0, 0, 256);
    bench.run();
    EXPECT_TRUE(bench.delivered_everything());
    EXPECT_EQ(bench.counts(1).crc_flit_errors, 1);
    EXPECT_EQ(bench.counts(1).lane_crc_errors, (LaneCounts{0, 1}));
    EXPECT_EQ(bench.counts(1).replays_rx, 1);
    EXPECT_EQ(bench.counts(0).replays_tx, 1);
    EXPECT_EQ(bench.counts(0).replayed_flits_tx, 3 * 17);
    EXPECT_EQ(bench.counts(0).raw_tx_bytes, 5 * 17 * kFlitBytes);
    EXPECT_EQ(bench.counts(0).crc_flit_errors + bench.counts(1).replays_tx, 0);
  }
}

TEST(LinkEnd, ADamagedHeaderTakesThePacketBeforeWithIt) {
  LinkBench bench({}, {clean(), flipping({3, {40}})});
  for (int n = 0; n < 5; ++n) bench.offer(0, 0, 256);
  bench.run();
  EXPECT_EQ(bench.counts(0).replayed_flits_tx, 4 * 17);
}

TEST(LinkEnd, SixteenWrongSymbolsCostOneCodewordRetry) {
  for (const int symbols : {15, 16}) {
    DirectedError error{.packet = 1};
    for (int symbol = 0; symbol < symbols; ++symbol) error.bits.push_back(kFlitBits + symbol * kRsSymbolBits);
    LinkBench bench({"link.generation=5"}, {clean(), flipping(error)}, Channel::Carries::Bits);
    bench.offer(0, 0, 256);
    bench.run();
    EXPECT_TRUE(bench.delivered_everything());
    EXPECT_EQ(bench.counts(1).fec_histogram[15], symbols == 15 ? 1 : 0);
    EXPECT_EQ(bench.counts(1).fec_uncorrectable, symbols - 15);
    EXPECT_EQ(bench.counts(0).plr_retries, symbols - 15);
    EXPECT_EQ(bench.counts(1).symbol_errors, 0);
  }
}

TEST(LinkEnd, SurvivesLostAcksAndCreditReturns) {
  // With credits for one packet, any return that is lost for good would stop the link.
  LinkBench bench({"link.credits.data_flits=16"}, {noisy(1e-3), clean()});
  for (int n = 0; n < 500; ++n) bench.offer(0, 0, 256);
  bench.run();
  EXPECT_TRUE(bench.delivered_everything());
  EXPECT_GT(bench.counts(0).replays_tx, 5);
  EXPECT_EQ(bench.counts(1).packets_rx, 500);
}

TEST(LinkEnd, GivesUpAfterThreeRecoveriesWithoutProgress) {
  LinkBench bench({}, {clean(), noisy(1e-2)});
  bench.offer(0, 0, 256);
  bench.run();
  EXPECT_EQ(bench.end(0).state(), LinkState::Fault);
  EXPECT_EQ(bench.end(1).state(), LinkState::Fault);
  EXPECT_EQ(bench.counts(0).recoveries_succeeded, 3);
  EXPECT_EQ(bench.counts(0).recoveries_failed, 1);
  EXPECT_EQ(bench.counts(0).replays_tx, 4 * 5);
}

/// Noise throughout, and a lane that dies for a while, which forces a retrain in the middle of the traffic.
ChannelFaults rough_patch(Random& random, double ber, Time until) {
  LanePeriod outage = lanes_from(random.below(5 * kMicrosecond) + 1, ber);
  outage.lanes[0].signal = random.chance(0.5) ? LaneSignal::Dead : LaneSignal::StuckAt1;
  const Time repaired = outage.from + (random.chance(0.5) ? 2 : 150) * kMicrosecond;
  return {.periods = {lanes_from(kBoot, 0), lanes_from(0, ber), outage, lanes_from(repaired, ber),
                      lanes_from(until, 0)}};
}

TEST(LinkEnd, DeliversExactlyOnceInOrderAndConservesCredits) {
  constexpr Time kRoughTime = 100 * kMillisecond;
  Count recoveries = 0;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, "case");
    const int generation = 1 + static_cast<int>(seed % 5);
    const double ber = std::array{4e-5, 4e-5, 4e-5, 7e-4, 1.6e-3}[generation - 1] * random.uniform();
    LinkBench bench({fmt::format("link.generation={}", generation),
                     fmt::format("link.replay.depth_flits={}", 19 + random.below(600)),
                     fmt::format("link.credits.data_flits={}", 16 + random.below(300)),
                     fmt::format("link.credits.headers={}", 1 + random.below(60)),
                     fmt::format("link.credits.sharing={}", random.chance(0.5) ? "shared" : "per_vc")},
                    {rough_patch(random, ber, kRoughTime), rough_patch(random, ber, kRoughTime)},
                    seed % 3 == 0 ? Channel::Carries::Bits : Channel::Carries::Descriptors, seed);
    for (int n = 0; n < 600; ++n) {
      const int bytes =
          static_cast<int>(random.chance(0.3) ? 1 + random.below(128) : kFlitBytes * random.below(17));
      bench.offer(n % 2, static_cast<Vc>(random.below(kVcs)), bytes, n * 10 * kNanosecond);
    }
    // A few clean headers at the end repeat any credit total that was lost last.
    for (int n = 0; n < 32; ++n) bench.offer(n % 2, 0, 16, kRoughTime + (n + 1) * kMicrosecond);
    bench.run();
    ASSERT_TRUE(bench.delivered_everything());
    ASSERT_EQ(bench.credits_out(), 0);
    recoveries += bench.counts(0).recoveries_succeeded;
  }
  EXPECT_GE(recoveries, 60);
}

}  // namespace
}  // namespace nvlsim
