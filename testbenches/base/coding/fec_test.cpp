#include "nvlsim/base/coding/fec.h"

#include <gtest/gtest.h>

#include <set>

#include "nvlsim/base/core/random.h"

namespace nvlsim {
namespace {

/// One block of random flits, encoded and waiting to be damaged.
struct CodedBlock {
  CodedBlock(FecCode code, int interleave, int width, std::uint64_t seed) : random(seed, "block") {
    link.lanes = 2;
    link.fec = {code, interleave, 0};
    fec = make_fec(link);
    sent.resize(fec_block(link).flits);
    for (Flit& flit : sent) flit = Flit{random()} << 64 | random();
    fec->encode(sent, width, lanes);
  }

  bool decodes_to_what_was_sent() {
    std::vector<Flit> received(sent.size());
    rejected = fec->decode(lanes, received, counts);
    return received == sent;
  }

  void damage_symbols(std::size_t count) {
    std::set<int> symbols;
    while (symbols.size() < count)
      symbols.insert(static_cast<int>(random.below(lanes.bits * lanes.width / kRsSymbolBits)));
    for (const int symbol : symbols) {
      lanes.lane[symbol % lanes.width].flip(symbol / lanes.width * kRsSymbolBits, kRsSymbolBits,
                                            1 + random.below(1023));
    }
  }

  Random random;
  LinkParameters link{};
  std::unique_ptr<Fec> fec;
  std::vector<Flit> sent;
  LaneBits lanes;
  PortCounts counts{};
  RejectedBlocks rejected = 0;
};

TEST(ReedSolomon, CorrectsUpToItsLimitAndFlagsOneMore) {
  for (const auto& [code, limit] : {std::pair(FecCode::Rs544, 15), {FecCode::Rs272, 7}}) {
    for (int seed = 0; seed < 200; ++seed) {
      CodedBlock repairable(code, 1, 2, seed);
      repairable.damage_symbols(limit);
      ASSERT_TRUE(repairable.decodes_to_what_was_sent());
      ASSERT_EQ(repairable.counts.fec_histogram[limit], 1);

      CodedBlock lost(code, 1, 2, seed);
      lost.damage_symbols(limit + 1);
      lost.decodes_to_what_was_sent();
      ASSERT_EQ(lost.rejected, 1);
      ASSERT_EQ(lost.counts.fec_uncorrectable, 1);
    }
  }
}

TEST(ReedSolomon, InterleavingMultipliesTheBurstThatItCanTake) {
  for (const int interleave : {1, 2, 4}) {
    for (const int extra_symbols : {0, 1}) {
      CodedBlock block(FecCode::Rs544, interleave, 2, 1);
      for (int bit = 0; bit < (15 * interleave + extra_symbols) * kRsSymbolBits; ++bit)
        block.lanes.lane[1].flip(bit);
      EXPECT_EQ(block.decodes_to_what_was_sent(), extra_symbols == 0);
    }
  }
}

TEST(Ecc89, CorrectsEveryWrongBitAndFlagsEveryTwo) {
  CodedBlock block(FecCode::Ecc89, 1, 2, 1);
  ASSERT_EQ(block.lanes.bits, 72);
  for (int first = 0; first < 72; ++first) {
    block.lanes.lane[0].flip(first);
    ASSERT_TRUE(block.decodes_to_what_was_sent());
    for (int second = 0; second < first; ++second) {
      block.lanes.lane[0].flip(second);
      block.decodes_to_what_was_sent();
      ASSERT_EQ(block.rejected, 1);
      block.lanes.lane[0].flip(second);
    }
    block.lanes.lane[0].flip(first);
  }
  EXPECT_EQ(block.counts.pre_fec_errors, 72);
}

TEST(Fec, LocatesEachFlitBitOnTheLanes) {
  for (const FecCode code : {FecCode::None, FecCode::Ecc89, FecCode::Rs544}) {
    for (const int width : {1, 2, 8}) {
      if (code == FecCode::Ecc89 && width > 2) continue;
      const CodedBlock block(code, 2, width, 1);
      for (int bit = 0; bit < std::ssize(block.sent) * kFlitBits; ++bit) {
        const auto [lane, position] = block.fec->locate(bit, width);
        const auto sent =
            static_cast<std::uint64_t>(block.sent[bit / kFlitBits] >> (kFlitBits - 1 - bit % kFlitBits) & 1);
        ASSERT_EQ(block.lanes.lane[lane].get(position, 1), sent);
      }
    }
  }
}

}  // namespace
}  // namespace nvlsim
