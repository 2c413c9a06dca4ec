#include "nvlsim/base/coding/fec.h"

#include "nvlsim/base/coding/striping.h"

namespace nvlsim {
namespace {

class Uncoded final : public Fec {
 public:
  void encode(std::span<const Flit> flits, int width, LaneBits& lanes) const override {
    stripe(flits, width, lanes);
  }

  RejectedBlocks decode(const LaneBits& lanes, std::span<Flit> flits, PortCounts& /*counts*/) const override {
    unstripe(lanes, flits);
    return 0;
  }

  LanePosition locate(int bit, int width) const override { return striped_position(bit, width); }
};

/// Generation 4's code is public only by its name, ECC89. This stand-in has that rate: each lane's bits go in
/// words of 64 with 8 check bits, which correct one error and detect two (Hsiao's odd-weight columns).
class Ecc89 final : public Fec {
 public:
  explicit Ecc89(const FecBlock& block) : block_(block) {
    int bit = 0;
    for (const int weight : {3, 5}) {
      for (unsigned column = 0; column < 256 && bit < kDataBits; ++column) {
        if (std::popcount(column) == weight) assign_column(bit++, static_cast<std::uint8_t>(column));
      }
    }
  }

  void encode(std::span<const Flit> flits, int width, LaneBits& lanes) const override {
    thread_local LaneBits plain;
    stripe(flits, width, plain);
    const int words = plain.bits / kDataBits;
    lanes.reset(width, words * kWordBits);
    for (int lane = 0; lane < width; ++lane) {
      for (int word = 0; word < words; ++word) {
        const std::uint64_t data = plain.lane[lane].get(word * kDataBits, kDataBits);
        lanes.lane[lane].flip(word * kWordBits, kDataBits, data);
        lanes.lane[lane].flip(word * kWordBits + kDataBits, kCheckBits, check_bits(data));
      }
    }
  }

  RejectedBlocks decode(const LaneBits& lanes, std::span<Flit> flits, PortCounts& counts) const override {
    const int words = lanes.bits / kWordBits;
    thread_local LaneBits plain;
    plain.reset(lanes.width, words * kDataBits);
    RejectedBlocks rejected = 0;
    for (int lane = 0; lane < lanes.width; ++lane) {
      for (int word = 0; word < words; ++word) {
        const std::uint64_t data = lanes.lane[lane].get(word * kWordBits, kDataBits);
        const std::uint64_t syndrome =
            check_bits(data) ^ lanes.lane[lane].get(word * kWordBits + kDataBits, kCheckBits);
        if (corrections_[syndrome] != 0 || std::has_single_bit(syndrome)) {
          ++counts.pre_fec_errors;
        } else if (syndrome != 0) {
          ++counts.fec_uncorrectable;
          rejected |= 1U << word * lanes.width / block_.codewords;
        }
        plain.lane[lane].flip(word * kDataBits, kDataBits, data ^ corrections_[syndrome]);
      }
    }
    unstripe(plain, flits);
    return rejected;
  }

  LanePosition locate(int bit, int width) const override {
    const LanePosition plain = striped_position(bit, width);
    return {plain.lane, plain.bit + plain.bit / kDataBits * kCheckBits};
  }

 private:
  static constexpr int kDataBits = 64;
  static constexpr int kCheckBits = 8;
  static constexpr int kWordBits = kDataBits + kCheckBits;

  void assign_column(int bit, std::uint8_t column) {
    corrections_[column] = std::uint64_t{1} << bit;
    for (unsigned value = 0; value < 256; ++value) {
      if ((value >> bit % 8 & 1) != 0) checks_[bit / 8][value] ^= column;
    }
  }

  std::uint8_t check_bits(std::uint64_t data) const {
    std::uint8_t check = 0;
    for (int byte = 0; byte < 8; ++byte) check ^= checks_[byte][data >> 8 * byte & 0xFF];
    return check;
  }

  FecBlock block_;
  std::array<std::array<std::uint8_t, 256>, 8> checks_{};  // by byte of the data, then by its value
  std::array<std::uint64_t, 256> corrections_{};           // by syndrome
};

}  // namespace

std::unique_ptr<Fec> make_fec(const LinkParameters& link) {
  if (link.fec.code == FecCode::None) return std::make_unique<Uncoded>();
  if (link.fec.code == FecCode::Ecc89) return std::make_unique<Ecc89>(fec_block(link));
  return make_reed_solomon(fec_block(link));
}

}  // namespace nvlsim
