#include "nvlsim/base/coding/fec.h"

#include <gtest/gtest.h>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/lockstep.h"
#include "hardware/rtl/stimulus.h"

namespace nvlsim::test {
namespace {

constexpr int kCodewordSymbols = 544;
constexpr int kSymbolsInCycle = 4;
constexpr int kParitySymbols = 30;

/// One stretch of a code on a single lane.
class CodedStretch {
 public:
  CodedStretch(FecCode code, int flits) : flits_(flits) {
    LinkParameters link = default_link();
    link.fec.code = code;
    fec_ = make_fec(link);
  }

  void draw(Random& random) {
    for (Flit& flit : flits_) flit = random_flit(random);
    fec_->encode(flits_, 1, *lanes_);
  }
  BitString& bits() { return lanes_->lane[0]; }
  /// Leaves the bits as the decoder's flits would be sent on.
  PortCounts decode() {
    PortCounts counts{};
    fec_->decode(*lanes_, flits_, counts);
    fec_->encode(flits_, 1, *lanes_);
    return counts;
  }

 private:
  std::unique_ptr<Fec> fec_;
  std::vector<Flit> flits_;
  std::unique_ptr<LaneBits> lanes_ = std::make_unique<LaneBits>();
};

/// Codewords with gaps in them, and a restart now and then.
struct SymbolBeat {
  explicit SymbolBeat(Lockstep& bench) : is_valid(bench.chance(0.85)), restarts(bench.chance(0.001)) {
    bench.drive("valid_i", is_valid);
    bench.drive("restart_i", restarts);
    bench.drive("symbols_i", bench.random());
  }

  bool is_valid, restarts;
};

struct RsEncoderTwin {
  explicit RsEncoderTwin(Lockstep& owner) : bench(owner) {}

  void step() {
    const SymbolBeat beat(bench);
    if (beat.is_valid) {
      if (position == 0) codeword.draw(bench.random);
      const std::uint64_t symbols =
          codeword.bits().get(position * kRsSymbolBits, kSymbolsInCycle * kRsSymbolBits);
      position += kSymbolsInCycle;
      const int parity = std::clamp(position - (kCodewordSymbols - kParitySymbols), 0, kSymbolsInCycle);
      bench.drive("symbols_i", symbols ^ (bench.random() & ((1ULL << parity * kRsSymbolBits) - 1)));
      bench.expect("symbols_o", symbols);
      bench.reach("a whole codeword", position == kCodewordSymbols);
    }
    bench.reach("a restart within a codeword", beat.restarts && position % kCodewordSymbols != 0);
    if (beat.restarts || position == kCodewordSymbols) position = 0;
  }

  Lockstep& bench;
  CodedStretch codeword{FecCode::Rs544, 40};
  int position = 0;
};

TEST(RtlLockstep, rs_encoder) { Lockstep(verilated::rs_encoder()).run<RsEncoderTwin>(); }

/// The model says whether a word is damaged. The syndromes follow from the errors alone, by their definition.
class RsSyndromeTwin {
 public:
  explicit RsSyndromeTwin(Lockstep& bench) : bench_(bench) {}

  void step() {
    const int root = bench_.between(0, kParitySymbols - 1);
    bench_.drive("root_i", root);
    bench_.expect("whole_o", is_whole_);
    bench_.expect("damaged_o", is_whole_ && is_damaged_);
    if (is_whole_) bench_.expect("syndrome_o", syndromes_[root]);

    const SymbolBeat beat(bench_);
    if (beat.is_valid) {
      if (position_ == 0) draw_word();
      bench_.drive("symbols_i", received_.get(position_ * kRsSymbolBits, kSymbolsInCycle * kRsSymbolBits));
      position_ = (position_ + kSymbolsInCycle) % kCodewordSymbols;
      is_whole_ = position_ == 0;
    }
    if (!beat.restarts) return;
    position_ = 0;
    is_whole_ = false;
  }

 private:
  static unsigned times_alpha_to(unsigned symbol, int power) {
    for (power %= 1023; power > 0; --power) symbol = symbol << 1 ^ (symbol >> 9) * 0x409;
    return symbol;
  }

  void draw_word() {
    codeword_.draw(bench_.random);
    syndromes_ = {};
    for (int errors = bench_.chance(0.3) ? 0 : bench_.between(1, 24); errors > 0; --errors) {
      const int position = bench_.between(0, kCodewordSymbols - 1);
      const unsigned error = bench_.between(1, 1023);
      codeword_.bits().flip(position * kRsSymbolBits, kRsSymbolBits, error);
      for (int root = 0; root < kParitySymbols; ++root)
        syndromes_[root] ^= times_alpha_to(error, root * (kCodewordSymbols - 1 - position));
    }
    received_ = codeword_.bits();
    const PortCounts counts = codeword_.decode();
    is_damaged_ = counts.pre_fec_errors + counts.fec_uncorrectable > 0;
    bench_.reach("an intact codeword", !is_damaged_);
    bench_.reach("a correctable codeword", counts.pre_fec_errors > 0);
    bench_.reach("an uncorrectable codeword", counts.fec_uncorrectable > 0);
  }

  Lockstep& bench_;
  CodedStretch codeword_{FecCode::Rs544, 40};
  BitString received_;
  std::array<unsigned, kParitySymbols> syndromes_{};
  int position_ = 0;
  bool is_whole_ = false;
  bool is_damaged_ = false;
};

TEST(RtlLockstep, rs_syndrome) { Lockstep(verilated::rs_syndrome()).run<RsSyndromeTwin>(); }

Uint128 first_word(const BitString& bits) { return Uint128{bits.get(0, 64)} << 8 | bits.get(64, 8); }

struct EccEncoderTwin {
  explicit EccEncoderTwin(Lockstep& owner) : bench(owner) {}

  void step() {
    bench.expect("valid_o", is_valid);
    if (is_valid) bench.expect("word_o", first_word(words.bits()));
    is_valid = bench.chance(0.8);
    words.draw(bench.random);
    bench.drive("valid_i", is_valid);
    bench.drive("data_i", words.bits().get(0, 64));
  }

  Lockstep& bench;
  CodedStretch words{FecCode::Ecc89, 1};
  bool is_valid = false;
};

TEST(RtlLockstep, ecc_encoder) { Lockstep(verilated::ecc_encoder()).run<EccEncoderTwin>(); }

struct EccDecoderTwin {
  explicit EccDecoderTwin(Lockstep& owner) : bench(owner) {}

  void step() {
    bench.expect("valid_o", is_valid);
    bench.expect("corrected_o", counts.pre_fec_errors);
    bench.expect("uncorrectable_o", counts.fec_uncorrectable);
    if (is_valid) bench.expect("data_o", words.bits().get(0, 64));

    is_valid = bench.chance(0.8);
    words.draw(bench.random);
    for (int errors = bench.between(0, 3); errors > 0; --errors) words.bits().flip(bench.between(0, 71));
    bench.drive("valid_i", is_valid);
    bench.drive("word_i", first_word(words.bits()));
    counts = is_valid ? words.decode() : PortCounts{};
    bench.reach("a corrected word", counts.pre_fec_errors > 0);
    bench.reach("an uncorrectable word", counts.fec_uncorrectable > 0);
  }

  Lockstep& bench;
  CodedStretch words{FecCode::Ecc89, 1};
  PortCounts counts{};
  bool is_valid = false;
};

TEST(RtlLockstep, ecc_decoder) { Lockstep(verilated::ecc_decoder()).run<EccDecoderTwin>(); }

}  // namespace
}  // namespace nvlsim::test
