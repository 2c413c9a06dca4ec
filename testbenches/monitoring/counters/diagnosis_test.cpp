// The round trip: inject a fault, print what nvidia-smi would, and diagnose the text alone.
#include "nvlsim/monitoring/diagnosis/diagnosis.h"

#include <cmath>
#include <cstdlib>

#include "monitoring/counters/counter_bench.h"
#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/monitoring/telemetry/wiring.h"
#include "support/files.h"

namespace nvlsim::test {
namespace {

std::string all_smi_text(const Snapshot& snapshot) {
  return smi_text(snapshot,
                  {SmiView::Status, SmiView::Remote, SmiView::Errors, SmiView::LaneErrors, SmiView::Raw});
}

/// The counters are read two control latencies after the end.
Time time_counted(const Result& result) { return result.sim_time + 2 * kMicrosecond; }

Diagnosis diagnose_text_of(const Result& result) {
  return diagnose(evidence_in(all_smi_text(snapshot_at_end(result)), {.elapsed = time_counted(result)}));
}

double log_uniform(Random& random, double least, double most) {
  return least * std::pow(most / least, random.uniform());
}

struct RandomFault {
  Rig rig;
  SyntheticTraffic traffic;
  PortName receiver;
  PortName sender;
  std::optional<double> mean_ber;  // over the link's lanes
  int lanes;
};

/// A rate at which something moves a GPU's counter within the run, now and then or all the time.
double random_ber(int generation, bool is_busy, Random& random) {
  if (generation == 5) return is_busy ? log_uniform(random, 1e-5, 2e-3) : log_uniform(random, 1e-8, 2e-3);
  if (generation == 4) return is_busy ? log_uniform(random, 1e-4, 1e-3) : log_uniform(random, 3e-7, 1e-4);
  return is_busy ? log_uniform(random, 3e-7, 5e-5) : log_uniform(random, 1e-11, 1e-6);
}

RandomFault draw_fault(std::uint64_t seed) {
  static const std::vector<System> systems{
      load_resolved_system("dgx1-p100"),        load_resolved_system("dgx1-v100"),
      load_resolved_system("a100-quad"),        load_resolved_system("hgx-a100"),
      load_resolved_system("h100-pcie-bridge"), load_resolved_system("hgx-h800"),
      load_resolved_system("hgx-b200")};
  Random random(seed, "round trip");
  const System& system = systems[random.below(systems.size())];
  const Topology& topology = system.topology;
  const LinkParameters& link = system.parameters.values().link;
  const std::vector<PortId>& ports = topology.devices[random.below(topology.gpu_count())].ports;
  const PortId near = ports[random.below(
      std::ranges::count_if(ports, [&](PortId port) { return is_nvlink(topology[port].kind); }))];
  const PortId receiver = random.chance(0.5) ? near : topology[near].peer;
  RandomFault drawn{.rig = {.system = system.name, .seed = seed},
                    .traffic = idle_for(kSecond),
                    .receiver = name_of(topology, receiver),
                    .sender = name_of(topology, topology[receiver].peer),
                    .lanes = link.lanes};
  const std::string direction = topology[receiver].name + ".rx";
  const std::string lane = fmt::format("{}.lane{}", direction, random.below(link.lanes));
  if (random.chance(0.3)) {
    const std::array<std::string, 4> others{fault("lane_down", lane), fault("lane_stuck", lane),
                                            fault("link_down", direction),
                                            fault("link_down", direction, "duration = '5us'")};
    drawn.rig.faults = others[random.below(others.size())];
    return drawn;
  }
  const bool is_busy = random.chance(0.4);
  const bool on_one_lane = random.chance(0.3);
  if (is_busy) drawn.traffic = {.load = 0.1 + 0.3 * random.uniform(), .duration = 20 * kMicrosecond};
  const double ber = random_ber(link.generation, is_busy, random);
  // The rate has to hold for all the time that is counted, which generation 5's histogram does from training
  // on.
  drawn.rig.faults =
      ber_fault(on_one_lane ? lane : direction, ber) + (link.generation == 5 ? "at = 'boot'\n" : "");
  drawn.mean_ber = on_one_lane ? ber / link.lanes : ber;
  return drawn;
}

bool has_gpu_counter_moved(const Snapshot& snapshot) {
  bool has_moved = false;
  snapshot.for_each_link([&](PortName port, const LinkReading& link) {
    for (const auto& [slot, value] : link.values) {
      const Counter& row = counter(slot.id);
      const Count background = row.symptom == Symptom::Corrected && row.name.starts_with("raw") ? 3 : 0;
      has_moved |= port.kind == DeviceKind::Gpu && value > background && !row.smi_label.empty() &&
                   row.symptom != Symptom::None && !row.is_ber() && row.form != CounterForm::ByBin;
    }
  });
  return has_moved;
}

/// Of the rate averaged over the lanes.
bool covers(const SuspectLink& suspect, double mean_ber, int lanes) {
  const double ber = suspect.lane ? mean_ber * lanes : mean_ber;
  const Estimate estimate = suspect.ber_if_independent.value_or(*suspect.ber);
  return estimate.low <= ber && ber <= estimate.high.value_or(1);
}

/// NVLSIM_TRIALS asks for more.
TEST(RoundTrip, NamesTheLinkAndDirectionOfARandomFaultAndCoversItsRate) {
  const char* wanted = std::getenv("NVLSIM_TRIALS");
  const int trials = wanted == nullptr ? 80 : std::atoi(wanted);
  int moved = 0;
  int right = 0;
  int estimated = 0;
  int covered = 0;
  for (int seed = 1; seed <= trials; ++seed) {
    const RandomFault drawn = draw_fault(seed);
    const Result result = run_traffic(drawn.rig, drawn.traffic);
    const std::vector<SuspectLink> suspects = diagnose_text_of(result).suspects;
    if (!has_gpu_counter_moved(snapshot_at_end(result))) {
      EXPECT_TRUE(suspects.empty()) << drawn.rig.faults;
      continue;
    }
    ++moved;
    const bool is_right =
        suspects.size() == 1 && ((suspects[0].way == Way::Rx && suspects[0].port == drawn.receiver) ||
                                 (suspects[0].way == Way::Tx && suspects[0].port == drawn.sender));
    const auto tell = [&](std::string_view what) {
      fmt::print("{} on {} with seed {}:\n{}{}", what, drawn.rig.system, seed, drawn.rig.faults,
                 summarize(diagnose_text_of(result)));
    };
    if (!is_right) tell("wrong");
    right += is_right ? 1 : 0;
    if (!is_right || !drawn.mean_ber) continue;
    ++estimated;
    const bool is_covered = suspects[0].ber && covers(suspects[0], *drawn.mean_ber, drawn.lanes);
    if (!is_covered) tell("not covered");
    covered += is_covered ? 1 : 0;
  }
  fmt::print(
      "{} trials: a GPU's counter moved in {}, of which {} were right; {} of {} intervals cover the rate\n",
      trials, moved, right, covered, estimated);
  EXPECT_GE(moved, trials * 2 / 3);
  EXPECT_GE(right, 0.95 * moved);
  // Two standard deviations below 95%.
  EXPECT_GE(covered, 0.95 * estimated - 2 * std::sqrt(0.95 * 0.05 * estimated));
}

/// An interval that always covers would be too wide. Every link is a trial here.
TEST(RoundTrip, TheIntervalMissesAboutOneTimeInTwenty) {
  for (const auto& [system, ber] : {std::pair("hgx-a100", 1e-9), {"hgx-h100", 5e-6}, {"hgx-b200", 2e-9}}) {
    int links = 0;
    int covered = 0;
    for (std::uint64_t seed = 1; links < 300; ++seed) {
      // Fewer than half of the links, so that the others show what is usual.
      const Result result = run_traffic(
          {system, {}, ber_fault("gpu*.link0,2,4,6.rx", ber), Fidelity::Packet, seed}, idle_for(kSecond));
      const std::vector<SuspectLink> suspects =
          diagnose(evidence_in(smi_text(snapshot_at_end(result), {SmiView::Errors, SmiView::LaneErrors}),
                               {.elapsed = time_counted(result)}))
              .suspects;
      ASSERT_GE(suspects.size(), 32);
      for (const SuspectLink& suspect : suspects) covered += covers(suspect, ber, 1) ? 1 : 0;
      links += static_cast<int>(suspects.size());
    }
    fmt::print("{}: {} of {} intervals cover the rate\n", system, covered, links);
    EXPECT_NEAR(static_cast<double>(covered) / links, 0.955, 0.035) << system;
  }
}

TEST(BerEstimate, PoissonBoundsAreThoseOfTheTables) {
  EXPECT_NEAR(poisson_bounds(1).high, 5.572, 0.03);
  // Given one event, a second has the chance mean / 2.
  EXPECT_EQ(poisson_bounds(1).low, 0);
  EXPECT_NEAR(poisson_bounds(2).low, 0.05, 0.001);
  EXPECT_NEAR(poisson_bounds(10).low, 4.795, 0.02);
  EXPECT_NEAR(poisson_bounds(10).high, 18.390, 0.01);
  EXPECT_NEAR(poisson_bounds(100).low, 81.364, 0.01);
}

TEST(Twin, ShowsTheSymptomsOfTheSickMachine) {
  for (const auto& [system, faults] :
       {std::pair("dgx1-v100", ber_fault("gpu2.link0.rx.lane5", 1e-7)),
        {"hgx-h100", ber_fault("gpu1.link7.rx", 2e-5)},
        {"hgx-b200", ber_fault("gpu6.link2.rx", 1e-4)},
        {"a100-quad", fault("lane_down", "gpu1.link3.rx.lane2")},
        {"hgx-a100", fault("link_down", "gpu3.link9")},
        {"hgx-b200",
         fault("link_down", "gpu3.link9.tx", "duration = '5us'\nevery = '50ms'\nuntil = '990ms'")}}) {
    const Result sick = run_traffic({system, {}, faults}, idle_for(kSecond));
    const Diagnosis diagnosis = diagnose_text_of(sick);
    SCOPED_TRACE(faults + diagnosis.fault_file);
    const Result twin =
        run_traffic({system, {}, diagnosis.fault_file, Fidelity::Packet, 2}, idle_for(kSecond));
    EXPECT_EQ(format_smi(snapshot_at_end(twin), {SmiView::Status}),
              format_smi(snapshot_at_end(sick), {SmiView::Status}));
    const SuspectLink& first = diagnosis.suspects.at(0);
    const SuspectLink again = diagnose_text_of(twin).suspects.at(0);
    EXPECT_EQ(again.port, first.port);
    EXPECT_EQ(again.condition, first.condition);
    if (first.condition == LinkCondition::Flapping) {
      EXPECT_NEAR(again.recoveries, first.recoveries, 1);
    } else if (first.condition == LinkCondition::Noisy) {
      EXPECT_EQ(again.place(), first.place());
      EXPECT_NEAR(again.ber->likeliest / first.ber->likeliest, 1, 0.1);
    }
  }
}

TEST(Diagnosis, FindsTheBadTraceOfARealV100AndGivesALowerBound) {
  SKIP_WITHOUT_SAMPLES();
  // The preset numbers this board's links otherwise.
  for (const std::string system : {"", "v100-quad"}) {
    const Diagnosis diagnosis = diagnose(evidence_in(
        read_file(sample_path("counters/errors_v100_bad_trace_FAULT.txt")), {system, 60 * kSecond}));
    ASSERT_EQ(diagnosis.suspects.size(), 1);
    const SuspectLink& suspect = diagnosis.suspects[0];
    EXPECT_EQ(suspect.place(), "gpu2.link0.rx");
    EXPECT_EQ(suspect.peer, port_named("gpu0.link3"));
    EXPECT_NEAR(suspect.ber->low, 65535 / (60 * 206.25e9), 1e-10);
    EXPECT_FALSE(suspect.ber->high);
  }
}

TEST(Diagnosis, TakesTheChangeBetweenTwoReadingsAndBlamesNoBystander) {
  const Result result =
      run_sampled({"hgx-a100",
                   {},
                   ber_fault("gpu0.link0.rx", 1e-9) + fault("ber", "gpu0.link0.rx", "ber = 1e-7\nat = '1s'") +
                       fault("ber", "gpu4.link4.rx", "ber = 1e-9\nduration = '0.5s'")},
                  idle_for(3 * kSecond), kSecond);
  const Host host(result);
  const std::vector<SuspectLink> suspects =
      diagnose(evidence_in(all_smi_text(host.snapshot(2)),
                           {.elapsed = kSecond, .before = all_smi_text(host.snapshot(1))}))
          .suspects;
  ASSERT_EQ(suspects.size(), 1);
  EXPECT_NEAR(suspects[0].ber->likeliest, 1.01e-7, 3e-9);

  const Result lost = run_traffic({"hgx-h100", {}, fault("gpu_down", "gpu4")}, idle_for(20 * kSecond));
  const Diagnosis diagnosis = diagnose(evidence_from(Host(lost), std::nullopt, 0));
  ASSERT_EQ(diagnosis.suspects.size(), 1);
  EXPECT_EQ(diagnosis.fault_file, "[[fault]]\nkind = \"gpu_down\"\ntarget = \"gpu4\"\n");
}

}  // namespace
}  // namespace nvlsim::test
