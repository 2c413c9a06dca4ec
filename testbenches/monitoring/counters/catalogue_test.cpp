// Each counter against an event whose count is known beforehand.
#include <fmt/format.h>

#include <set>

#include "monitoring/counters/counter_bench.h"
#include "nvlsim/monitoring/telemetry/packed_ber.h"

namespace nvlsim::test {
namespace {

using Id = CounterId;

/// A value that follows from the packets that the scoreboard saw arrive, or from how long the run was.
using Expectation = std::function<Count(const Result&)>;

struct Reading {
  std::string place;
  CounterSlot slot;
  Expectation expected;

  Reading(std::string where, CounterSlot which, Expectation value)
      : place(std::move(where)), slot(which), expected(std::move(value)) {}
  Reading(std::string where, CounterSlot which, Count value)
      : Reading(std::move(where), which, [value](const Result&) { return value; }) {}
};

struct DirectedCase {
  std::string name;
  Rig rig;
  SyntheticTraffic traffic;
  std::vector<Reading> readings;
};

Expectation per_packet(Count bytes, Count unit = 1) {
  return [=](const Result& result) { return result.traffic.packets_delivered * bytes / unit; };
}

Expectation per_second(const Expectation& total, double unit = 1) {
  return [=](const Result& result) {
    return static_cast<Count>(static_cast<double>(total(result)) / in_units(result.sim_time, kSecond) / unit);
  };
}

std::string flips(std::string_view target, std::string_view bits) {
  return fault("bit_flip", target, fmt::format("packet = 1\nbits = [{}]", bits));
}

/// Bits of the first packet's data, each in a Reed-Solomon symbol of its own.
std::string spaced_bits(int count) {
  std::string bits;
  for (int n = 0; n < count; ++n) bits += fmt::format("{},", 200 + 10 * n);
  return bits;
}

const SyntheticTraffic kStream{.pattern = "stream", .load = 0.5, .duration = 2 * kMicrosecond};
const SyntheticTraffic kTrickle{.pattern = "stream", .load = 0.005, .duration = 20 * kMicrosecond};
constexpr Count kPayloadBytes = 256;
constexpr Count kPacketBytes = kPayloadBytes + 16;

const std::string kBriefOutage = fault("link_down", "gpu0.link0", "duration = '3us'");
const std::string kDeadLink = fault("link_down", "gpu0.link0");

std::vector<DirectedCase> data_link_cases() {
  return {
      {"Bytes",
       {"pair"},
       kStream,
       {{"gpu0.link0", {Id::DataTx}, per_packet(kPayloadBytes, 1024)},
        {"gpu1.link0", {Id::DataRx}, per_packet(kPayloadBytes, 1024)},
        {"gpu0.link0", {Id::RawTx}, per_packet(kPacketBytes, 1024)},
        {"gpu1.link0", {Id::RawRx}, per_packet(kPacketBytes, 1024)},
        {"gpu0.link0", {Id::DataRx}, 0},
        {"gpu0", {Id::Bandwidth}, per_second(per_packet(kPayloadBytes, 1024), 1000)},
        {"gpu0", {Id::ProfiledTx}, per_second(per_packet(kPayloadBytes))}}},
      {"ProfiledWithHeaders",
       {"pair", {"counters.profiled_bytes=raw"}},
       kStream,
       {{"gpu1", {Id::ProfiledRx}, per_second(per_packet(kPacketBytes))}}},
      {"TwoLanesHit",
       {"pair", {}, flips("gpu1.link0.rx", "128, 255")},
       kStream,
       {{"gpu1.link0", {Id::CrcFlit}, 1},
        {"gpu1.link0", {Id::CrcData}, 2},
        {"gpu1.link0", {Id::LaneCrc, 0}, 1},
        {"gpu1.link0", {Id::LaneCrc, 1}, 0},
        {"gpu1.link0", {Id::LaneCrc, 3}, 1},
        {"gpu0.link0", {Id::Replay}, 1},
        {"gpu1.link0", {Id::Replay}, 0},
        {"gpu0.link0", {Id::CrcFlit}, 0},
        {"gpu0.link0", {Id::DataTx}, per_packet(kPayloadBytes, 1024)}}},
      {"OneCorrectedBit",
       {"pair", {"link.generation=4"}, flips("gpu1.link0.rx", "200")},
       kStream,
       {{"gpu1.link0", {Id::Ecc}, 1}, {"gpu1.link0", {Id::CrcFlit}, 0}, {"gpu0.link0", {Id::Replay}, 0}}},
      {"Outage",
       {"pair", {}, kBriefOutage},
       idle_for(kMillisecond),
       {{"gpu0.link0", {Id::Recovery}, 1}, {"gpu1.link0", {Id::Recovery}, 1}, {"gpu0", {Id::LastXid}, 0}}},
      {"OutageAsOneSequence",
       {"pair", {"counters.crc_counts=sequence"}, kBriefOutage},
       idle_for(kMillisecond),
       {{"gpu0.link0", {Id::CrcFlit}, 1}}},
      {"DeadLink", {"pair", {}, kDeadLink}, idle_for(kSecond), {{"gpu0", {Id::LastXid}, 74}}},
  };
}

std::vector<DirectedCase> nvlink5_cases() {
  const std::vector<std::string> plain{"link.generation=5", "link.fec.interleave=1"};
  const auto lost_unsent = [](const Result& result) {
    return result.integrity.value().lost -
           (truth(result, "gpu0.link0").packets_tx - truth(result, "gpu1.link0").packets_rx);
  };
  return {
      {"Packets",
       {"pair", plain},
       kStream,
       {{"gpu0.link0", {Id::TxPackets}, per_packet(1)},
        {"gpu1.link0", {Id::RxPackets}, per_packet(1)},
        {"gpu0.link0", {Id::TxBytes}, per_packet(kPacketBytes)},
        {"gpu1.link0", {Id::RxBytes}, per_packet(kPacketBytes)},
        {"gpu1.link0", {Id::EffectiveBer}, 0xFFF},
        {"gpu1.link0", {Id::SymbolBer}, 0xFFF},
        {"gpu1.link0", {Id::RawBer}, 0xFFF}}},
      {"FullBuffers",
       {"crossbar", {"link.generation=5"}},
       {.pattern = "incast", .load = 1, .duration = 5 * kMicrosecond},
       {{"switch0.port1", {Id::BufferOverrun}, 0}, {"gpu0.link0", {Id::RxGeneralErrors}, 0}}},
      // The link carries about 9.4e6 bits in the 22 us until the counters are read.
      {"FifteenSymbols",
       {"pair", plain, flips("gpu1.link0.rx", spaced_bits(15))},
       kTrickle,
       {{"gpu1.link0", {Id::FecBin, 15}, 1},
        {"gpu1.link0", {Id::FecBin, 14}, 0},
        {"gpu1.link0", {Id::RawErrors, 0}, 7},
        {"gpu1.link0", {Id::RawErrors, 1}, 8},
        {"gpu1.link0", {Id::RawBer}, ber_word(1, 6)},
        {"gpu1.link0", {Id::LaneRawBer, 0}, ber_word(1, 6)},
        {"gpu1.link0", {Id::EffectiveErrors}, 0},
        {"gpu0.link0", {Id::PlrRetryEvents}, 0}}},
      {"SixteenSymbols",
       {"pair", plain, flips("gpu1.link0.rx", spaced_bits(16))},
       kTrickle,
       {{"gpu1.link0", {Id::EffectiveErrors}, 1},
        {"gpu1.link0", {Id::SymbolErrors}, 0},
        {"gpu0.link0", {Id::PlrRetryEvents}, 1},
        {"gpu0.link0", {Id::PlrRetryBlocks}, 1}}},
      {"Retrain",
       {"pair", plain, kBriefOutage},
       idle_for(kMillisecond),
       {{"gpu0.link0", {Id::RecoveriesSucceeded}, 1},
        {"gpu0.link0", {Id::RecoveriesFailed}, 0},
        {"gpu0.link0", {Id::RecoveryEvents}, 1}}},
      {"ThreeVainRecoveries",
       {"pair", plain, kDeadLink},
       idle_for(kSecond),
       {{"gpu0.link0", {Id::RecoveriesFailed}, 3},
        {"gpu0.link0", {Id::RecoveryEvents}, 3},
        {"gpu0", {Id::LastXid}, 154}}},
      // The limit is met before each of three recoveries, and once more when the link gives up.
      {"HopelessNoise",
       {"pair",
        {"link.generation=5", "topology.links=2", "fabric.on_link_failure=reroute"},
        ber_fault("gpu1.link0.rx", 0.01)},
       {.pattern = "stream", .load = 0.05, .duration = kMillisecond},
       {{"gpu0.link0", {Id::LinkIntegrity}, 4},
        {"gpu1.link0", {Id::LinkIntegrity}, 0},
        {"gpu0.link0", {Id::TxDiscards}, lost_unsent}}},
  };
}

std::vector<DirectedCase> switch_cases() {
  std::vector<DirectedCase> cases{
      {"SwitchBytesAndErrors",
       {"crossbar", {}, flips("gpu0.link0.tx", "128, 255") + flips("gpu1.link0.rx", "128")},
       kStream,
       {{"switch0.port0", {Id::SwitchRx}, per_packet(kPayloadBytes, 1024)},
        {"switch0.port1", {Id::SwitchTx}, per_packet(kPayloadBytes, 1024)},
        {"switch0.port0", {Id::SwitchFlit}, 1},
        {"switch0.port0", {Id::SwitchCrc}, 2},
        {"switch0.port0", {Id::SwitchLaneCrc, 3}, 1},
        {"switch0.port1", {Id::SwitchReplay}, 1}}},
      {"SwitchCorrectedBit",
       {"crossbar", {"link.generation=4"}, flips("gpu0.link0.tx", "200")},
       kStream,
       {{"switch0.port0", {Id::SwitchEcc}, 1}}},
      {"SwitchOutage",
       {"crossbar", {}, kBriefOutage},
       idle_for(kMillisecond),
       {{"switch0.port0", {Id::SwitchRecovery}, 1},
        {"switch0", {Id::LastNonFatalSxid}, 20002},
        {"switch0", {Id::LastFatalSxid}, 0}}},
      {"SwitchDeadLink",
       {"crossbar", {}, kDeadLink},
       idle_for(kSecond),
       {{"switch0", {Id::LastFatalSxid}, 20034}}},
  };
  for (const auto& [latency, bin] : {std::pair("60ns", Id::LatencyLow),
                                     {"150ns", Id::LatencyMedium},
                                     {"500ns", Id::LatencyHigh},
                                     {"2us", Id::LatencyPanic}}) {
    cases.push_back(
        {fmt::format("Latency{}", latency),
         {"crossbar", {fmt::format("switch.latency={}", latency)}},
         kTrickle,
         {{"switch0.port1", {bin}, per_packet(1)}, {"switch0.port1", {Id::LatencyCount}, per_packet(1)}}});
  }
  return cases;
}

std::vector<DirectedCase> directed_cases() {
  std::vector<DirectedCase> all;
  for (const auto& some : {data_link_cases(), nvlink5_cases(), switch_cases()})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

class Directed : public testing::TestWithParam<DirectedCase> {};

TEST_P(Directed, CountersReadExactly) {
  const Result result = run_traffic(GetParam().rig, GetParam().traffic);
  const Snapshot snapshot = snapshot_at_end(result);
  ASSERT_TRUE(GetParam().traffic.pattern == "idle" || result.traffic.packets_delivered > 0);
  for (const Reading& reading : GetParam().readings)
    EXPECT_EQ(shown_at(snapshot, reading.place, reading.slot), reading.expected(result))
        << reading.place << " " << slot_name(reading.slot);
}

INSTANTIATE_TEST_SUITE_P(Catalogue, Directed, testing::ValuesIn(directed_cases()),
                         [](const auto& each) { return each.param.name; });

unsigned field_product(unsigned a, unsigned b) {
  unsigned product = 0;
  for (; b != 0; b >>= 1, a = a << 1 ^ (a >> 9) * 0x409) product ^= (b & 1) * a;
  return product;
}

/// A multiple of the generator of RS(544,514), from the bit `first` on. Where that is the start of a symbol,
/// the errors are a codeword themselves, and no decoder can see them.
std::vector<int> codeword_bits(unsigned multiple, int first) {
  std::vector<unsigned> symbols{multiple};
  for (unsigned root = 1; symbols.size() <= 30; root = field_product(root, 2)) {
    symbols.push_back(0);
    for (std::size_t n = symbols.size() - 1; n > 0; --n) symbols[n] ^= field_product(symbols[n - 1], root);
  }
  std::vector<int> bits;
  for (int bit = 0; bit < 10 * std::ssize(symbols); ++bit) {
    if ((symbols[bit / 10] >> (9 - bit % 10) & 1) != 0) bits.push_back(first + bit);
  }
  return bits;
}

/// Of the errors in a packet's header, by long division. The polynomial is of degree 4.
unsigned header_remainder(const std::vector<int>& bits, unsigned polynomial) {
  unsigned remainder = 0;
  for (int bit = 0; bit < 128; ++bit) {
    remainder = remainder << 1 | static_cast<unsigned>(std::ranges::binary_search(bits, bit));
    remainder ^= (remainder >> 4) * polynomial;
  }
  return remainder;
}

class PastTheCode : public testing::Test {
 protected:
  Result run(const std::vector<int>& bits) const {
    const std::string flip = fault("bit_flip", "gpu0.link0.tx",
                                   fmt::format("packet = {}\nbits = [{}]", packet, fmt::join(bits, ",")));
    return run_traffic({"crossbar",
                        {"link.generation=5", "link.fec.interleave=1", "topology.gpus=2",
                         "link.crc.polynomial=" + polynomial},
                        flip},
                       kTrickle);
  }

  /// Where the symbols of a packet begin depends on when it leaves.
  int symbol_start_from(int bit) {
    for (packet = 1; packet < 4; ++packet) {
      for (int first = bit; first < bit + 10; ++first) {
        if (truth(run(codeword_bits(1, first)), "switch0.port0").fec_uncorrectable == 0) return first;
      }
    }
    throw std::logic_error("the decoder saw every pattern");
  }

  std::string polynomial = "0x3C260A7";
  int packet = 1;
};

TEST_F(PastTheCode, DamagedDataIsASymbolErrorThereAndARemoteErrorOneLinkOn) {
  const Snapshot snapshot = snapshot_at_end(run(codeword_bits(1, symbol_start_from(200))));
  EXPECT_EQ(shown_at(snapshot, "switch0.port0", {Id::SymbolErrors}), 1);
  EXPECT_EQ(shown_at(snapshot, "switch0.port0", {Id::RxErrors}), 1);
  EXPECT_EQ(shown_at(snapshot, "gpu1.link0", {Id::RxRemoteErrors}), 1);
  EXPECT_EQ(shown_at(snapshot, "gpu1.link0", {Id::RxErrors}), 0);
}

TEST_F(PastTheCode, AWrongLengthThatAlsoPassesAWeakCrcIsMalformed) {
  polynomial = "0x13";
  const int first = symbol_start_from(80);
  for (unsigned multiple = 1; multiple < 1024; ++multiple) {
    const std::vector<int> bits = codeword_bits(multiple, first);
    const auto hits = [&](int from, int to) {
      return std::ranges::any_of(bits, [&](int bit) { return bit >= from && bit <= to; });
    };
    // The header's length lies just before its stomp bit and its kind.
    if (!hits(95, 99) || hits(100, 102) || header_remainder(bits, 0x13) != 0) continue;
    EXPECT_EQ(shown_at(snapshot_at_end(run(bits)), "switch0.port0", {Id::Malformed}), 1);
    return;
  }
  FAIL() << "the CRC caught every pattern";
}

/// The registers of a live B300's link, from the notes of aws/tools-for-devops-agent.
TEST(Catalogue, AHealthyB300sRegistersGiveTheRatesThatItPrinted) {
  const Parameters parameters = generation_parameters(5);
  PortCounts counts{.lane_bit_errors = {82, 4}, .fec_histogram = {36'140'749'276, 86}};
  const auto read = [&] {
    return read_counters(software_view(counts, {&parameters.link, false, parameters.counters}), parameters,
                         false);
  };
  CounterValues values = read();
  EXPECT_EQ((values[{Id::LaneRawBer, 0}]), 2061);
  EXPECT_EQ((values[{Id::LaneRawBer, 1}]), 1038);
  EXPECT_EQ(values[{Id::RawBer}], 1037);
  EXPECT_EQ(values[{Id::PlrBlocks}], 36'140'749'362);
  EXPECT_EQ(ber_text(2061), "8e-13");
  EXPECT_EQ(ber_text(values[{Id::EffectiveBer}]), "15e-255");
  // In its 1.966e14 bits:
  counts.fec_uncorrectable = 1000;
  counts.symbol_errors = 6;
  values = read();
  EXPECT_EQ(ber_text(values[{Id::EffectiveBer}]), "5e-12");
  EXPECT_EQ(ber_text(values[{Id::SymbolBer}]), "3e-14");
}

TEST(Catalogue, EveryCounterHasADirectedTest) {
  // These have the tests above.
  std::set<Id> tested{Id::PlrBlocks, Id::RxRemoteErrors, Id::RxErrors, Id::Malformed};
  for (const DirectedCase& each : directed_cases()) {
    for (const Reading& reading : each.readings) tested.insert(reading.slot.id);
  }
  for (const Counter& row : catalogue()) EXPECT_TRUE(tested.contains(row.id)) << row.name;
}

TEST(PackedBer, KeepsOneDigitAndUndoesDcgmsSum) {
  EXPECT_EQ(ber_text(pack_ber(3e-9)), "3e-9");
  EXPECT_EQ(ber_text(pack_ber(9.99e-9)), "9e-9");
  EXPECT_EQ(ber_text(pack_ber(1e-12)), "1e-12");
  EXPECT_EQ(ber_text(18 * kNoErrorsWord), "15e-238");
  EXPECT_EQ(without_clean_links(18 * kNoErrorsWord), kNoErrorsWord);
  EXPECT_EQ(without_clean_links(17 * kNoErrorsWord + 2061), 2061);
}

}  // namespace
}  // namespace nvlsim::test
