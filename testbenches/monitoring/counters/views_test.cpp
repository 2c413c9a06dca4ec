// What the tools print, against real outputs and against the two cases that operators have written up.
#include "monitoring/counters/counter_bench.h"
#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/telemetry/dcgmi.h"
#include "nvlsim/monitoring/telemetry/kernel_log.h"
#include "nvlsim/monitoring/telemetry/metrics.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string real_output(const std::string& name) { return read_file(sample_path("counters/" + name)); }

Snapshot fresh_from_boot(const std::string& system, const std::string& faults = "") {
  return snapshot_at_end(run_traffic({system, {}, faults}, idle_for(kMicrosecond)));
}

TEST(Smi, PrintsASimulatedMachineAsTheRealOnesDidToTheByte) {
  SKIP_WITHOUT_SAMPLES();
  const Snapshot b200 = fresh_from_boot("hgx-b200");
  Snapshot a100 = fresh_from_boot("hgx-a100");
  EXPECT_EQ(format_smi(fresh_from_boot("hgx-h200"), {SmiView::Status}), real_output("status_h200.txt"));
  EXPECT_EQ(format_smi(b200, {SmiView::Status}), real_output("status_b200.txt"));
  EXPECT_EQ(format_smi(b200, {SmiView::Remote, {"0"}}), real_output("remote_b200.txt"));
  EXPECT_EQ(format_smi(fresh_from_boot("hgx-b200", fault("link_down", "gpu2", "at = 'boot'")),
                       {SmiView::Status, {"2"}}),
            real_output("status_b200_all_inactive_FAULT.txt"));
  // These two are of the card with less memory, and of a GPU with another UUID.
  a100.gpus[7].uuid = a100.gpus[0].uuid;
  a100.gpus[0].name = "NVIDIA A100-SXM4-40GB";
  EXPECT_EQ(format_smi(a100, {SmiView::Status, {"7"}}), real_output("status_a100.txt"));
  EXPECT_EQ(format_smi(a100, {SmiView::Errors, {"0"}}), real_output("errors_a100_clean.txt"));
  EXPECT_EQ(format_dcgmi_errors(fresh_from_boot("hgx-h800").gpus[1]), real_output("dcgmi_errors_8link.txt"));
}

TEST(Smi, PrintsARealOutputAgainAsItWasRead) {
  SKIP_WITHOUT_SAMPLES();
  for (const auto& [name, view] : {std::pair("remote_h200.txt", SmiView::Remote),
                                   {"remote_a100.txt", SmiView::Remote},
                                   {"status_h100_pcie_bridged.txt", SmiView::Status},
                                   {"throughput_data_h800_later.txt", SmiView::Data},
                                   {"throughput_raw_h800_later.txt", SmiView::Raw}}) {
    std::string text = real_output(name);
    const std::string printed = format_smi(read_paste(text, name), {view});
    // A terminal shows the tab as eight spaces.
    for (std::size_t at = text.find("        "); at != std::string::npos; at = text.find("        "))
      text.replace(at, 8, "\t");
    EXPECT_EQ(printed, text);
  }
  for (const std::string name : {"dcgmi_status_8link.txt", "dcgmi_status_all_down_FAULT.txt"})
    EXPECT_EQ(format_dcgmi_status(read_paste(real_output(name), name)), real_output(name));
}

TEST(Exporter, WritesTheLinesOfARealTray) {
  SKIP_WITHOUT_SAMPLES();
  std::string real = real_output("exporter_gb200.prom");
  // The exporter has renamed this label since.
  for (std::size_t at = real.find("Hostname"); at != std::string::npos; at = real.find("Hostname"))
    real[at] = 'h';
  const Result result = run_traffic({"gb200-nvl72"}, idle_for(kMicrosecond));
  Snapshot tray = Host(result, 0).snapshot(0);
  for (const auto& [number, gpu] : read_paste(real, "real").gpus) tray.gpus.at(number).bus_id = gpu.bus_id;
  EXPECT_THAT(format_exporter(tray), HasSubstr(real.substr(real.find("# TYPE"))));
}

TEST(KernelLog, WritesTheLinesOfRealDrivers) {
  SKIP_WITHOUT_SAMPLES();
  const auto log_of = [](const std::string& system, const std::string& faults) {
    return format_dmesg(snapshot_at_end(run_traffic({system, {}, faults}, idle_for(20 * kSecond))));
  };
  const auto message_in = [](const std::string& name, std::size_t line) {
    const std::string text(split(real_output(name), '\n').at(line));
    return text.substr(text.find("): ")) + "\n";
  };
  const std::string blackwell = log_of("hgx-b200", fault("link_down", "gpu0.link1,15"));
  for (const std::size_t line : {0, 1, 5})
    EXPECT_THAT(blackwell, HasSubstr(message_in("dmesg_xid149_xid154_FAULT.txt", line)));
  const std::string hopper = log_of("hgx-h100", fault("gpu_down", "gpu4"));
  for (const std::size_t line : {2, 5})
    EXPECT_THAT(hopper, HasSubstr(message_in("dmesg_xid79_sxid20034_FAULT.txt", line)));
  EXPECT_THAT(hopper, Not(HasSubstr("): 74,")));
}

TEST(Smi, ANarrowedLinkShowsItsLowerRateAndUnwiredOnesLookDead) {
  const Snapshot bridged =
      fresh_from_boot("h100-pcie-bridge", fault("lane_down", "gpu0.link3.rx.lane1", "at = 'boot'") +
                                              fault("link_down", "gpu0.link5", "at = 'boot'"));
  const std::string text = format_smi(bridged, {SmiView::Status, {"1"}});
  for (const char* line : {"\t Link 2: 26.562 GB/s\n", "\t Link 3: 13.281 GB/s\n", "\t Link 5: <inactive>\n",
                           "\t Link 17: <inactive>\n"})
    EXPECT_THAT(text, HasSubstr(line));
  EXPECT_THAT(refusal([&] { format_smi(bridged, {SmiView::Status, {"2"}}); }), HasSubstr("expected 0 to 1"));
  EXPECT_THAT(refusal([&] { format_smi(bridged, {SmiView::Status, {}, 18}); }), HasSubstr("links 0 to 17"));
}

TEST(Host, OfARackSeesItsOwnGpusFromZeroAndNoSwitch) {
  Result result = run_traffic({"gb200-nvl72", {}, fault("link_down", "gpu13.link2", "at = 'boot'")},
                              idle_for(kMicrosecond));
  const Snapshot tray = Host(result, 3).snapshot(0);
  EXPECT_EQ(format_smi(tray, {SmiView::Status, {"1"}, 2}),
            "GPU 1: NVIDIA GB200 (UUID: GPU-00000000-0000-0000-0000-000000000013)\n\t Link 2: <inactive>\n");
  EXPECT_EQ(tray.gpus.size(), 4);
  EXPECT_TRUE(tray.switches.empty());
  const Evidence evidence =
      evidence_from(std::nullopt, read_paste(format_smi(tray, {SmiView::Status}), "tray"), std::nullopt,
                    shared_system("gb200-nvl72"), 3);
  EXPECT_EQ(verdict_of(check_health(evidence, HealthPolicy::Dcgm)), "faulty: link_down at gpu13.link2");
  EXPECT_THAT(refusal([&] { Host(result, 18); }), HasSubstr("expected 0 to 17"));

  // As the first release saved it.
  result.gpu_model.clear();
  result.gpu_nodes.clear();
  std::erase_if(result.parameters, [](const auto& each) { return each.first.starts_with("counters."); });
  EXPECT_THAT(format_smi(snapshot_at_end(result), {SmiView::Status, {"13"}, 2}),
              HasSubstr("GPU 13: Generic GPU"));
}

TEST(Host, RefusesAResultThatNoRunCouldLeave) {
  Result result = run_sampled({"crossbar"}, idle_for(kMicrosecond), 0);
  result.ports[0].lane_rate_gbps = 1e300;
  EXPECT_THAT(refusal([&] { snapshot_at_end(result); }), testing::HasSubstr("a link's rate"));
  result.gpu_nodes.pop_back();
  EXPECT_THAT(refusal([&] { Host{result}; }), testing::HasSubstr("gpu7.link0 in a result of 7 GPUs"));
}

TEST(V100Case, CrcErrorsClimbWhileIdleAndStickAndOnlyTrafficBringsReplaysAtTheFarEnd) {
  const Rig rig{"v100-quad", {}, ber_fault("gpu2.link0.rx", 1e-8)};
  const Result idle = run_sampled(rig, idle_for(60 * kSecond), 10 * kSecond);
  const Host host(idle);
  const auto count = [](const Snapshot& snapshot, std::string_view port, CounterId id) {
    return snapshot.link(*port_named(port))->values.at({id});
  };
  // 8 lanes of 25.78125 Gb/s bring 2062.5 errors in a second.
  for (const std::size_t reading : {1, 2, 3})
    EXPECT_NEAR(count(host.snapshot(reading), "gpu2.link0", CounterId::CrcFlit), 20625.0 * reading, 1000);
  const Snapshot stuck = host.snapshot(4);
  EXPECT_THAT(
      format_smi(stuck, {SmiView::Errors, {"2"}, 0}),
      HasSubstr(
          "\t Link 0: Replay Errors: 0\n\t Link 0: Recovery Errors: 0\n\t Link 0: CRC Errors: 65535\n"));
  EXPECT_EQ(count(host.snapshot(6), "gpu2.link0", CounterId::CrcFlit), 65535);
  EXPECT_EQ(count(host.snapshot(6), "gpu0.link2", CounterId::Replay), 0);

  const Snapshot busy = snapshot_at_end(
      run_traffic({"v100-quad", {}, ber_fault("gpu2.link0.rx", 1e-5)}, {.duration = 50 * kMicrosecond}));
  EXPECT_GT(count(busy, "gpu0.link2", CounterId::Replay), 30);
  EXPECT_LT(count(busy, "gpu2.link0", CounterId::Replay), count(busy, "gpu0.link2", CounterId::Replay) / 10);
  EXPECT_EQ(count(busy, "gpu0.link2", CounterId::CrcFlit), 0);
}

TEST(B300Case, AHealthyLinkLooksAlarmingAndIsExplained) {
  // On top of the background, and for ten hours, so that chance cannot move the one digit.
  const Result result =
      run_traffic({"hgx-b300", {}, ber_fault("gpu0.link0.rx.lane0", 6.5e-13)}, idle_for(10 * kHour));
  const std::string text = format_smi(snapshot_at_end(result), {SmiView::Errors, {"0"}});
  for (const char* line : {"Link 0: FEC Errors - 0: 28124999", "Link 0: Raw BER Lane 0: 2061\n",
                           "Link 0: Effective BER: 15e-255\n"})
    EXPECT_THAT(text, HasSubstr(line));
  EXPECT_THAT(text, Not(HasSubstr("Replay")));
  const HealthReport report = check_health(evidence_in(text), HealthPolicy::Strict);
  EXPECT_EQ(report.verdict, MachineHealth::Healthy);
  for (const char* words :
       {"2061, is packed and reads as 8e-13", "codewords without any error", "15e-255 means no errors"})
    EXPECT_THAT(summarize(report), HasSubstr(words));
}

TEST(Exporter, HoppersOlderFieldsAreAbsentOrFalselyZeroAndACheckTrustsNeither) {
  const auto older_crc_lines = [](const std::string& answer) {
    const Rig rig{"h100-quad", {"counters.hopper_older_fields=" + answer}, ber_fault("gpu0.link0.rx", 1e-5)};
    const std::string all = format_exporter(snapshot_at_end(run_traffic(rig, idle_for(kSecond))));
    EXPECT_THAT(verdict_on(all), HasSubstr("crc_errors at gpu0"));
    std::string kept;
    for (const std::string_view line : split(all, '\n')) {
      if (line.starts_with("DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL")) kept += std::string(line) + "\n";
    }
    return kept;
  };
  EXPECT_EQ(older_crc_lines("not_supported"), "");
  EXPECT_EQ(verdict_on(older_crc_lines("zero")), "unknown: false_zero");
  EXPECT_EQ(verdict_on(older_crc_lines("counted")), "suspect: crc_errors at gpu0");
}

TEST(Exports, EachIsReadBackWithTheFaultInIt) {
  for (const std::string system : {"hgx-a100", "hgx-h100", "hgx-b200"}) {
    const Snapshot sick =
        snapshot_at_end(run_traffic({system, {}, fault("link_down", "gpu5.link3.rx")}, idle_for(kSecond)));
    const Snapshot well = fresh_from_boot(system);
    for (const auto format : {format_dcgmi, format_exporter}) {
      EXPECT_THAT(verdict_on(format(sick), {system}),
                  testing::AllOf(testing::StartsWith("faulty"), HasSubstr("gpu5")));
      EXPECT_EQ(verdict_on(format(well), {system}, HealthPolicy::Strict), "healthy");
    }
    EXPECT_THAT(verdict_on(format_smi(well, {SmiView::Status}) + format_dmesg(sick)),
                HasSubstr("xid at gpu5.link3"));
  }
}

}  // namespace
}  // namespace nvlsim::test
