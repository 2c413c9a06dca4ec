#include "nvlsim/tools/reliability/rare_events.h"

#include <cmath>

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/phy/lane_errors.h"
#include "nvlsim/tools/reliability/crc_misses.h"
#include "tools/study/study_bench.h"

namespace nvlsim::test {
namespace {

LinkParameters link_with(const std::vector<std::string>& settings) {
  return load_resolved_system("pair", settings).parameters.values().link;
}

double uncorrectable(const std::vector<std::string>& settings, const LaneCondition& lanes) {
  return RareEvents(link_with(settings), 17, {.samples = 100}).uncorrectable(lanes).chance.value;
}

/// The simulator's own error processes, left to run, with nothing forced.
struct BruteForce {
  BruteForce(const LinkParameters& link, const LaneCondition& lanes, int packet_flits, int runs) {
    const FecBlock block = fec_block(link);
    const int blocks = (packet_flits + block.flits - 1) / block.flits;
    const auto fec = make_fec(link);
    const Crc crc(static_cast<std::uint32_t>(link.crc_polynomial));
    std::vector<LaneErrors> processes;
    for (int lane = 0; lane < link.lanes; ++lane)
      processes.emplace_back(link.error_process, Random(lane, "brute force"))
          .set_noise(noise_of(lanes, link));
    const auto errors = std::make_unique<LaneBits>();
    std::vector<Flit> damage(blocks * block.flits);
    for (int run = 0; run < runs; ++run) {
      errors->reset(link.lanes, blocks * block.wire_bits() / link.lanes);
      for (int lane = 0; lane < link.lanes; ++lane) processes[lane].corrupt(errors->lane[lane], errors->bits);
      fec->decode(*errors, damage, counts);
      codewords += blocks * block.codewords;
      for (const Flit flit : damage) take(flit, packet_flits, crc);
    }
  }

  void take(Flit flit, int packet_flits, const Crc& crc) {
    remainder = crc.append(remainder, flit);
    damaged |= flit != 0;
    if (++flits_taken % packet_flits != 0) return;
    escapes += std::exchange(damaged, false) && remainder == 0 ? 1 : 0;
    remainder = 0;
    ++packets;
  }

  PortCounts counts{};
  double codewords = 0, packets = 0, escapes = 0;
  std::int64_t flits_taken = 0;
  std::uint32_t remainder = 0;
  bool damaged = false;
};

/// Within three standard deviations of the count and the estimate together.
void expect_agreement(const Interval& chance, double hits, double trials) {
  EXPECT_GT(hits, 150);
  const double error = (chance.high - chance.low) / (2 * kConfidenceZ) * trials;
  EXPECT_NEAR(chance.value * trials, hits, 3 * std::sqrt(hits + error * error));
}

TEST(RareEvents, UncorrectableCodewordsAreTheBinomialTail) {
  struct Figures {
    double ber, rs544, rs272;
  };
  for (const auto& [ber, rs544, rs272] : {Figures{1e-6, 2.24e-50, 6.68e-26},
                                          {1e-5, 2.14e-34, 6.54e-18},
                                          {1e-4, 1.36e-18, 5.28e-10},
                                          {2.4e-4, 8.15e-13, 4.17e-7},
                                          {5e-4, 2.79e-8, 8.02e-5},
                                          {1e-3, 1.53e-4, 6.43e-3}}) {
    EXPECT_NEAR(uncorrectable({"link.generation=5"}, {.ber = ber}) / rs544, 1, 0.005) << ber;
    EXPECT_NEAR(uncorrectable({"link.generation=5", "link.fec.code=rs272"}, {.ber = ber}) / rs272, 1, 0.005)
        << ber;
  }
  EXPECT_NEAR(uncorrectable({"link.generation=4"}, {.ber = 1e-12}) / (72 * 71 / 2.0 * 1e-24), 1, 1e-6);
  EXPECT_NEAR(miscorrection_chance(fec_block(link_with({"link.fec.code=rs544"}))), 4.7e-17, 0.05e-17);
  EXPECT_NEAR(miscorrection_chance(fec_block(link_with({"link.fec.code=rs272"}))), 1.7e-8, 0.05e-8);
}

TEST(RareEvents, BurstsDominateTheTailAndInterleavingTamesThem) {
  const auto chance = [](int interleave, double ber) {
    return uncorrectable(
        {"link.generation=5", "link.lanes=1", "link.fec.interleave=" + std::to_string(interleave)},
        {.ber = ber, .burst = 0.75});
  };
  EXPECT_NEAR(chance(1, 1e-6), 1.1e-12, 0.05e-12);
  EXPECT_NEAR(chance(1, 1e-4), 2.4e-9, 0.05e-9);
  EXPECT_NEAR(chance(2, 1e-4), 1.2e-15, 0.05e-15);
  EXPECT_NEAR(chance(4, 1e-4), 4e-23, 0.5e-23);
}

TEST(RareEvents, UncorrectableCodewordsAgreeWithBruteForce) {
  for (const char* precoding : {"link.precoding=false", "link.precoding=true"}) {
    const LinkParameters link = link_with({"link.generation=5", "link.fec.code=rs272", precoding});
    const LaneCondition lanes{.ber = 3e-3, .burst = 0.75};
    const BruteForce brute(link, lanes, 5, 3000);
    expect_agreement(RareEvents(link, 5, {.samples = 1000}).uncorrectable(lanes).chance,
                     static_cast<double>(brute.counts.fec_uncorrectable), brute.codewords);
  }
}

TEST(RareEvents, EscapesFromAnEightBitCrcAgreeWithBruteForce) {
  struct Case {
    std::vector<std::string> settings;
    LaneCondition lanes;
    int runs;
    RareMethod method;
  };
  using enum RareMethod;
  const std::vector<std::string> reed_solomon{"link.fec.code=rs272"};
  for (Case each : {Case{{}, {.ber = 5e-3}, 70'000, Sampled},
                    {{}, {.ber = 5e-3}, 70'000, ByWeight},
                    {{"link.generation=4"}, {.ber = 1e-2}, 100'000, Sampled},
                    {{"link.generation=4"}, {.ber = 1e-2, .burst = 0.75}, 100'000, Sampled},
                    {reed_solomon, {.ber = 5e-3}, 15'000, Sampled}}) {
    each.settings.emplace_back("link.crc.polynomial=0x107");
    SCOPED_TRACE(each.settings.front());
    const LinkParameters link = link_with(each.settings);
    const BruteForce brute(link, each.lanes, 5, each.runs);
    RareEvents events(link, 5, {.samples = each.method == Sampled ? 4000 : 100, .crc_method = each.method});
    expect_agreement(events.crc_escape(each.lanes).chance, brute.escapes, brute.packets);
  }
}

TEST(RareEvents, MissSharesAreThoseOfTryingEveryPattern) {
  constexpr int kBits = 2 * kFlitBits;
  for (const std::uint32_t polynomial : {0x107, 0x11D, 0x11021}) {
    const Crc crc(polynomial);
    std::vector<std::uint32_t> left(kBits);
    for (int bit = 0; bit < kBits; ++bit)
      left[bit] = bit < kFlitBits ? crc.append(0, Flit{1} << bit) : crc.append(left[bit - kFlitBits], 0);
    std::map<std::uint32_t, double> pairs;
    double triples = 0;
    for (int a = 0; a < kBits; ++a) {
      triples += pairs[left[a]];
      for (int b = 0; b < a; ++b) ++pairs[left[a] ^ left[b]];
    }
    const std::vector<double> shares = crc_miss_shares(polynomial, kBits, 64);
    EXPECT_NEAR(shares[2] * kBits * (kBits - 1) / 2, pairs[0], 1e-6);
    EXPECT_NEAR(shares[3] * kBits * (kBits - 1) * (kBits - 2) / 6, triples, 1e-6);
    EXPECT_NEAR((shares[63] + shares[64]) / 2 * std::bit_floor(polynomial), 1, 1e-3);
  }
}

TEST(RareEvents, TheRealCrcFirstMissesSixWrongBits) {
  // Six errors among a packet's 2176 bits, of which about one in 2^24 escapes.
  double expected = std::ldexp(1, -24);
  for (int n = 0; n < 6; ++n) expected *= 1e-12 * (2176 - n) / (n + 1);
  EXPECT_NEAR(
      RareEvents(link_with({}), 17, {.samples = 100}).crc_escape({.ber = 1e-12}).chance.value / expected, 1,
      0.01);
}

using Mttf = StudyBench;

TEST_F(Mttf, TheSimulatorItselfSeesAsManyEscapes) {
  const std::string link = "--system pair --set link.crc.polynomial=0x107 --set link.replay.limit=1000";
  const Cells run = table("command = 'traffic stream --load 1 --duration 3ms " + link +
                          "'\nfault = { kind = 'ber', target = 'gpu1.link0.rx', ber = 3e-4 }")
                        .at(0);
  const double packets = std::stod(run.at("packets_tx")) + std::stod(run.at("replayed_flits_tx")) / 17;
  RareEvents events(link_with({"link.crc.polynomial=0x107"}), 17,
                    {.samples = 100, .crc_method = RareMethod::ByWeight});
  expect_agreement(events.crc_escape({.ber = 3e-4}).chance, std::stod(run.at("crc_escapes")), packets);
}

TEST_F(Mttf, ALinkFailsInBothDirectionsAndARackOnEveryLink) {
  const std::string json = shell("nvlsim mttf --system gb200-nvl72 --ber 2.4e-4 --samples 200 --json").output;
  const auto first = [&](const std::string& key) {
    return std::stod(json.substr(json.find("\"value\":", json.find(key)) + 8));
  };
  // A codeword takes 12.8 ns.
  const double one_way_s = 12.8e-9 / 8.15e-13;
  EXPECT_NEAR(first("link_mttf_s") / (one_way_s / 2), 1, 0.005);
  EXPECT_NEAR(first("rack_mttf_s") / (one_way_s / 2 / (72 * 18)), 1, 0.005);
  EXPECT_THAT(shell("nvlsim mttf").errors, testing::HasSubstr("--ber"));
  EXPECT_THAT(shell("nvlsim mttf --ber 1e-6 --system pcie-gen5").errors, testing::HasSubstr("no NVLink"));
}

}  // namespace
}  // namespace nvlsim::test
