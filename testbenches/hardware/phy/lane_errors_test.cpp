#include "nvlsim/hardware/phy/lane_errors.h"

#include <gtest/gtest.h>

#include <cmath>

#include "nvlsim/base/coding/error_odds.h"
#include "nvlsim/data/faults/channel_faults.h"

namespace nvlsim {
namespace {

LinkParameters pam4_link(bool precoding, int interleave = 1) {
  return {.lanes = 2, .pam4 = true, .precoding = precoding, .fec = {FecCode::Rs544, interleave, 0}};
}

std::vector<std::int64_t> error_positions(const ErrorProcess::Noise& noise, int count) {
  const std::string markov = "markov";
  LaneErrors process(markov, Random(1, "lane"));
  process.set_noise(noise);
  std::vector<std::int64_t> positions;
  BitString scratch;
  for (std::int64_t position = 0; std::ssize(positions) < count; ++position) {
    position += process.clean_bits();
    positions.push_back(position);
    process.skip(process.clean_bits());
    process.corrupt(scratch, 1);
  }
  return positions;
}

/// Errors within 100 bits of each other make one cluster.
double errors_per_cluster(const std::vector<std::int64_t>& positions) {
  int clusters = 1;
  for (std::size_t n = 1; n < positions.size(); ++n)
    clusters += positions[n] - positions[n - 1] > 100 ? 1 : 0;
  return static_cast<double>(positions.size()) / clusters;
}

TEST(ErrorProcess, KeepsItsRateWhateverTheBursts) {
  for (const double burst : {0.0, 0.75}) {
    const auto positions = error_positions(noise_of({1e-6, burst}, pam4_link(false)), 100'000);
    EXPECT_NEAR(1e5 / static_cast<double>(positions.back()), 1e-6, 0.03e-6);
    EXPECT_NEAR(errors_per_cluster(positions), 1 / (1 - burst), 0.1);
  }
}

TEST(ErrorProcess, PrecodingLeavesTwoErrorsOfEachBurst) {
  const auto positions = error_positions(noise_of({1e-6, 0.75}, pam4_link(true)), 100'000);
  EXPECT_NEAR(errors_per_cluster(positions), 2, 0.01);
  EXPECT_NEAR(1e5 / static_cast<double>(positions.back()), 0.5e-6, 0.015e-6);
}

ErrorOdds odds_on_one_lane(LaneCondition condition, int interleave) {
  const LinkParameters link = pam4_link(false, interleave);
  return codeword_odds(fec_block(link), std::array{ErrorChain(noise_of(condition, link))});
}

TEST(IdleErrors, OddsAreThoseOfKp4) {
  const ErrorOdds odds = odds_on_one_lane({1e-4}, 1);
  EXPECT_NEAR(odds[0], 0.580, 0.001);
  EXPECT_NEAR(odds[1], 0.316, 0.001);
  EXPECT_NEAR(odds[2], 0.0858, 0.0001);
  EXPECT_NEAR(odds.back(), 1.36e-18, 0.01e-18);
  EXPECT_NEAR(odds_on_one_lane({1e-3}, 1).back(), 1.53e-4, 0.01e-4);
}

TEST(IdleErrors, BurstsRuleTheTailAndInterleavingTamesThem) {
  EXPECT_NEAR(odds_on_one_lane({1e-6, 0.75}, 1).back(), 1.1e-12, 0.1e-12);
  EXPECT_NEAR(odds_on_one_lane({1e-4, 0.75}, 1).back(), 2.4e-9, 0.1e-9);
  EXPECT_NEAR(odds_on_one_lane({1e-4, 0.75}, 2).back(), 1.2e-15, 0.1e-15);
}

}  // namespace
}  // namespace nvlsim
