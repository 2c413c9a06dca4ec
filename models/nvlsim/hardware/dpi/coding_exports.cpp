#include <bit>

#include "nvlsim/base/coding/crc.h"
#include "nvlsim/base/coding/fec.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/dpi/exports.h"
#include "nvlsim/hardware/dpi/vectors.h"
#include "nvlsim/hardware/phy/scrambler.h"

namespace nvlsim {
namespace {

LinkParameters link_with(const std::string& code) {
  return load_resolved_system("pair", {"link.fec.code=" + code}).parameters.values().link;
}

/// One lane's stretch of a code, between vectors.
class VectorCode {
 public:
  VectorCode(const std::string& code, int flits, int bits)
      : fec_(make_fec(link_with(code))), flits_(flits), bits_(bits) {}

  void encode(const std::uint32_t* plain, std::uint32_t* coded) const {
    std::vector<Flit> flits(flits_);
    for (int n = 0; n < flits_; ++n) flits[n] = flit_in(plain + (flits_ - 1 - n) * kFlitWords);
    const auto lanes = std::make_unique<LaneBits>();
    fec_->encode(flits, 1, *lanes);
    for (int low = 0; low < bits_; low += 32) {
      const int count = std::min(32, bits_ - low);
      coded[low / 32] = static_cast<std::uint32_t>(lanes->lane[0].get(bits_ - low - count, count));
    }
  }

  PortCounts decode(const std::uint32_t* coded, std::uint32_t* plain) const {
    const auto lanes = std::make_unique<LaneBits>();
    lanes->reset(1, bits_);
    for (int low = 0; low < bits_; low += 32) {
      const int count = std::min(32, bits_ - low);
      lanes->lane[0].flip(bits_ - low - count, count, coded[low / 32]);
    }
    std::vector<Flit> flits(flits_);
    PortCounts counts{};
    fec_->decode(*lanes, flits, counts);
    for (int n = 0; n < flits_; ++n) put_flit(flits[n], plain + (flits_ - 1 - n) * kFlitWords);
    return counts;
  }

 private:
  std::unique_ptr<Fec> fec_;
  int flits_;
  int bits_;
};

const VectorCode& reed_solomon() {
  static const VectorCode code("rs544", 40, 5440);
  return code;
}

const VectorCode& short_code() {
  static const VectorCode code("ecc89", 1, 144);
  return code;
}

}  // namespace
}  // namespace nvlsim

std::uint32_t nvlsim_crc(std::uint32_t remainder, const std::uint32_t* flit) {
  static const nvlsim::Crc crc(nvlsim::link_with("none").crc_polynomial);
  return crc.append(remainder, nvlsim::flit_in(flit));
}

void nvlsim_scramble(std::uint64_t* state, std::uint32_t* flit) {
  auto scrambler = *state == 0 ? nvlsim::Scrambler() : std::bit_cast<nvlsim::Scrambler>(*state);
  nvlsim::put_flit(scrambler.apply(nvlsim::flit_in(flit)), flit);
  *state = std::bit_cast<std::uint64_t>(scrambler);
}

void nvlsim_rs_encode(const std::uint32_t* flits, std::uint32_t* codeword) {
  nvlsim::reed_solomon().encode(flits, codeword);
}

int nvlsim_rs_decode(const std::uint32_t* codeword, std::uint32_t* flits) {
  const nvlsim::PortCounts counts = nvlsim::reed_solomon().decode(codeword, flits);
  const auto& bins = counts.fec_histogram;
  return counts.fec_uncorrectable > 0 ? -1
                                      : static_cast<int>(std::ranges::max_element(bins) - std::begin(bins));
}

void nvlsim_ecc_encode(const std::uint32_t* flit, std::uint32_t* words) {
  nvlsim::short_code().encode(flit, words);
}

int nvlsim_ecc_decode(const std::uint32_t* words, std::uint32_t* flit) {
  const nvlsim::PortCounts counts = nvlsim::short_code().decode(words, flit);
  return counts.fec_uncorrectable > 0 ? -1 : static_cast<int>(counts.pre_fec_errors);
}
