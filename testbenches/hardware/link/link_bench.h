#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <deque>

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/link/link_end.h"
#include "nvlsim/hardware/phy/propagation.h"

namespace nvlsim {

/// Two ends and their channels, stepped without the kernel. Each side's core sends numbered packets, and
/// holds what it receives for a random time.
class LinkBench {
 public:
  LinkBench(const std::vector<std::string>& settings, const std::array<ChannelFaults, 2>& faults_into,
            Channel::Carries carries = Channel::Carries::Descriptors, std::uint64_t seed = 1)
      : coding_(load_resolved_system("pair", settings).link(PortId{})), random_(seed, "bench") {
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
    for (CreditPool pool = 0; pool < kMaxCreditPools; ++pool) {
      for (const auto& side : sides_) credits += side->end.transmitter().credits().in_use(pool);
    }
    return credits;
  }
  PortCounts counts(int side) { return sides_[side]->end.counts(now_); }
  const LinkParameters& link() const { return coding_.link; }
  Time now() const { return now_; }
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
    std::array<std::uint16_t, kMaxVcs> sent{};
    std::array<std::uint16_t, kMaxVcs> received{};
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
      ASSERT_LE(flits, coding_.link.credits.data_flits * (shared ? coding_.link.virtual_channels : 1))
          << "the receive buffer overflowed";
    }
  }

  LineCoding coding_;
  Random random_;
  FrameBatch batch_;
  std::array<std::unique_ptr<Side>, 2> sides_;
  Time now_ = 0;
};

inline LanePeriod lanes_from(Time from, double ber) {
  LanePeriod period{.from = from};
  period.lanes.fill({.ber = ber});
  return period;
}

inline ChannelFaults clean() { return {.periods = {lanes_from(kBoot, 0)}}; }
inline ChannelFaults noisy(double ber) { return {.periods = {lanes_from(kBoot, 0), lanes_from(0, ber)}}; }

}  // namespace nvlsim
