// Every counter's overflow and clearing.
#include "monitoring/counters/counter_bench.h"
#include "nvlsim/monitoring/telemetry/clearing.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using Id = CounterId;

struct FilledPort {
  Parameters parameters;
  bool on_switch;

  CounterValues read(const PortCounts& counts) const {
    return read_counters(software_view(counts, {&parameters.link, on_switch, parameters.counters}),
                         parameters, on_switch);
  }
};

PortCounts all_at(Count count) {
  PortCounts counts{};
  for (const CounterSpec& spec : counter_specs()) std::ranges::fill(spec.values(counts), count);
  return counts;
}

std::vector<FilledPort> ports_of_each_family(const std::vector<std::string>& settings = {}) {
  std::vector<FilledPort> ports;
  for (const int generation : {2, 4, 5}) {
    std::vector<std::string> all = settings;
    all.push_back(fmt::format("link.generation={}", generation));
    for (const bool on_switch : {false, true})
      ports.push_back({load_resolved_system("pair", all).parameters.values(), on_switch});
  }
  return ports;
}

TEST(Overflow, RegistersStickWhereTheHardwaresDo) {
  const std::vector<FilledPort> ports = ports_of_each_family();
  const PortCounts vast = all_at(Count{1} << 40);
  const auto shows = [&](std::size_t port, Id id) { return ports[port].read(vast).at({id}); };
  for (const Id id : {Id::Replay, Id::Recovery, Id::CrcFlit, Id::CrcData, Id::LaneCrc}) {
    EXPECT_EQ(shows(0, id), 65535);
    EXPECT_EQ(shows(2, id), 0x7FFF'FFFF);
  }
  for (const std::size_t port : {1, 3}) {
    EXPECT_EQ(shows(port, Id::SwitchReplay), 255);
    EXPECT_EQ(shows(port, Id::SwitchRecovery), 1023);
    EXPECT_EQ(shows(port, Id::SwitchLaneCrc), 255);
    EXPECT_EQ(shows(port, Id::SwitchFlit), port == 1 ? 65535 : 0x7FFF'FFFF);
  }
  EXPECT_EQ(shows(3, Id::SwitchEcc), 0x7FFF'FFFF);
  EXPECT_EQ(shows(4, Id::EffectiveErrors), Count{1} << 40);
}

TEST(Overflow, EveryCounterSticksOrWrapsAtAChosenWidth) {
  const std::vector<std::string> narrow{"counters.gpu_error_bits=12", "counters.switch_error_bits=12",
                                        "counters.throughput_bits=12"};
  std::vector<std::string> wrapping = narrow;
  wrapping.emplace_back("counters.error_overflow=wrap");
  constexpr Count kPastTheEnd = 4096 + 2048;
  for (const bool errors_wrap : {false, true}) {
    for (const FilledPort& port : ports_of_each_family(errors_wrap ? wrapping : narrow)) {
      for (const auto& [slot, value] : port.read(all_at(kPastTheEnd))) {
        const bool wraps =
            errors_wrap || (counter(slot.id).symptom == Symptom::None && slot.id != Id::PlrBlocks);
        const bool adds_two_registers = counter(slot.id).symptom == Symptom::Recovery &&
                                        slot.id != Id::RecoveriesSucceeded && slot.id != Id::RecoveriesFailed;
        const Count expected =
            wraps && adds_two_registers ? 0 : port.read(all_at(wraps ? 2048 : 4095)).at(slot);
        EXPECT_EQ(value, expected) << slot_name(slot) << (errors_wrap ? " wrapping" : "");
      }
    }
  }
}

TEST(Clearing, EachCommandClearsItsOwnCountersAndNoOthers) {
  const PortCounts before = all_at(2048);
  for (const FilledPort& port : ports_of_each_family()) {
    const CounterValues kept = port.read(before);
    const CounterValues fresh = port.read({});
    for (const ClearCommand command : {ClearCommand::Errors, ClearCommand::Throughput, ClearCommand::All}) {
      PortCounts baseline{};
      note_clearing(command, port.on_switch, before, baseline);
      for (const auto& [slot, value] : port.read(counted_since(baseline, before))) {
        const bool is_traffic = counter(slot.id).symptom == Symptom::None && slot.id != Id::PlrBlocks;
        const bool is_cleared =
            command == ClearCommand::All ||
            (command == ClearCommand::Errors ? !is_traffic : is_traffic && port.on_switch);
        EXPECT_EQ(value, (is_cleared ? fresh : kept).at(slot)) << slot_name(slot) << " " << index(command);
      }
    }
  }
}

TEST(Clearing, AResetInARunFreesAStuckCounterAtOneEndAndLeavesTheTruth) {
  const Rig rig{"pair", {"link.generation=2"}, ber_fault("gpu0.link0", 1e-7)};
  Result result = run_sampled(rig, idle_for(10 * kSecond), kSecond);
  const Result untouched = result;
  apply_resets(parse_counter_resets({"8s:gpu0"}, scenario_of(rig).system.topology, kSecond), result);
  result = result_from_json(to_json(result));
  const Host host(result);
  const auto crc_errors = [&](const std::string& port, std::size_t second) {
    return shown_at(host.snapshot(second), port, {Id::CrcFlit});
  };
  EXPECT_EQ(crc_errors("gpu0.link0", 7), 65535);
  EXPECT_EQ(crc_errors("gpu0.link0", 8), 0);
  EXPECT_EQ(crc_errors("gpu0.link0", 10), truth(untouched, "gpu0.link0").crc_flit_errors -
                                              port_at(untouched, 0, 8).truth.values.crc_flit_errors);
  EXPECT_EQ(crc_errors("gpu1.link0", 10), 65535);
  EXPECT_EQ(truth(result, "gpu0.link0").crc_flit_errors, truth(untouched, "gpu0.link0").crc_flit_errors);
}

TEST(Clearing, RefusesWhatNoCommandDoes) {
  const Topology topology = load_system("hgx-a100").topology;
  const auto refusal_of = [&](const std::string& text) {
    return refusal([&] { parse_counter_resets({text}, topology, kSecond); });
  };
  EXPECT_EQ(refusal_of("2s:switch*:throughput"), "accepted");
  EXPECT_THAT(refusal_of("2s:gpu0:throughput"), testing::HasSubstr("no command clears only the throughput"));
  EXPECT_THAT(refusal_of("2s:gpu0.link0.rx"), testing::HasSubstr("whole ports"));
  EXPECT_THAT(refusal_of("1.5s"), testing::HasSubstr("a multiple of --sample-every"));
}

}  // namespace
}  // namespace nvlsim::test
