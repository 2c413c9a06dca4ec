#include <fmt/core.h>

#include "hardware/memory/platform_bench.h"

namespace nvlsim::test {
namespace {

using sc_core::sc_time_stamp;
using tlm::TLM_READ_COMMAND;
using tlm::TLM_WRITE_COMMAND;

Bytes random_bytes(Random& random, std::size_t length) {
  Bytes bytes(length);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}

/// Every addend is the same, so the old values are its multiples, each once, if no add is lost or repeated.
void add_from_every_gpu(Bench& bench, int gpus, int adds, std::size_t width) {
  constexpr std::uint64_t kAddend = 0x1'89AB'CDEF;
  constexpr int kThreads = 4;
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * width);
  const std::uint64_t counter = bench.base("gpu3") + 1000 + (8 - width);
  std::multiset<std::uint64_t> old_values;
  Initiator* initiator = nullptr;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    initiator =
        &bench.initiator(fmt::format("gpu{}", gpu), gpu % 2 == 0 ? Calls::Blocking : Calls::NonBlocking);
    for (int thread = 0; thread < kThreads; ++thread) {
      bench.spawn([&, initiator] {
        for (int n = 0; n < adds / kThreads; ++n)
          old_values.insert(initiator->fetch_and_add(counter, kAddend, width));
      });
    }
  }
  bench.run_to_success();
  std::multiset<std::uint64_t> multiples;
  for (int n = 0; n < gpus * adds; ++n) multiples.insert(n * kAddend & mask);
  EXPECT_EQ(old_values, multiples);
  EXPECT_EQ(value_of(initiator->debug(TLM_READ_COMMAND, counter, Bytes(8))), kAddend * gpus * adds & mask);
}

class AtEachLevel : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(RemoteMemory, AtEachLevel, testing::Values("packet", "bit"),
                         [](const auto& level) { return level.param; });

TEST_P(AtEachLevel, AtomicAddsFromAllGpusSumExactlyUnderReplay) {
  for (const std::size_t width : {4, 8}) {
    on_bench({.system = "hgx-a100", .fidelity = GetParam()}, R"({kind = "ber", target = "gpu*", ber = 3e-5})",
             [&](Bench& bench) {
               add_from_every_gpu(bench, 8, 200, width);
               EXPECT_GT(bench.total(&PortCounts::replays_tx, "gpu"), 5);
               EXPECT_GT(bench.total(&PortCounts::replays_tx, "switch"), 5);
             });
  }
}

TEST_P(AtEachLevel, AtomicAddsToAnOutsideMemorySumExactlyWhenLinksDie) {
  on_bench({.system = "a100-quad",
            .settings = {"gpu.spray=round_robin", "fabric.on_link_failure=reroute"},
            .fidelity = GetParam()},
           R"({kind = "link_down", target = "gpu3.link0", at = "5us"},
              {kind = "link_down", target = "gpu3.link5", at = "9us"})",
           [](Bench& bench) {
             bench.memory("gpu3", 4096, Calls::NonBlocking);
             add_from_every_gpu(bench, 4, 60, 8);
             EXPECT_THAT(bench.platform.result().events,
                         testing::Contains(testing::Field(&Event::kind, "reroute")));
           });
}

/// gpu0 writes a message and then a flag into gpu1, which reads the message once it sees the flag.
int stale_messages(Bench& bench, bool flushes) {
  constexpr int kRounds = 24;
  constexpr std::size_t kMessageBytes = 8192;
  Initiator& producer = bench.initiator("gpu0");
  Initiator& consumer = bench.initiator("gpu1");
  const std::uint64_t message = bench.base("gpu1");
  const auto flag = [&](int round) { return message + kMessageBytes + 256 * round; };
  const std::uint64_t receipt = bench.base("gpu0");
  int stale = 0;
  bench.spawn([&] {
    for (std::uint8_t round = 1; round <= kRounds; ++round) {
      producer.write(message, Bytes(kMessageBytes, round));
      if (flushes) producer.flush();
      producer.store(flag(round), 1);
      while (producer.load(receipt) != round) continue;
      producer.flush();
    }
  });
  bench.spawn([&] {
    for (std::uint8_t round = 1; round <= kRounds; ++round) {
      while (consumer.load(flag(round)) == 0) continue;
      stale += consumer.read(message, kMessageBytes) != Bytes(kMessageBytes, round) ? 1 : 0;
      consumer.store(receipt, round);
    }
  });
  bench.run_to_success();
  return stale;
}

TEST_P(AtEachLevel, AFlagPassesItsDataOverSprayedLinksUnlessTheyAreFlushed) {
  for (const char* fault : {R"({kind = "lane_down", target = "gpu0.link2.tx.lane0", at = "boot"})",
                            R"({kind = "ber", target = "gpu0.link2.tx", ber = 1e-4})"}) {
    SCOPED_TRACE(fault);
    const PlatformConfig config{.system = "a100-quad", .fidelity = GetParam()};
    on_bench(config, fault, [](Bench& bench) { EXPECT_EQ(stale_messages(bench, true), 0); });
    on_bench(config, fault, [](Bench& bench) { EXPECT_GT(stale_messages(bench, false), 0); });
  }
}

/// None, a short pattern that repeats, or a long one.
Bytes random_enables(Random& random, std::size_t length) {
  Bytes pattern(random.chance(0.4) ? 0 : 1 + random.below(random.chance(0.5) ? 7 : length + 5));
  const double density = random.uniform();
  for (std::uint8_t& enable : pattern) enable = random.chance(density) ? TLM_BYTE_ENABLED : 0;
  return pattern;
}

/// What the transaction's data should be afterwards.
Bytes apply_to(Bytes& array, std::size_t offset, const Transaction& transaction) {
  Bytes data = transaction.data;
  const Bytes& pattern = transaction.enables;
  for (std::size_t byte = 0; byte < data.size(); ++byte) {
    if (!pattern.empty() && pattern[byte % pattern.size()] == 0) continue;
    transaction.is_write() ? array[offset + byte] = data[byte] : data[byte] = array[offset + byte];
  }
  return data;
}

/// Bursts of overlapping accesses, all open at once, must act as they do one by one on `array`.
void compare_with_array(Initiator& initiator, std::uint64_t base, Bytes& array, Random random) {
  for (int burst = 0; burst < 25; ++burst) {
    std::deque<Transaction> transactions;
    std::vector<Bytes> expected;
    for (int n = 0; n < 8; ++n) {
      const std::size_t length = 1 + random.below(random.chance(0.5) ? 24 : 600);
      const std::size_t offset = random.below(array.size() - length + 1);
      const tlm::tlm_command command = random.chance(0.5) ? TLM_WRITE_COMMAND : TLM_READ_COMMAND;
      const Bytes data = random_bytes(random, length);
      transactions.emplace_back(command, base + offset, data, random_enables(random, length));
      expected.push_back(apply_to(array, offset, transactions.back()));
      initiator.begin(transactions.back());
    }
    for (std::size_t n = 0; n < expected.size(); ++n) {
      EXPECT_EQ(Initiator::await(transactions[n]), tlm::TLM_OK_RESPONSE);
      EXPECT_EQ(transactions[n].data, expected[n]) << initiator.name() << ", burst " << burst;
    }
  }
  initiator.flush();
  EXPECT_EQ(initiator.debug(TLM_READ_COMMAND, base, Bytes(array.size())), array);
}

TEST_P(AtEachLevel, ReadsAndWritesOfAnyShapeActAsOnAPlainArray) {
  // The arrays of two initiators share a line, and all lie across the end of a page of packet addresses.
  constexpr std::size_t kArrayBytes = 1501;
  constexpr std::uint64_t kPageEnd = 1 << 27;
  for (const std::uint64_t seed : {1, 2}) {
    const PlatformConfig config{
        .system = "ac922",
        .settings = {"gpu.spray=round_robin",
                     seed == 1 ? "gpu.kernel_packet_bytes=256" : "gpu.kernel_packet_bytes=32"},
        .fidelity = GetParam(),
        .seed = seed,
        .cpu_cache_bytes = 1024};
    on_bench(config, R"({kind = "ber", target = "gpu0.link*", ber = 1e-5})", [&](Bench& bench) {
      bench.memory("gpu1", 4 * kArrayBytes, Calls::Blocking);
      const OutsideMemory& stepwise = bench.memory("gpu2", 4 * kArrayBytes, Calls::NonBlocking);
      std::deque<Bytes> arrays;
      std::uint64_t offset = 0;
      for (const char* from : {"gpu0", "cpu0", "gpu2"}) {
        Initiator& initiator = bench.initiator(from, Calls::NonBlocking);
        for (const std::uint64_t base : {bench.base("gpu0") + kPageEnd - 2000, bench.base("gpu1"),
                                         bench.base("gpu2"), bench.base("cpu0")}) {
          bench.spawn([&, base = base + offset, &array = arrays.emplace_back(kArrayBytes)] {
            compare_with_array(initiator, base, array, Random(seed, std::to_string(base)));
          });
        }
        offset += kArrayBytes;
      }
      bench.run_to_success();
      EXPECT_GT(stepwise.checker.transactions(), 1000);
      EXPECT_TRUE(std::equal(arrays[2].begin(), arrays[2].end(), stepwise.bytes.begin()));
    });
  }
}

TEST_P(AtEachLevel, ACpuReadsFromItsCacheUntilTheOwnerProbesIt) {
  for (const char* system : {"ac922", "gh200-quad"}) {
    SCOPED_TRACE(system);
    on_bench({.system = system, .fidelity = GetParam()}, "", [](Bench& bench) {
      Initiator& cpu = bench.initiator("cpu0");
      Initiator& owner = bench.initiator("gpu0");
      Initiator& peer = bench.initiator("gpu1");
      const std::uint64_t word = bench.base("gpu0") + 4096;
      const auto packets_to_cpu = [&](const std::function<void()>& action) {
        const Count before = bench.total(&PortCounts::packets_rx, "cpu0");
        action();
        for (Initiator* initiator : {&cpu, &owner, &peer}) initiator->flush();
        return bench.total(&PortCounts::packets_rx, "cpu0") - before;
      };
      bench.spawn([&] {
        EXPECT_EQ(packets_to_cpu([&] { owner.store(word, 1); }), 0);
        EXPECT_EQ(packets_to_cpu([&] { EXPECT_EQ(cpu.load(word), 1); }), 1) << "the fill";
        EXPECT_EQ(packets_to_cpu([&] { EXPECT_EQ(cpu.load(word) + cpu.load(word + 120), 1); }), 0) << "hits";
        EXPECT_EQ(packets_to_cpu([&] { EXPECT_EQ(peer.load(word), 1); }), 0) << "reads do not conflict";
        EXPECT_EQ(packets_to_cpu([&] { owner.store(word, 2); }), 1) << "the probe";
        EXPECT_EQ(packets_to_cpu([&] { owner.store(word, 3); }), 0) << "nothing left to probe";
        EXPECT_EQ(cpu.load(word), 3);
        EXPECT_EQ(packets_to_cpu([&] { peer.fetch_and_add(word, 1); }), 1) << "the probe";
        EXPECT_EQ(cpu.load(word), 4);
        EXPECT_EQ(packets_to_cpu([&] { cpu.store(word, 5); }), 1) << "the write's response";
        EXPECT_EQ(packets_to_cpu([&] { EXPECT_EQ(cpu.load(word), 5); }), 0) << "its own write";
        EXPECT_EQ(cpu.fetch_and_add(word, 1), 5);
        EXPECT_EQ(cpu.load(word), 6);
        peer.debug(TLM_WRITE_COMMAND, word, bytes_of(7));
        EXPECT_EQ(cpu.load(word), 7);
      });
      bench.run_to_success();
    });
  }
}

TEST(RemoteMemory, ACacheSavesTrafficOnlyForWhatFitsInIt) {
  for (const auto& [cache_bytes, fetches] : {std::pair(0U, 4 * 64), {1024U, 8}, {512U, 4 * 8}}) {
    on_bench({.system = "gh200-quad", .cpu_cache_bytes = cache_bytes}, "",
             [expected = fetches](Bench& bench) {
               Initiator& cpu = bench.initiator("cpu1");
               bench.spawn([&] {
                 for (int n = 0; n < 4 * 64; ++n) cpu.load(bench.base("gpu1") + n % 64 * 16);
               });
               bench.run_to_success();
               EXPECT_EQ(bench.total(&PortCounts::packets_tx, "cpu1"), expected);
             });
  }
}

TEST(RemoteMemory, ACpuNeverReadsAValueOlderThanOneThatWasFlushed) {
  // Replays on one of the CPU's two links let probes pass the fills that were sent before them.
  on_bench({.system = "ac922", .settings = {"gpu.spray=round_robin"}},
           R"({kind = "ber", target = "cpu0.link0.rx", ber = 2e-4})", [](Bench& bench) {
             constexpr std::uint64_t kLast = 600;
             Initiator& cpu = bench.initiator("cpu0");
             Initiator& gpu = bench.initiator("gpu0");
             const std::uint64_t word = bench.base("gpu0");
             std::uint64_t flushed = 0;
             bench.spawn([&] {
               Random random(1, "pauses");
               for (; flushed < kLast; sc_core::wait(ns(random.below(900)))) {
                 // Or each probe would take its turn on the same link as the fill before it.
                 if (random.chance(0.5)) gpu.store(bench.base("cpu0"), 0);
                 gpu.store(word, flushed + 1);
                 gpu.flush();
                 ++flushed;
               }
             });
             bench.spawn([&] {
               for (std::uint64_t floor = 0; floor < kLast;) {
                 floor = flushed;
                 ASSERT_GE(cpu.load(word), floor);
               }
             });
             bench.run_to_success();
             EXPECT_GT(bench.total(&PortCounts::replays_tx), 10);
           });
}

/// In ps. By default the entry is annotated, so that gpu.entry_latency costs nothing.
Time remote_load_time(const PlatformConfig& config, double annotated_ns = 1000) {
  return std::stoll(in_child([&] {
    Bench bench(config);
    Initiator& gpu = bench.initiator("gpu0");
    constexpr int kLoads = 64;
    sc_core::sc_time sum;
    bench.spawn([&] {
      for (int n = -kLoads; n < kLoads; ++n) {
        Transaction load(TLM_READ_COMMAND, bench.base("gpu1") + 256 * ((n + kLoads) % kLoads), Bytes(8));
        sc_core::sc_time delay = ns(annotated_ns);
        const sc_core::sc_time start = sc_time_stamp() + delay;
        gpu.socket->b_transport(load, delay);
        if (n >= 0) sum += sc_time_stamp() + delay - start;
      }
    });
    bench.run_to_success();
    return std::to_string(sum.value() / kLoads);
  }));
}

TEST(RemoteMemory, ALoadOnHgxH100TakesAboutWhatItDoesOnHardware) {
  const Time round_trip = remote_load_time({.system = "hgx-h100"});
  fmt::print("round trip: {} ns\n", in_units(round_trip, kNanosecond));
  EXPECT_NEAR(in_units(round_trip, kNanosecond), 830, 83);
  EXPECT_EQ(remote_load_time({.system = "hgx-h100", .fidelity = "bit"}), round_trip);
  EXPECT_EQ(remote_load_time({.system = "hgx-h100", .settings = {"sim.window=7ns"}}), round_trip);
}

TEST(RemoteMemory, TheEntryLatencyDelaysAnAccessAndTheWindowDoesNot) {
  const auto load_time_with = [](const std::string& setting) {
    return remote_load_time({.system = "pair", .settings = {setting}}, 0);
  };
  const Time usual = load_time_with("sim.window=auto");
  EXPECT_EQ(load_time_with("sim.window=1ns"), usual);
  EXPECT_NEAR(usual - load_time_with("gpu.entry_latency=10ns"), 40 * kNanosecond, kNanosecond);
}

TEST(RemoteMemory, AccessesWaitForTrainingAndLocalOnesUseNoLink) {
  on_bench({.system = "pair", .settings = {"gpu.entry_latency=10ns"}}, "", [](Bench& bench) {
    Initiator& gpu = bench.initiator("gpu0");
    bench.memory("gpu0", 4096, Calls::Blocking);
    bench.spawn([&] {
      gpu.store(bench.base("gpu0"), 5);
      EXPECT_GT(sc_time_stamp(), sc_core::sc_time(1, sc_core::SC_MS));
      EXPECT_EQ(sc_time_stamp().value(), bench.platform.result().training_time);
      gpu.flush();
      const double start_ns = now_ns();
      EXPECT_EQ(gpu.load(bench.base("gpu0")), 5);
      EXPECT_NEAR(now_ns() - start_ns, 10 + OutsideMemory::kLatencyNs, 1e-4);
    });
    EXPECT_EQ(bench.run_to_success().traffic.packets_delivered, 0);
  });
}

TEST(RemoteMemory, AWriteLargerThanThePostingBufferRunsAtTheLinksRate) {
  on_bench({.system = "pair"}, "", [](Bench& bench) {
    Initiator& gpu = bench.initiator("gpu0");
    bench.spawn([&] {
      Random random(1, "data");
      const Bytes data = random_bytes(random, 2 << 20);
      gpu.flush();
      const double start_ns = now_ns();
      gpu.write(bench.base("gpu1"), data);
      const double posted_ns = now_ns() - start_ns;
      gpu.flush();
      // 25 GB/s, and a header flit for every eight of data.
      const double wire_ns = static_cast<double>(data.size()) / 25 * 9 / 8;
      EXPECT_NEAR(now_ns() - start_ns, wire_ns, 0.02 * wire_ns);
      EXPECT_NEAR(posted_ns, wire_ns / 2, 0.02 * wire_ns);
      EXPECT_TRUE(gpu.debug(TLM_READ_COMMAND, bench.base("gpu1"), Bytes(data.size())) == data);
    });
    bench.run_to_success();
  });
}

}  // namespace
}  // namespace nvlsim::test
