// Verdicts on real outputs, on typed ones, and on results whose truth is known.
#include <filesystem>

#include "monitoring/counters/counter_bench.h"
#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/telemetry/clearing.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// For the texts that name no GPU.
const std::map<std::string, std::string> kSystemOfSample{{"dcgmi_status_all_down_FAULT", "h100-pcie-bridge"},
                                                         {"dcgmi_status_8link", "hgx-h800"},
                                                         {"dcgmi_errors_8link", "hgx-h800"},
                                                         {"topo_a100_4x_direct", "a100-quad"},
                                                         {"topo_a100_8x", "hgx-a100"},
                                                         {"topo_a800_8x", "hgx-h800"},
                                                         {"topo_b200_8x", "hgx-b200"},
                                                         {"topo_b200_gpu2_off_fabric_FAULT", "hgx-b200"},
                                                         {"topo_bridged_nv3_FAULT", "a100-pcie-bridge"},
                                                         {"topo_dgx1_v100", "dgx1-v100"},
                                                         {"topo_gb200_tray", "gb200-nvl72"},
                                                         {"topo_h100_8x", "hgx-h100"},
                                                         {"topo_h100_pcie_bridged", "h100-pcie-bridge"},
                                                         {"topo_h200_8x_nics", "hgx-h200"}};

/// With a greeting, spaces for tabs, and the line ends of Windows.
std::string as_mailed(const std::string& text) {
  std::string mailed = "\xEF\xBB\xBFHello, here is what it printed:\r\n";
  for (const char c : text) mailed += c == '\t' ? "        " : c == '\n' ? "\r\n" : std::string(1, c);
  return mailed;
}

TEST(RealOutputs, TheFaultyAreFlaggedAndTheHealthyPass) {
  SKIP_WITHOUT_SAMPLES();
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(sample_path("counters"))) {
    const std::string name = entry.path().stem();
    if (name == "INDEX") continue;
    SCOPED_TRACE(name);
    const std::string text = read_file(entry.path());
    const Circumstances known{kSystemOfSample.contains(name) ? kSystemOfSample.at(name) : ""};
    const bool is_faulty = name.ends_with("FAULT");
    for (const HealthPolicy policy : {HealthPolicy::Dcgm, HealthPolicy::Strict})
      EXPECT_THAT(verdict_on(text, known, policy), StartsWith(is_faulty ? "faulty" : "healthy"));
    EXPECT_EQ(verdict_on(as_mailed(text), known), verdict_on(text, known));
    // Without the system it may be unknown, but never wrong.
    const MachineHealth alone = check_health(evidence_in(text), HealthPolicy::Dcgm).verdict;
    EXPECT_TRUE(is_faulty ? alone != MachineHealth::Healthy : alone < MachineHealth::Suspect);
    ++files;
  }
  EXPECT_GE(files, 35);
}

TEST(RealOutputs, TheFindingsNameThePlace) {
  SKIP_WITHOUT_SAMPLES();
  const auto text = [](const std::string& name) {
    return read_file(sample_path("counters/" + name + ".txt"));
  };
  EXPECT_EQ(verdict_on(text("status_v100_two_inactive_FAULT")), "faulty: link_down at gpu3.link3,5");
  EXPECT_EQ(verdict_on(text("topo_b200_gpu2_off_fabric_FAULT"), {"hgx-b200"}), "faulty: topology at gpu2");
  EXPECT_EQ(verdict_on(text("topo_h100_8x"), {"hgx-a100"}), "unknown: topology at gpu0 and gpu1");

  std::string bridged = text("status_h100_pcie_bridged");
  EXPECT_EQ(verdict_on(bridged, {"h100-pcie-bridge"}), "healthy");
  const Evidence wired = evidence_in(bridged + text("remote_h100_pcie_bridged"));
  EXPECT_EQ(wired.now.link(*port_named("gpu0.link13"))->peer, port_named("gpu1.link13"));
  EXPECT_EQ(wired.in_system(*port_named("gpu0.link13")), port_named("gpu0.link9"));
  bridged.replace(bridged.find("Link 13: 26.562 GB/s"), 20, "Link 13: <inactive>");
  EXPECT_EQ(verdict_on(bridged), "faulty: link_down at gpu0.link13");

  std::string data = text("throughput_data_h800_8gpu");
  EXPECT_EQ(verdict_on(text("throughput_data_h800_later"), {.before = data}), "healthy");
  EXPECT_EQ(verdict_on(text("throughput_data_h800_later"), {.before = text("throughput_raw_h800_8gpu")}),
            "healthy");
  EXPECT_EQ(verdict_on(data + text("throughput_raw_h800_8gpu")), "healthy");
  EXPECT_THAT(verdict_on(text("throughput_raw_h800_8gpu"), {.before = text("throughput_data_h800_later")}),
              StartsWith("suspect: raw_below_data"));
  data.replace(data.find("695737216"), 9, "295737216");
  // These switches may multicast, and an A100's cannot.
  EXPECT_EQ(verdict_on(data), "healthy");
  for (std::size_t at = 0; (at = data.find("H800")) != std::string::npos;) data.replace(at, 4, "A800");
  EXPECT_EQ(verdict_on(data), "suspect: payload");
}

std::string one_link(std::string_view gpu, std::string_view label, std::string_view value) {
  return fmt::format("GPU 0: NVIDIA {} (UUID: GPU-1)\n\t Link 4: {}: {}\n", gpu, label, value);
}

TEST(Policies, DcgmsRulesTurnAtTheirThresholds) {
  const auto change = [](std::string_view label, Count from, Count to,
                         HealthPolicy policy = HealthPolicy::Dcgm) {
    const auto text = [&](Count count) { return one_link("A100-SXM4-80GB", label, std::to_string(count)); };
    return verdict_on(text(to), {.elapsed = 60 * kSecond, .before = text(from)}, policy);
  };
  EXPECT_EQ(change("CRC Errors", 7, 7), "healthy");
  EXPECT_EQ(change("CRC Errors", 7, 8), "suspect: crc_errors at gpu0.link4");
  EXPECT_EQ(change("CRC Errors", 7, 6006), "suspect: crc_errors at gpu0.link4");
  EXPECT_EQ(change("CRC Errors", 7, 6007), "faulty: crc_rate at gpu0.link4");
  EXPECT_EQ(change("CRC Errors", 65535, 65535), "faulty: saturated at gpu0.link4");
  EXPECT_EQ(change("Replay Errors", 0, 1), "faulty: error_count at gpu0.link4");
  EXPECT_EQ(change("Recovery Errors", 5, 0), "faulty: error_count at gpu0.link4")
      << "DCGM takes a reset for a change";
  EXPECT_EQ(change("CRC Errors", 7, 7, HealthPolicy::DcgmLifetime), "faulty: lifetime_count at gpu0.link4");
  EXPECT_EQ(change("CRC Errors", 7, 7, HealthPolicy::Strict), "faulty: any_error at gpu0.link4");

  const auto blackwell = [](std::string_view label, std::string_view value) {
    return verdict_on(one_link("B200", label, value));
  };
  EXPECT_EQ(blackwell("Effective BER", "1e-12"), "healthy");
  EXPECT_EQ(blackwell("Effective BER", "2e-12"), "faulty: effective_ber at gpu0.link4");
  EXPECT_EQ(blackwell("Symbol BER", "1e-30"), "faulty: symbol_ber at gpu0.link4");
  EXPECT_EQ(blackwell("Link recovery successful events", "1"), "suspect: lifetime_count at gpu0.link4");
  EXPECT_EQ(blackwell("Link recovery failed events", "1"), "faulty: lifetime_count at gpu0.link4");
  EXPECT_EQ(blackwell("Replay Errors", "0"), "unknown: false_zero");
  EXPECT_EQ(blackwell("Novel Errors", "0.0"), "unknown: not_shown");
  EXPECT_EQ(blackwell("Novel Errors", "3"), "unknown: unknown_counter; not_shown");
}

TEST(Invariants, ReplaysNeedAnErrorAtOneEnd) {
  const auto gpu = [](int number, int replays, int crc_errors) {
    return fmt::format(
        "GPU {0}: Generic GPU (UUID: GPU-{0})\n Link 0: Remote Device 00000000:0{1}:00.0: Link 0\n Link 0: "
        "Replay Errors: {2}\n Link 0: CRC Errors: {3}\n",
        number, 1 - number, replays, crc_errors);
  };
  EXPECT_THAT(verdict_on(gpu(0, 9, 0) + gpu(1, 0, 0)), HasSubstr("unmatched_replays at gpu0.link0"));
  EXPECT_THAT(verdict_on(gpu(0, 9, 0) + gpu(1, 0, 9)), testing::Not(HasSubstr("unmatched_replays")));
}

TEST(PastedText, ThatShowsTooLittleIsUnknown) {
  const auto metric = [](std::string_view name, std::string_view value) {
    return fmt::format(R"(DCGM_FI_DEV_{}{{gpu="0",UUID="GPU-1",modelName="NVIDIA H200"}} {}{})", name, value,
                       "\n");
  };
  const auto gpu = [](std::string_view name, std::string_view lines) {
    return fmt::format("GPU 0: NVIDIA {} (UUID: GPU-1)\n{}", name, lines);
  };
  const std::vector<std::string> texts{
      gpu("H200", ""),
      gpu("H200", " Link 0: 26.562 GB/s\n Link 1: 26.562 GB/s\n"),
      gpu("A100 80GB PCIe", "NVML: Unable to retrieve NVLink information as all links are inActive\n"),
      "[    1.000000] usb 1-1: new device\n",
      "[ 9.1] NVRM: Xid (PCI:0000:01:00): 13, Graphics Exception\n",
      metric("NVLINK_BANDWIDTH_TOTAL", "0") + metric("XID_ERRORS", "0"),
      metric("NVLINK_ERROR_DL_CRC", "9223372036854775794")};
  for (const std::string& text : texts) EXPECT_THAT(verdict_on(text), StartsWith("unknown")) << text;
}

TEST(PastedText, IsReadThroughQuotesColoursAndOddBlanks) {
  EXPECT_EQ(verdict_on("$ nvidia-smi nvlink -e\r> \x1b[1mGPU 0\x1b[0m: NVIDIA H200 (UUID: GPU-1)\r> Link "
                       "4:\tCRC  Errors: 2\r"),
            "suspect: crc_errors at gpu0.link4");
  EXPECT_EQ(
      verdict_on("May 1 host kernel: NVRM:\xC2\xA0Xid (PCI:0000:91:00): 79, GPU has fallen off the bus."),
      "faulty: xid; not_shown");
}

TEST(PastedText, OfTwoReadingsMayDifferInLetterCaseAndInItsDevices) {
  const std::string text = one_link("H200", "CRC Errors", "7");
  EXPECT_EQ(verdict_on(text, {.before = "GPU 0: NVIDIA H200 (UUID: gpu-1)\nLink 4: CRC Errors: 7"}),
            "healthy");
  EXPECT_THAT(
      verdict_on(text, {.before = R"(DCGM_FI_DEV_NVLINK_ECC_DATA_ERROR_COUNT_TOTAL{nvswitch="0"} 5)"}),
      StartsWith("suspect: crc_errors"));
}

TEST(PastedText, OfNoKnownFormatOrBrokenIsRefused) {
  const auto refusal_of = [](const std::string& text, const Circumstances& known = {}) {
    return refusal([&] { evidence_in(text, known); });
  };
  for (const std::string text :
       {"", "\n\n", "all links are fine", "{}", "op,size\nall_reduce,1M\n", "GPU 0: looks good to me",
        "| a | b |", "node_load1{cpu=\"0\"} 1", "\x01\xff\xfe"})
    EXPECT_THAT(refusal_of(text), HasSubstr("expected a result of nvlsim, or output")) << text;
  const std::string seven = one_link("H200", "CRC Errors", "7");
  EXPECT_THAT(refusal_of(one_link("H200", "CRC Errors", "1,234")),
              HasSubstr("paste:2: crc_flit: found '1,234'"));
  EXPECT_THAT(refusal_of(one_link("H200", "CRC Errors", "-1")), HasSubstr("from 0 up"));
  EXPECT_THAT(refusal_of(seven + one_link("H200", "CRC Errors", "8")), HasSubstr("two files"));
  EXPECT_THAT(refusal_of(seven + "GPU 0: NVIDIA H200 (UUID: GPU-2)"), HasSubstr("one host"));
  EXPECT_THAT(refusal_of("Link 0: 25 GB/s"), HasSubstr("before any GPU"));
  EXPECT_THAT(refusal_of("gpuId 0:\n U U Q"), HasSubstr("U, D, X or _"));
  EXPECT_THAT(refusal_of(seven, {"hgx-a100"}), HasSubstr("generation 4; hgx-a100 has generation 3"));
}

/// "caught after 1.5 s"
std::vector<std::string> reckonings(const Result& result, HealthPolicy policy) {
  const Host host(result);
  const HealthReport report = check_health(host, host.last_reading(), policy);
  std::vector<std::string> texts;
  for (const TruthCheck& each : *report.truth)
    texts.push_back(detection_names()[index(each.detection)] +
                    (each.delay ? fmt::format(" after {} s", in_units(*each.delay, kSecond)) : ""));
  return texts;
}

TEST(Truth, SaysWhatAPolicyCaughtWhatItMissedAndWhereItCriedWolf) {
  using testing::ElementsAre;
  const auto idle_run = [](const Rig& rig) { return run_sampled(rig, idle_for(8 * kSecond), 2 * kSecond); };
  // An idle GPU cannot see what it sends badly; only the switch can.
  const Result two_faults = idle_run({"crossbar",
                                      {},
                                      fault("ber", "gpu1.link0.rx", "ber = 1e-9\nat = '2.5s'") +
                                          fault("ber", "gpu2.link0.tx", "ber = 1e-10\nat = '5s'")});
  EXPECT_THAT(reckonings(two_faults, HealthPolicy::Dcgm), ElementsAre("caught after 1.5 s", "missed"));
  EXPECT_THAT(reckonings(two_faults, HealthPolicy::Strict),
              ElementsAre("caught after 1.5 s", "caught after 1 s"));
  EXPECT_THAT(reckonings(idle_run({"pair"}), HealthPolicy::Strict), ElementsAre());
  EXPECT_THAT(reckonings(idle_run({"pair", {"link.ber=1e-11"}}), HealthPolicy::Strict),
              ElementsAre("false_alarm", "false_alarm"));
}

TEST(Truth, AResetDoesNotHideAnAlarmFromAMonitorThatWasWatching) {
  const Rig rig{"pair", {}, fault("ber", "gpu1.link0.rx", "ber = 1e-8\nduration = '1s'")};
  Result result = run_sampled(rig, idle_for(4 * kSecond), kSecond);
  apply_resets(parse_counter_resets({"3s"}, scenario_of(rig).system.topology, kSecond), result);
  EXPECT_EQ(verdict_on(format_smi(snapshot_at_end(result), {SmiView::Errors})), "healthy");
  EXPECT_THAT(reckonings(result, HealthPolicy::Dcgm), testing::ElementsAre("caught after 1 s"));
}

TEST(Truth, HealthyTrafficRaisesNoAlarmAtAnySample) {
  for (const std::string system :
       {"dgx1-v100", "ac922", "dgx2", "hgx-h100", "hgx-b200", "h100-pcie-bridge"}) {
    const Result result = run_sampled({system}, {.load = 0.9, .duration = 3 * kMicrosecond}, kMicrosecond);
    const Host host(result);
    EXPECT_EQ(verdict_of(check_health(host, host.last_reading(), HealthPolicy::Strict)), "healthy") << system;
    EXPECT_EQ(verdict_on(smi_text(snapshot_at_end(result), {SmiView::Status, SmiView::Remote, SmiView::Errors,
                                                            SmiView::Data, SmiView::Raw})),
              "healthy")
        << system;
  }
}

}  // namespace
}  // namespace nvlsim::test
