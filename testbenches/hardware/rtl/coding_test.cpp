#include <gtest/gtest.h>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/lockstep.h"
#include "hardware/rtl/stimulus.h"
#include "nvlsim/hardware/phy/scrambler.h"

namespace nvlsim::test {
namespace {

/// Flits with gaps between them, and a restart now and then.
struct FlitBeat {
  explicit FlitBeat(Lockstep& bench)
      : valid(bench.chance(0.8)),
        is_header(bench.chance(0.25)),
        restarts(bench.chance(0.01)),
        flit(random_flit(bench.random) & ~Flit{0} << (is_header ? kCrcFieldBits : 0)) {
    bench.drive("valid_i", valid);
    bench.drive("restart_i", restarts);
    bench.drive("flit_i", flit);
  }

  bool valid, is_header, restarts;
  Flit flit;
};

struct CrcGeneratorTwin {
  explicit CrcGeneratorTwin(Lockstep& owner) : bench(owner) {}

  void step() {
    const FlitBeat beat(bench);
    bench.drive("header_i", beat.is_header);
    if (beat.valid) bench.expect("flit_o", crc.seal(beat.flit, beat.is_header));
    if (beat.restarts) crc.restart();
  }

  Lockstep& bench;
  CrcStream crc{default_link().crc_polynomial};
};

TEST(RtlLockstep, crc_generator) { Lockstep(verilated::crc_generator()).run<CrcGeneratorTwin>(); }

struct CrcCheckerTwin {
  CrcCheckerTwin(Lockstep& owner, std::uint32_t polynomial)
      : bench(owner), sender(polynomial), receiver(polynomial) {}

  void step() {
    const FlitBeat beat(bench);
    bench.drive("header_i", beat.is_header);
    bool fails = false;
    if (beat.valid) {
      const Flit noise =
          bench.chance(0.5) ? Flit{1} << bench.between(0, kFlitBits - 1) : random_flit(bench.random);
      const Flit received = sender.seal(beat.flit, beat.is_header) ^ (bench.chance(0.1) ? noise : 0);
      bench.drive("flit_i", received);
      fails = receiver.fails(received, beat.is_header);
      bench.reach("a failed CRC", fails);
      bench.reach("a good CRC", beat.is_header && !fails);
    }
    bench.expect("failed_o", fails);
    if (!beat.restarts) return;
    sender.restart();
    receiver.restart();
  }

  Lockstep& bench;
  CrcStream sender, receiver;
};

TEST(RtlLockstep, crc_checker) {
  Lockstep(verilated::crc_checker()).run<CrcCheckerTwin>(default_link().crc_polynomial);
}

TEST(RtlLockstep, crc8_checker) { Lockstep(verilated::crc8_checker()).run<CrcCheckerTwin>(0x107); }

struct ScramblerTwin {
  explicit ScramblerTwin(Lockstep& owner) : bench(owner) {}

  void step() {
    const FlitBeat beat(bench);
    if (beat.valid) bench.expect("flit_o", scrambler.apply(beat.flit));
    if (beat.restarts) scrambler = {};
  }

  Lockstep& bench;
  Scrambler scrambler;
};

TEST(RtlLockstep, scrambler) { Lockstep(verilated::scrambler()).run<ScramblerTwin>(); }

}  // namespace
}  // namespace nvlsim::test
