#include <gtest/gtest.h>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/lockstep.h"
#include "hardware/rtl/stimulus.h"
#include "nvlsim/base/coding/striping.h"
#include "nvlsim/hardware/phy/wires.h"

namespace nvlsim::test {
namespace {

/// One cycle of each lane in `used`, side by side as the RTL has them.
Uint128 words_of(const LaneBits& bits, int lanes, LaneMask used, int cycle) {
  const int word_bits = kFlitBits / lanes;
  Uint128 words = 0;
  for_each_lane(used, [&](int position, int lane) {
    words |= Uint128{bits.lane[position].get(cycle * word_bits, word_bits)} << lane * word_bits;
  });
  return words;
}

void fill_lanes(LaneBits& lanes, int width, int bits, Random& random) {
  lanes.reset(width, bits);
  for (int position = 0; position < width; ++position) {
    for (std::uint64_t& word : lanes.lane[position].words(bits)) word = random();
  }
}

/// Which lanes are in use, and which of its cycles a flit has reached.
struct StripedStream {
  explicit StripedStream(Lockstep& owner)
      : bench(owner), lanes(bench.pin("used_i").bits()), used((1 << lanes) - 1) {}

  int width() const { return std::popcount(used); }
  int cycles_per_flit() const { return lanes / width(); }

  void end_step() {
    const bool restarts = bench.chance(0.02);
    const LaneMask offered =
        random_lanes(bench.random, lanes, lanes >> bench.between(0, std::countr_zero(unsigned(lanes))));
    bench.drive("restart_i", restarts);
    bench.drive("used_i", offered);
    cycle = restarts ? 0 : (cycle + 1) % cycles_per_flit();
    if (restarts) used = offered;
    bench.reach("a single lane", width() == 1);
  }

  Lockstep& bench;
  int lanes;
  LaneMask used;
  int cycle = 0;
  LaneBits bits;
};

struct StriperTwin : StripedStream {
  using StripedStream::StripedStream;

  void step() {
    const Flit flit = random_flit(bench.random);
    bench.drive("flit_i", flit);
    if (cycle == 0) stripe({&flit, 1}, width(), bits);
    bench.expect("slot_o", cycle == 0);
    bench.expect("lanes_o", words_of(bits, lanes, used, cycle));
    end_step();
  }
};

TEST(RtlLockstep, striper) { Lockstep(verilated::striper()).run<StriperTwin>(); }

struct UnstriperTwin : StripedStream {
  using StripedStream::StripedStream;

  void step() {
    if (cycle == 0) fill_lanes(bits, width(), kFlitBits / width(), bench.random);
    const auto unused = static_cast<LaneMask>(~used & ((1 << lanes) - 1));
    bench.drive("lanes_i", words_of(bits, lanes, used, cycle) | words_of(bits, lanes, unused, 0));
    const bool is_whole = cycle == cycles_per_flit() - 1;
    bench.expect("whole_o", is_whole);
    if (is_whole) {
      Flit flit = 0;
      unstripe(bits, {&flit, 1});
      bench.expect("flit_o", flit);
    }
    end_step();
  }
};

TEST(RtlLockstep, unstriper) { Lockstep(verilated::unstriper()).run<UnstriperTwin>(); }

/// Markers and then data, each time over another board: reversed, inverted, skewed, noisy or cut.
class DeskewTwin {
 public:
  explicit DeskewTwin(Lockstep& bench) : bench_(bench) {}

  void step() {
    if (cycle_ == 0) train_on_a_new_board();
    bench_.drive("train_i", cycle_ == 0);
    bench_.drive("pins_i", words_of(pins_, kLanes, kAllLanes, cycle_));
    if (cycle_ > kLatencyCycles) {
      bench_.expect("found_o", found_);
      bench_.expect("lanes_o", words_of(aligned_, kLanes, kAllLanes, cycle_ - kLatencyCycles));
    }
    cycle_ = (cycle_ + 1) % (kStretchBits * kLanes / kFlitBits);
  }

 private:
  static constexpr int kLanes = 4;
  static constexpr LaneMask kAllLanes = 0xF;
  static constexpr int kMaxSkewUi = 64;
  static constexpr int kLatencyCycles = 4;
  static constexpr int kStretchBits = 512;

  void train_on_a_new_board() {
    LaneWiring wiring{.reversed = bench_.chance(0.5)};
    for (int lane = 0; lane < kLanes; ++lane) {
      wiring.inverted[lane] = bench_.chance(0.5);
      wiring.skew_ui[lane] = bench_.between(0, kMaxSkewUi + 4);
    }
    const LaneMask live = random_lanes(bench_.random, kLanes, bench_.chance(0.8) ? kLanes : kLanes - 1);
    Aligner::write_markers(live, markers_);
    fill_lanes(sent_, markers_.width, kStretchBits, bench_.random);
    for (int position = 0; position < sent_.width; ++position)
      sent_.lane[position].words(kStretchBits)[0] = markers_.lane[position].get(0, markers_.bits);
    cross_wires(wiring, kLanes, live, sent_, pins_);
    if (bench_.chance(0.2)) pins_.lane[bench_.between(0, kLanes - 1)].flip(bench_.between(0, 2 * kMaxSkewUi));

    found_ = aligner_.train(pins_, kMaxSkewUi) & kAllLanes;
    aligner_.align(pins_, kAllLanes, kStretchBits, aligned_);
    bench_.reach("all lanes found", found_ == kAllLanes);
    bench_.reach("a live lane not found", found_ != live);
  }

  Lockstep& bench_;
  Aligner aligner_;
  LaneBits markers_, sent_, pins_, aligned_;
  LaneMask found_ = 0;
  int cycle_ = 0;
};

TEST(RtlLockstep, deskew) { Lockstep(verilated::deskew()).run<DeskewTwin>(); }

}  // namespace
}  // namespace nvlsim::test
