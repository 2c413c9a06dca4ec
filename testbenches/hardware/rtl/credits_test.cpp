#include <gtest/gtest.h>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/far_buffers.h"
#include "nvlsim/hardware/link/feedback.h"

namespace nvlsim::test {
namespace {

class CreditGateTwin {
 public:
  explicit CreditGateTwin(Lockstep& bench)
      : bench_(bench), size_(random_credits(bench)), gate_(size_, kCreditMask) {
    bench.drive("headers_i", size_.headers);
    bench.drive("data_flits_i", size_.data_flits);
    bench.drive("shared_i", size_.sharing == BufferSharing::Shared);
  }

  void step() {
    bench_.expect("in_use_o", credits_in_use(gate_));
    bench_.expect("in_doubt_o", gate_.in_doubt());
    offer_packets();
    report();
    const bool doubts = bench_.chance(0.01);
    bench_.drive("doubt_i", doubts);
    if (doubts) gate_.doubt_all();
  }

 private:
  void offer_packets() {
    std::array<Packet, kVcs> packets;
    unsigned admitted = 0;
    for (Vc vc = 0; vc < kVcs; ++vc) {
      packets[vc] = {.data_flits = static_cast<std::uint16_t>(bench_.between(0, kMaxDataFlits)), .vc = vc};
      bench_.pin("wanted_flits_i").set_bits(5 * vc, 5, packets[vc].data_flits);
      admitted |= unsigned{gate_.admits(packets[vc])} << vc;
    }
    bench_.expect("admits_o", admitted);
    bench_.reach("no credits at all", admitted == 0);
    const int vc = bench_.between(0, kVcs - 1);
    bench_.drive("take_i", admitted & 1U << vc);
    if ((admitted >> vc & 1) != 0) gate_.take(packets[vc]);
  }

  void report() {
    LinkHeader header;
    const int places = bench_.between(0, 2);
    for (int place = 0; place < places; ++place) far_.report(bench_, gate_, header, place);
    bool relieved = false;
    for (int place = 0; place < places; ++place)
      relieved |= gate_.update(header.pools[place], header.freed[place]) > 0;
    bench_.drive("report_i", (1 << places) - 1);
    bench_.drive("pools_i", header.pools[1] << 3 | header.pools[0]);
    bench_.drive("freed_i", header.freed[1] << kCreditBits | header.freed[0]);
    bench_.expect("relieved_o", relieved);
  }

  Lockstep& bench_;
  CreditParameters size_;
  CreditGate gate_;
  FarBuffers far_;
};

TEST(RtlLockstep, credit_gate) { Lockstep(verilated::credit_gate()).run<CreditGateTwin>(); }

class CreditReporterTwin {
 public:
  explicit CreditReporterTwin(Lockstep& bench)
      : bench_(bench), max_wait_(bench.between(0, 20'000)), feedback_(max_wait_, releases_) {
    bench.drive("patience_i", max_wait_);
  }

  void step() {
    bench_.drive("now_i", now_ += bench_.between(0, 1000));
    bench_.expect("due_o", feedback_.due() >= kNever ? ~std::uint64_t{0} : feedback_.due());
    const int places = bench_.chance(0.5) ? 0 : bench_.between(1, 2);
    bench_.drive("report_i", (1 << places) - 1);
    if (places > 0) report(places);

    const bool frees = bench_.chance(0.3);
    const bool accepts = bench_.chance(0.1);
    const bool repeats = bench_.chance(0.01);
    const Freed freed{now_, static_cast<Vc>(bench_.between(0, kVcs - 1)),
                      static_cast<std::uint8_t>(bench_.between(0, kMaxDataFlits))};
    bench_.drive("free_i", frees);
    bench_.drive("free_vc_i", freed.vc);
    bench_.drive("free_flits_i", freed.flits);
    bench_.drive("accepted_i", accepts);
    bench_.drive("repeat_i", repeats);
    if (frees) releases_.push(freed);
    if (accepts) feedback_.acknowledge(now_);
    if (repeats) feedback_.repeat_all(now_);
  }

 private:
  /// A packet's header has only the first place, which the transmitter's bench checks.
  void report(int places) {
    LinkHeader header{.kind = places == 1 ? FrameKind::Packet : FrameKind::Idle};
    feedback_.write(header, header.kind, now_);
    if (places == 1) return;
    bench_.expect("pools_o", header.pools[1] << 3 | header.pools[0]);
    bench_.expect("freed_o",
                  (header.freed[1] & kCreditMask) << kCreditBits | (header.freed[0] & kCreditMask));
  }

  Lockstep& bench_;
  Time now_ = 0;
  Time max_wait_;
  TimedQueue<Freed> releases_;
  Feedback feedback_;
};

TEST(RtlLockstep, credit_reporter) { Lockstep(verilated::credit_reporter()).run<CreditReporterTwin>(); }

}  // namespace
}  // namespace nvlsim::test
