// Interleaved Reed-Solomon over GF(2^10), with libfec doing the algebra.
#include <utility>
#include <vector>

#include "nvlsim/base/coding/fec.h"

extern "C" {
#include <fec.h>
}

namespace nvlsim {
namespace {

constexpr int kFieldPolynomial = 0x409;  // x^10 + x^3 + 1, as in Ethernet's KP4
constexpr int kFieldSymbols = (1 << kRsSymbolBits) - 1;

using Codeword = std::array<unsigned, 544>;

class ReedSolomon final : public Fec {
 public:
  explicit ReedSolomon(const FecBlock& block)
      : block_(block),
        symbols_(block.codeword_bits / kRsSymbolBits),
        message_symbols_(symbols_ - 2 * block.correctable_symbols),
        flits_per_codeword_(block.flits / block.codewords),
        codec_(init_rs_int(kRsSymbolBits, kFieldPolynomial, /*first root*/ 0, /*root step*/ 1,
                           symbols_ - message_symbols_, /*shortened by*/ kFieldSymbols - symbols_),
               free_rs_int) {}

  void encode(std::span<const Flit> flits, int width, LaneBits& lanes) const override {
    const int codewords = static_cast<int>(flits.size()) / flits_per_codeword_;
    lanes.reset(width, codewords * block_.codeword_bits / width);
    for (int n = 0; n < codewords; ++n) {
      Codeword codeword = pack_message(flits.subspan(n * flits_per_codeword_, flits_per_codeword_));
      encode_rs_int(codec_.get(), codeword.data(), codeword.data() + message_symbols_);
      for (int symbol = 0; symbol < symbols_; ++symbol) {
        const auto [lane, bit] = place(n, symbol, width);
        lanes.lane[lane].flip(bit, kRsSymbolBits, codeword[symbol]);
      }
    }
  }

  RejectedBlocks decode(const LaneBits& lanes, std::span<Flit> flits, PortCounts& counts) const override {
    RejectedBlocks rejected = 0;
    for (int n = 0; n < std::ssize(flits) / flits_per_codeword_; ++n) {
      Codeword codeword{};
      for (int symbol = 0; symbol < symbols_; ++symbol) {
        const auto [lane, bit] = place(n, symbol, lanes.width);
        codeword[symbol] = static_cast<unsigned>(lanes.lane[lane].get(bit, kRsSymbolBits));
      }
      if (!correct(codeword, counts)) {
        ++counts.fec_uncorrectable;
        rejected |= 1U << n / block_.codewords;
      }
      unpack_message(codeword, flits.subspan(n * flits_per_codeword_, flits_per_codeword_));
    }
    return rejected;
  }

  LanePosition locate(int bit, int width) const override {
    const int message_bits = flits_per_codeword_ * kFlitBits;
    const int within = bit % message_bits;
    const LanePosition symbol = place(bit / message_bits, within / kRsSymbolBits, width);
    return {symbol.lane, symbol.bit + within % kRsSymbolBits};
  }

  bool absorb(const LaneBits& errors, PortCounts& counts) const override {
    thread_local std::vector<unsigned> wrong_symbols;
    wrong_symbols.assign(errors.bits * errors.width / block_.codeword_bits, 0);
    int wrong_bits = 0;
    for (int lane = 0; lane < errors.width; ++lane) wrong_bits += count_symbols(errors, lane, wrong_symbols);
    if (std::cmp_greater(std::ranges::max(wrong_symbols), block_.correctable_symbols)) return false;
    for (const unsigned wrong : wrong_symbols) counts.fec_histogram[wrong] += wrong > 0 ? 1 : 0;
    counts.pre_fec_errors += wrong_bits;
    return true;
  }

 private:
  /// A codeword's symbols go round the lanes, and on each lane the codewords of a block take turns.
  LanePosition place(int number, int symbol, int width) const {
    const int row = number / block_.codewords * (symbols_ / width) + symbol / width;
    return {symbol % width, (row * block_.codewords + number % block_.codewords) * kRsSymbolBits};
  }

  /// Adds one lane's wrong symbols to their codewords, and returns its wrong bits.
  int count_symbols(const LaneBits& errors, int lane, std::vector<unsigned>& wrong_symbols) const {
    const int turns_per_block = block_.codewords * symbols_ / errors.width;
    int wrong_bits = 0;
    int last_turn = -1;
    int word_start = 0;
    for (std::uint64_t word : errors.lane[lane].words(errors.bits)) {
      for (; word != 0; word ^= std::bit_floor(word), ++wrong_bits) {
        const int turn = (word_start + std::countl_zero(word)) / kRsSymbolBits;
        if (turn != last_turn)
          ++wrong_symbols[turn / turns_per_block * block_.codewords + turn % block_.codewords];
        last_turn = turn;
      }
      word_start += 64;
    }
    return wrong_bits;
  }

  bool correct(Codeword& codeword, PortCounts& counts) const {
    const Codeword received = codeword;
    const int claimed = decode_rs_int(codec_.get(), codeword.data(), nullptr, 0);
    if (claimed == 0) return true;
    int wrong_symbols = 0;
    int wrong_bits = 0;
    for (int symbol = 0; symbol < symbols_; ++symbol) {
      const unsigned difference = received[symbol] ^ codeword[symbol];
      wrong_symbols += difference != 0 ? 1 : 0;
      wrong_bits += std::popcount(difference);
    }
    // libfec also reports success when it has located errors in the part that shortening removed.
    if (claimed != wrong_symbols || claimed > block_.correctable_symbols) {
      codeword = received;
      return false;
    }
    ++counts.fec_histogram[wrong_symbols];
    counts.pre_fec_errors += wrong_bits;
    return true;
  }

  Codeword pack_message(std::span<const Flit> flits) const {
    thread_local BitString message;
    Codeword codeword{};
    message.clear(block_.codeword_bits);
    for (int n = 0; n < flits_per_codeword_; ++n) {
      message.flip(n * kFlitBits, 64, static_cast<std::uint64_t>(flits[n] >> 64));
      message.flip(n * kFlitBits + 64, 64, static_cast<std::uint64_t>(flits[n]));
    }
    for (int symbol = 0; symbol < message_symbols_; ++symbol) {
      codeword[symbol] = static_cast<unsigned>(message.get(symbol * kRsSymbolBits, kRsSymbolBits));
    }
    return codeword;
  }

  void unpack_message(const Codeword& codeword, std::span<Flit> flits) const {
    thread_local BitString message;
    message.clear(block_.codeword_bits);
    for (int symbol = 0; symbol < message_symbols_; ++symbol) {
      message.flip(symbol * kRsSymbolBits, kRsSymbolBits, codeword[symbol]);
    }
    for (int n = 0; n < flits_per_codeword_; ++n) {
      flits[n] = Flit{message.get(n * kFlitBits, 64)} << 64 | message.get(n * kFlitBits + 64, 64);
    }
  }

  FecBlock block_;
  int symbols_;
  int message_symbols_;
  int flits_per_codeword_;
  std::unique_ptr<void, void (*)(void*)> codec_;
};

}  // namespace

std::unique_ptr<Fec> make_reed_solomon(const FecBlock& block) { return std::make_unique<ReedSolomon>(block); }

}  // namespace nvlsim
