// Whole runs at the flow level: a slice of scripts/compare-levels.sh, faults, and what the level refuses.
#include <gmock/gmock.h>

#include "engine/flow/comparison.h"
#include "nvlsim/data/trace/load.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using enum CollectiveKind;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

Scenario with_fault(const Bench& bench, const Fault& fault) {
  Scenario scenario = scenario_of(bench);
  scenario.faults = {fault_into(scenario, "gpu1.link0", fault)};
  return scenario;
}

void expect_agreement(const Scenario& scenario, int seeds = 1) {
  const Comparison found = compare_levels(scenario, seeds);
  EXPECT_NEAR(found.time_error(), 0, kTimeTolerance);
  EXPECT_TRUE(found.payload_equal_by_gpu);
  EXPECT_NEAR(found.worst_deviation, 0, kCounterTolerance) << found.worst_counter;
}

TEST(FlowAgainstPacket, AgreesOnEveryKindOfFabricAndAlgorithm) {
  for (const Bench& bench : std::vector<Bench>{{.kind = AllGather},
                                               {.kind = AllToAll},
                                               {.system = "dgx2", .algorithm = Algorithm::Tree},
                                               {.kind = ReduceScatter, .algorithm = Algorithm::Nvls},
                                               {.kind = AllGather, .algorithm = Algorithm::Nvls},
                                               {.system = "hgx-b200", .kind = Broadcast},
                                               {.system = "dgx1-v100", .kind = ReduceScatter},
                                               {.system = "dgx2", .kind = AllGather},
                                               {.system = "pcie-gen4", .kind = Reduce},
                                               {"pcie-gen4", {"pcie.path=host_staged"}, AllGather}}) {
    SCOPED_TRACE(bench.system + " " + collective_names()[index(bench.kind)]);
    expect_agreement(scenario_of(bench));
  }
}

TEST(FlowAgainstPacket, SpraysTheSameBytesOverEveryPort) {
  for (const Bench& bench :
       std::vector<Bench>{{.kind = AllToAll},
                          {.system = "dgx2", .kind = AllToAll},
                          {.system = "dgx1-v100", .kind = AllGather},
                          {.algorithm = Algorithm::Nvls},
                          {"dgx2", {"switch.sharp.groups=1"}, AllReduce, Algorithm::Nvls, kMiB / 4}})
    EXPECT_TRUE(compare_levels(scenario_of(bench)).payload_equal_by_port) << bench.system;
}

TEST(FlowAgainstPacket, AgreesWhenDataKeepsTheCrossbarBusyForLong) {
  // A small window soon stops a sender whose responses starve in the switch.
  expect_agreement(
      scenario_of({"hgx-a100", {"gpu.max_outstanding=8192"}, AllGather, Algorithm::Ring, 64 * kMiB}));
}

TEST(FlowAgainstPacket, AgreesWhenResponsesAreOverdueForManyOutputsOrAllTheTime) {
  // A DGX-2's kernels can fill its links, so holding out for responses has no slack to use.
  for (const auto kind : {AllToAll, SendRecv})
    expect_agreement(scenario_of({.system = "dgx2", .kind = kind, .bytes = 4 * kMiB}));
}

TEST(FlowAgainstPacket, IsHeldBackByTheSameParameters) {
  const Bench roomy{.system = "pair", .kind = SendRecv};
  const Time unhindered = run_at(Fidelity::Flow, scenario_of(roomy)).sim_time;
  for (const char* setting :
       {"link.replay.depth_flits=64", "link.credits.data_flits=128", "link.credits.headers=16",
        "gpu.max_outstanding=32", "gpu.kernel_packet_bytes=32", "gpu.writes_per_response=1",
        "gpu.output_buffer_flits=128"}) {
    SCOPED_TRACE(setting);
    const Scenario scenario = scenario_of({"pair", {setting}, SendRecv});
    EXPECT_GT(run_at(Fidelity::Flow, scenario).sim_time, unhindered * 105 / 100);
    EXPECT_NEAR(compare_levels(scenario).time_error(), 0, 2 * kTimeTolerance);
  }
}

TEST(FlowAgainstPacket, AgreesOnANoisyLinkOfEachCode) {
  for (const auto& [generation, ber] : {std::pair("3", 1e-5), {"4", 3e-4}, {"5", 1.5e-3}}) {
    SCOPED_TRACE(generation);
    const Bench bench{"pair", {std::string("link.generation=") + generation}, SendRecv};
    expect_agreement(with_fault(bench, {.kind = FaultKind::Ber, .ber = ber}), 20);
  }
}

TEST(FlowAgainstPacket, WaitsForARecoveryAndGoesOnAtHalfWidth) {
  const Bench bench{"pair", {"topology.links=2"}, SendRecv, Algorithm::Ring, 4 * kMiB};
  const Scenario scenario =
      with_fault(bench, {.kind = FaultKind::LaneDown, .lane = 0, .at = 20 * kMicrosecond});
  const Result packet = run_at(Fidelity::Packet, scenario);
  const Result flow = run_at(Fidelity::Flow, scenario);
  EXPECT_NEAR(compare_results({packet}, {flow}).time_error(), 0, kTimeTolerance);
  EXPECT_TRUE(compare_results({packet}, {flow}).payload_equal_by_gpu);
  EXPECT_EQ(total(flow, &PortCounts::recoveries_succeeded), 2);
  EXPECT_EQ(flow.ports[0].active_lanes, packet.ports[0].active_lanes);
}

TEST(FlowAgainstPacket, SendsAsManyCopiesAfterATrunkHasDied) {
  const ScratchFolder folder;
  const std::string three_leaves_and_two_spines = folder.write("system.toml", R"(
      link.generation = 4
      devices = {gpus = 3, switches = 5}
      wire = [{from = "gpu0", to = "switch0", repeat = 3}, {from = "switch0-2", to = "switch3-4"}])");
  Scenario scenario =
      scenario_of({.system = three_leaves_and_two_spines, .algorithm = Algorithm::Nvls, .bytes = 3 << 16});
  scenario.faults = read_fault_file(
      folder.write("faults.toml", "[[fault]]\nkind = 'link_down'\ntarget = 'switch2.port1'\nat = 'boot'"),
      scenario.system.topology, scenario.parameters());
  EXPECT_TRUE(compare_levels(scenario).payload_equal_by_port);
}

TEST(FlowAgainstPacket, TheComparisonNoticesADifference) {
  const Scenario noisy =
      with_fault({.system = "pair", .kind = SendRecv}, {.kind = FaultKind::Ber, .ber = 1e-5});
  const Scenario larger = scenario_of({.system = "pair", .kind = SendRecv, .bytes = 2 * kMiB});
  const Comparison found =
      compare_results({run_at(Fidelity::Flow, noisy, 1), run_at(Fidelity::Flow, noisy, 2)},
                      {run_at(Fidelity::Flow, larger, 1), run_at(Fidelity::Flow, larger, 2)});
  EXPECT_GT(std::abs(found.time_error()), kTimeTolerance);
  EXPECT_FALSE(found.payload_equal_by_gpu);
  EXPECT_GT(std::abs(found.worst_deviation), kCounterTolerance);
}

TEST(FlowFaults, ADeadLinkIsRoutedRoundAndNoByteCountsTwice) {
  const Bench bench{.settings = {"fabric.on_link_failure=reroute"}, .bytes = 1024 * kMiB};
  const Result healthy = run_at(Fidelity::Flow, scenario_of(bench));
  const Result result =
      run_at(Fidelity::Flow, with_fault(bench, {.kind = FaultKind::LinkDown, .at = kMillisecond}));
  EXPECT_TRUE(result.succeeded());
  EXPECT_THAT(result.events, Contains(Field(&Event::kind, "reroute")));
  EXPECT_GT(result.sim_time, healthy.sim_time * 104 / 100);
  EXPECT_TRUE(compare_results({healthy}, {result}).payload_equal_by_gpu);
}

TEST(FlowFaults, ATraceOfNoiseCostsAMeshNextToNothing) {
  // It makes some rings end a moment after the others, and so gives them the links to themselves.
  for (const auto& [system, ber] :
       {std::pair("a100-quad", 1e-12), {"v100-quad", 1e-12}, {"h100-quad", 1e-6}}) {
    const Bench bench{.system = system, .bytes = 1024 * kMiB};
    const Scenario noisy = with_fault(bench, {.kind = FaultKind::Ber, .ber = ber});
    EXPECT_NEAR(
        in_units(run_at(Fidelity::Flow, noisy).sim_time, run_at(Fidelity::Flow, scenario_of(bench)).sim_time),
        1, 0.001)
        << system;
  }
}

TEST(FlowFaults, AHopelessLinkEndsInFaultAsAtThePacketLevel) {
  for (const auto& [setting, reason] : {std::pair("fabric.on_link_failure=reroute", "cannot reach"),
                                        {"fabric.on_link_failure=abort", "is abort"}}) {
    const Scenario scenario = with_fault({"pair", {setting}}, {.kind = FaultKind::Ber, .ber = 0.02});
    const Result packet = run_at(Fidelity::Packet, scenario);
    const Result flow = run_at(Fidelity::Flow, scenario);
    EXPECT_THAT(packet.failure.value_or(""), HasSubstr(reason));
    EXPECT_THAT(flow.failure.value_or(""), HasSubstr(reason));
    EXPECT_EQ(flow.ports[0].state, packet.ports[0].state);
    EXPECT_NEAR(in_units(flow.sim_time, packet.sim_time), 1, 0.25);
  }
}

TEST(FlowLevel, MovesATebibyteAtTheRateOfAGibibyte) {
  const auto bus_rate = [](std::int64_t bytes) {
    return run_at(Fidelity::Flow, scenario_of({.settings = {"nccl.kernel_limits=false"}, .bytes = bytes}))
        .collectives.at(0)
        .bus_gbytes_per_s();
  };
  EXPECT_NEAR(bus_rate(kMiB * kMiB) / bus_rate(1024 * kMiB), 1, 0.01);
}

TEST(FlowLevel, RefusesOrNamesWhatItCannotRepresent) {
  const auto refusal_of = [](const Scenario& scenario) {
    return refusal([&] { run_at(Fidelity::Flow, scenario); });
  };
  for (const auto& [key, value] : {std::pair<std::string, const char*>("switch.queueing", "fifo"),
                                   {"switch.arbitration_interval", "10ns"},
                                   {"link.power.when_idle", "sleep"},
                                   {"link.replay.timeout", "10ns"}}) {
    EXPECT_THAT(refusal_of(scenario_of({.settings = {key + "=" + value}})), HasSubstr(key));
  }
  EXPECT_THAT(refusal_of(with_fault({}, {.kind = FaultKind::BitFlip})), HasSubstr("bit_flip"));
  EXPECT_THAT(refusal_of({.system = load_resolved_system("pair")}), HasSubstr("synthetic"));

  const Result result = run_at(Fidelity::Flow, scenario_of({.settings = {"switch.arbiter=pim"}}));
  EXPECT_THAT(result.notes, Contains(HasSubstr("switch.arbiter")));
  EXPECT_THAT(to_json(result), testing::Not(HasSubstr("arbitration_stall_ps")));
}

void expect_replay(const std::filesystem::path& trace, Workload workload) {
  const std::size_t operations = workload.collectives.size();
  const System system = load_resolved_system(workload.ranks.size() > 8 ? "gb200-nvl72" : "hgx-h100");
  const Result result =
      run_at(Fidelity::Flow, {.system = system, .work = CollectiveWork{std::move(workload)}});
  EXPECT_EQ(result.failure, std::nullopt) << trace;
  EXPECT_EQ(result.collectives.size(), operations) << trace;
}

TEST(FlowLevel, ReplaysAShippedStep) {
  const std::filesystem::path trace = project_path("traces/moe-step.tar.gz");
  expect_replay(trace, load_workload({.paths = {trace}, .system_gpus = 72}));
}

TEST(FlowLevel, ReplaysEverySampleThatLoads) {
  SKIP_WITHOUT_SAMPLES();
  int replayed = 0;
  for (const auto& format : std::filesystem::directory_iterator(sample_path("traces"))) {
    if (!format.is_directory()) continue;
    for (const auto& sample : std::filesystem::directory_iterator(format)) {
      Workload workload;
      if (refusal([&] { workload = load_workload({.paths = {sample.path()}, .system_gpus = 72}); }) !=
          "accepted")
        continue;
      expect_replay(sample.path(), std::move(workload));
      ++replayed;
    }
  }
  EXPECT_GE(replayed, 20);
}

TEST(FlowLevel, ACrowdThatIsRatedSeldomKeepsItsBottleneckBusy) {
  constexpr int kGpus = 72;
  // The first GPU gets the same bytes in all, in parts that are alike or that each end at another time.
  const auto time_with = [](auto bytes_between) {
    Scenario scenario = scenario_of({.system = "gb200-nvl72", .kind = AllToAll});
    Collective& collective = std::get<CollectiveWork>(scenario.work).workload.collectives[0];
    collective.kernel = KernelKind::Dispatch;
    for (int pair = 0; pair < kGpus * kGpus; ++pair)
      collective.splits.push_back(bytes_between(pair / kGpus, pair % kGpus));
    return static_cast<double>(run_at(Fidelity::Flow, scenario).sim_time);
  };
  const double alike_ps = time_with([](int /*from*/, int to) { return to == 0 ? 36 * kMiB : kMiB; });
  const double apart_ps = time_with([](int from, int to) { return to == 0 ? from * kMiB : kMiB; });
  EXPECT_THAT(apart_ps / alike_ps, testing::AllOf(testing::Ge(0.999), testing::Le(1.04)));
}

}  // namespace
}  // namespace nvlsim::test
