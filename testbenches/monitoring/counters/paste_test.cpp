// Each tool's output as its writer prints it, and the promise that nothing unread passes as healthy.
#include <filesystem>
#include <random>

#include "monitoring/counters/counter_bench.h"
#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/smi_matrix.h"
#include "nvlsim/monitoring/diagnosis/diagnosis.h"
#include "nvlsim/monitoring/telemetry/dcgm_fields.h"
#include "nvlsim/monitoring/telemetry/dcgmi.h"
#include "nvlsim/monitoring/telemetry/metrics.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

std::string case_path(std::string_view name) {
  return project_path("testbenches/monitoring/counters/cases") / name;
}
std::string case_text(std::string_view name) { return read_file(case_path(name)); }

/// `nvidia-smi nvlink -s` on a healthy tray, whose UUIDs are those of the cases.
std::string links_up() {
  const std::string text = case_text("dcgmi-dmon.txt");
  return text.substr(0, text.rfind("ops@"));
}

std::string report_on(const std::string& text, const Circumstances& known = {}) {
  return summarize(check_health(evidence_in(text, known), HealthPolicy::Dcgm));
}

HealthReport report_on_hosts(const std::string& text) {
  std::vector<std::pair<std::string, HealthReport>> hosts;
  for (auto& [name, snapshot] : read_pasted_hosts(text, "paste"))
    hosts.emplace_back(name, check_health(evidence_from(std::nullopt, std::move(snapshot), std::nullopt,
                                                        nullptr, std::nullopt),
                                          HealthPolicy::Dcgm));
  return merge_reports(std::move(hosts));
}

std::string behind(std::string_view prefix, std::string_view text) {
  std::string prefixed;
  for (const std::string_view line : lines_of(text)) prefixed.append(prefix).append(line) += '\n';
  return prefixed;
}

std::string dcgm_series(std::string_view name, std::string_view value, std::string_view labels = "") {
  return fmt::format("DCGM_{}{{gpu=\"2\",hostname=\"tray07\"{}}} {}\n", name, labels, value);
}

using Verdicts = std::vector<std::pair<std::string, std::string>>;

const Verdicts kCaseVerdicts{{"dcgmi-dmon.txt", "faulty: error_count at gpu2; lifetime_count at gpu2"},
                             {"dcgmi-health.txt", "faulty: link_down at gpu3.link5"},
                             {"dcgmi-health.json", "faulty: link_down at gpu1.link4,11"},
                             {"dmesg-xid137.txt", "suspect: xid; not_shown"},
                             {"driver-link-failure.txt", "suspect: driver; not_shown"},
                             {"exporter-mixed-names.txt", "faulty: error_count at gpu0; xid at gpu0"},
                             {"exporter-new-names.txt", "faulty: error_count at gpu0; xid at gpu0"},
                             {"exporter-old-names.txt", "faulty: error_count at gpu0; xid at gpu0"},
                             {"fabric-in-progress.txt", "suspect: fabric_state; not_shown"},
                             {"fabric-manager-fatal.txt", "faulty: sxid"},
                             {"fabric-manager-systemctl.txt", "suspect: sxid; not_shown"},
                             {"fabric-route.xml", "faulty: fabric_state"},
                             {"fabric-unhealthy.txt", "faulty: fabric_state"},
                             {"gen5-old-fields.txt", "unknown: false_zero"},
                             {"prefixed-part.txt", "suspect: crc_errors at gpu2.link0"},
                             {"status-cut-short.txt", "unknown: links_not_shown at gpu2; unread"},
                             {"unbridged-third-gpu.txt", "unknown: link_down at gpu2"},
                             {"utf16-appended.txt", "unknown: unread"},
                             {"xid-follow-on.txt", "suspect: xid; xid; not_shown"},
                             {"xid155.txt", "faulty: xid"}};

/// Beside links that are all up.
Verdicts faults_beside_clean_links() {
  const std::string xid = "[9.1] NVRM: Xid (PCI:0009:01:00): ";
  const std::string health = "| Health Monitor Report |\n| Overall Health | Failure |\n";
  const std::string service = "● nvidia-fabricmanager.service - NVIDIA fabric manager service\n  Active: ";
  return {
      {xid + "108, pid=1, name=job", "suspect: xid"},
      {xid + "121, C2C Link corrected error", "suspect: xid"},
      {xid + "136, NVLink: Link training failed for link 4(0x1, 0x0)", "faulty: xid"},
      {xid + "155, NVLINK: SW Defined Error", "faulty: xid"},
      {xid + "166, x", "suspect: xid"},
      {xid + "170, x", "suspect: xid"},
      {xid + "173, x", "faulty: xid"},
      {xid + "199, of a later driver", "unknown: xid"},
      {xid + "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)", "unknown: xid"},
      {"ops@tray07:~$ " + xid + "74, NVLink: fatal error detected on link 3(0x0)", "faulty: xid"},
      {"nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Severity 1 Engine instance 60",
       "faulty: sxid at switch0"},
      {"[9.1] NVRM: GPU 0009:01:00.0: GPU has fallen off the bus.", "faulty: xid"},
      {"[9.1] NVRM: knvlinkSetDegradedMode: GPU2 marked Degraded. Error originated on linkId 7!",
       "suspect: driver"},
      {"[9.1] nvidia-nvswitch1: Failed to initialize device : -5", "suspect: driver"},
      {"[9.1] NVRM: GPU 0009:01:00.0: RmInitAdapter stopped (0x62:0x40:2015)", "unknown: unread"},
      {"[9.1] pcieport 0009:00:00.0: AER: Uncorrected (Fatal) error received", "unknown: unread"},
      {"Fabric\n State : Completed\n Status : Insufficient Resources", "faulty: fabric_state"},
      {"Fabric\nState: Not Started", "faulty: fabric_state"},
      {"            Summary           : Limited Capacity", "suspect: fabric_state"},
      {"<bandwidth>Degraded</bandwidth>", "faulty: fabric_state"},
      {"Fabric\n State : Completed\n Health\n Cable Check : Pending", "unknown: unread"},
      {"GPU 00000009:01:00.0\n GPU Recovery Action : Reset", "unknown: driver"},
      {"GPU 00000009:01:00.0\n Fan Speed : GPU is lost", "unknown: unread"},
      {"index, fabric.state, fabric.status\n0, Completed, Success\n1, In Progress, [N/A]",
       "suspect: fabric_state"},
      {"[Apr 02 2026 10:41:07] [ERROR] [tid 9] failed to find the GPU handle 5 in the multicast team",
       "suspect: fabric_manager"},
      {service + "failed (Result: exit-code)", "suspect: fabric_manager"},
      {service + "inactive (dead)", "unknown: fabric_manager"},
      {service + "failed\nnv-fabricmanager[7]: WARNING Nothing to do [NV_WARN_NOTHING_TO_DO]",
       "unknown: fabric_manager; fabric_manager"},
      {"#Entity NRELT\nID\nGPU 2 9\nGPU 2 0", "faulty: error_count at gpu2"},
      {"#Entity  DVNAM         NFEL3\nID\nGPU 2    NVIDIA GB200  4", "suspect: crc_errors at gpu2.link3"},
      {"#Entity NVLRPE\nID\nGPU 2 LINK 7 4", "faulty: error_count at gpu2.link7"},
      {"#Entity NLRCVE\nID\nGPU 1 0\nGPU 2 N/A", "unknown: not_shown at gpu2"},
      {"#Entity NLLNKDOWN\nID\nGPU 2 3", "unknown: unknown_counter"},
      {"#Entity NLRCVE NLLRS\nID\nGPU 2 3", "unknown: unread"},
      {"#Entity XIDER FMSTA\nID\nGPU 2 149 4", "faulty: xid at gpu2; fabric_state at gpu2"},
      {health, "faulty: dcgm_health"},
      {health + "| Switch | |\n| -> 9 | Failure |\n| -> Errors | |\n| -> Internal error | Failure |",
       "faulty: dcgm_health at switch9"},
      {health +
           "| GPU | |\n| -> 1 | Failure |\n| -> NVLINK system | Failure |\n| | IMEX daemon status is -3 |",
       "unknown: dcgm_health at gpu1"},
      {"physicalId 9:\n U U D X", "faulty: link_down at switch9.port2"},
      {dcgm_series("FI_DEV_NVLINK_REPLAY_ERROR_L12_TOTAL", "3"), "faulty: error_count at gpu2.link12"},
      {dcgm_series("FI_DEV_FABRIC_HEALTH_MASK", "410"), "faulty: fabric_state at gpu2"},
      {dcgm_series("FI_DEV_XID_ERROR", "154"), "unknown: xid at gpu2"},
      {dcgm_series("FI_DEV_NVLINK_RX_ERROR_TOTAL", "7 1000") +
           dcgm_series("FI_DEV_NVLINK_RX_ERROR_TOTAL", "0 2000"),
       "faulty: error_count at gpu2"},
      {dcgm_series("FI_DEV_NVLINK_OF_A_LATER_VERSION", "3"), "unknown: unknown_counter"},
      {dcgm_series("EXP_XID_ERRORS_COUNT", "1", ",xid=\"74\""), "faulty: xid at gpu2"},
      {dcgm_series("EXP_GPU_HEALTH_STATUS", "10", ",health_watch=\"NVLINK\""),
       "suspect: dcgm_health at gpu2"}};
}

const std::vector<std::string> kUnreadableLines{
    "Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error",
    "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
    "Failed to initialize NVML: Driver/library version mismatch",
    "No devices were found",
    "NVML: Unable to get the NvLink state of link 3",
    "Error: Health watches not enabled. Please enable watches.",
    "dmesg: read kernel buffer failed: Operation not permitted",
    "bash: dcgmi: command not found",
    "RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution",
    "tray07:411:411 [2] transport/nvls.cc:244 NCCL WARN Cuda failure 802 'system not yet initialized'",
    "[E ProcessGroupNCCL.cpp:488] To avoid inconsistency, we are taking the entire process down.",
    "| PCIe                      | Fail - All                                     |",
    "sw1p3s1    down    400G    nvl",
    "Domain State: DEGRADED",
    "GPU 3: Fabric State is Failed (4).",
    "GPU 3's NvLink link 5 is currently down",
    "\t Link 3: <training>",
    "nvlink_crc_errors 41",
    R"(dcgm_nvlink_replay_error_count_total{gpu="0"} 12)",
    R"({"component": "nvlink", "health": "poor"})",
    "GPU0\tX\tNS\tOK",
    "GPU 00000000:3B:00.0: GPU is lost.  Reboot the system to recover this GPU",
    "Only 16 NvLinks are up out of the expected 18",
    "GPU 3 NVLink bandwidth below threshold ERROR",
    "link_downed=3",
    "failed",
    "[...]"};

const std::vector<std::string> kProse{
    "Hi team,",
    "Subject: NVLink errors on node12?",
    "The training job failed twice last night with an NCCL timeout.",
    "We saw an Xid 79 on another node, and I'm worried that a link is down here too.",
    "Is GPU 3 broken?",
    "Training failed twice.",
    "Checked NVLink status on the node that failed.",
    "Status of the links, taken at 10:32",
    "No errors showed up in dmesg.  Nothing in the logs either.  Odd.",
    "Here are the NVLink error counters:",
    "## Fabric failure on tray07",
    "=== nvlink status ===",
    "GPU 0: looks good to me",
    "Link 3: this is the one that I reseated",
    "node12: the slow one",
    "Driver Version: 580.65, CUDA 13.0",
    "<details><summary>Output</summary>",
    "以下是命令的输出",
    "ops@tray07:~$ dmesg | grep -i 'xid\\|error'",
    "[root@tray07 ~]# journalctl -p err",
    "sudo dmesg -T | grep Xid",
    "-- ",
    "Thanks, Sam"};

TEST(Cases, GiveTheirVerdicts) {
  for (const auto& [name, verdict] : kCaseVerdicts)
    EXPECT_EQ(verdict_of(report_on_hosts(case_text(name))), verdict) << name;
  EXPECT_THAT(report_on(case_text("fabric-manager-fatal.txt")),
              HasSubstr("SXid 20034 at 00000000:A4:00.0, Fatal, Link 41"));
  EXPECT_THAT(report_on(case_text("fabric-manager-systemctl.txt")), HasSubstr("SXid 22013"));
  EXPECT_THAT(report_on(case_text("gen5-old-fields.txt")), testing::Not(HasSubstr("nvidia-smi nvlink -e")));
  EXPECT_THAT(summarize(report_on_hosts(case_text("prefixed-part.txt"))), HasSubstr("41547"));
  EXPECT_EQ(verdict_on(links_up() + case_text("fabric-route.xml")), "faulty: fabric_state at gpu1");
  EXPECT_EQ(diagnose(evidence_in(case_text("dcgmi-health.txt"))).suspects.at(0).place(), "gpu3.link5");
}

TEST(Cases, ADisabledLinkIsNotDown) {
  const std::string text = case_text("dcgmi-disabled.txt");
  EXPECT_EQ(verdict_on(text, {"hgx-h100"}), "healthy");
  EXPECT_THAT(report_on(text, {"hgx-h100"}), HasSubstr("gpu0.link16-17: disabled"));
  EXPECT_EQ(verdict_on(text, {"hgx-h100"}, HealthPolicy::Strict), "faulty: link_disabled at gpu0.link16-17");
}

TEST(Cases, ACardWithoutABridgeIsNotSuspect) {
  EXPECT_EQ(verdict_on("GPU0 X NV4 SYS\nGPU1 NV4 X SYS\nGPU2 SYS SYS X\n"), "unknown: topology");
  EXPECT_EQ(
      verdict_on(
          "gpuId 0:\n U U U U U U\ngpuId 1:\n U U U U U U\ngpuId 2:\n U U U U U U\ngpuId 3:\n D D D D D D\n"),
      "suspect: link_down at gpu3.link0-5");
}

TEST(Cases, ReadAsWithoutTheirPrefixesOrInUtf8) {
  std::string plain;
  for (const std::string text = case_text("smi-pdsh.txt"); const std::string_view line : lines_of(text))
    plain.append(line.substr(std::min(line.size(), std::string_view("node01: ").size()))) += '\n';
  EXPECT_THAT(report_on(plain), HasSubstr("Read: link states, error counters, wiring"));
  EXPECT_EQ(report_on(case_text("smi-pdsh.txt")), report_on(plain));
  EXPECT_EQ(report_on(case_text("smi-utf16.txt")), report_on(plain));
  const System pasted = load_system(case_path("topo-srun.txt"));
  EXPECT_EQ(nvlink_matrix(pasted.topology, {0, 1, 2, 3, 4, 5, 6, 7}),
            nvlink_matrix(load_system("dgx1-v100").topology, {0, 1, 2, 3, 4, 5, 6, 7}));
}

TEST(PastedSystem, TakesItsLinksRateFromTheText) {
  const auto link_of = [](const std::string& path, const std::vector<std::string>& settings = {}) {
    return load_system(path, settings).parameters.values().link;
  };
  const LinkParameters card = link_of(case_path("rtx3090-rate.txt"));
  EXPECT_NEAR(card.lanes * card.lane_rate_gbps / 8, 14.062, 1e-9);
  EXPECT_EQ(link_of(case_path("rtx3090-rate.txt"), {"link.lane_rate_gbps=50"}).lane_rate_gbps, 50);
  const ScratchFolder folder;
  const std::string matrix = "GPU0 X NV18\nGPU1 NV18 X\n";
  EXPECT_EQ(link_of(folder.write("hopper.txt", matrix + "GPU0 X OK\nGPU1 OK X\n")).generation, 4);
  EXPECT_EQ(link_of(folder.write("blackwell.txt", matrix + "Link 0: 26.562 GB/s\nLink 1: 53.125 GB/s\n"))
                .generation,
            5);
}

TEST(Readers, FindEachToolsFaultBesideCleanLinks) {
  for (const auto& [text, verdict] : faults_beside_clean_links())
    EXPECT_EQ(verdict_on(links_up() + text), verdict) << text;
}

TEST(Readers, PassWhatAHealthyMachinePrints) {
  std::string fabric = case_text("fabric-route.xml");
  fabric.replace(fabric.find(">True<"), 6, ">False<");
  EXPECT_EQ(verdict_on(fabric), "healthy");
  const std::string grepped =
      "    GPU Fabric GUID      : 0x1\n    Inforom Version\n        Image Version    : G548\n--\n"
      "    Fabric\n        State            : N/A\n        Status           : N/A\n";
  const std::string boot_log =
      "[1.0] ACPI Error: AE_NOT_FOUND\n[2.0] nvidia: module verification failed: tainting kernel\n"
      "[3.0] nvidia-nvlink: Nvlink Core is being initialized\n[4.0] NVRM: loading NVIDIA UNIX Open "
      "Kernel Module\n";
  const std::string dmon =
      "#Entity   TMPTR  NLRCVE  NLXMITB  FMHMSK\nID         C\nGPU 0  41  N/A  N/A  N/A\nGPU 0  41  0  9000  "
      "426\n";
  for (const std::string& text : std::vector<std::string>{
           fabric, case_text("fabric-manager-running.txt"), "fabric.status\nSuccess\nSam\n", grepped,
           "| Health Monitor Report |\n+====+====+\n| Overall Health | Healthy |\n", dmon,
           dcgm_series("FI_DEV_GPU_TEMP", "41") + dcgm_series("FI_DEV_NVLINK_TX_THROUGHPUT_L3", "900"),
           boot_log,
           "[9.1] NVRM: Xid (PCI:0009:01:00): 45, pid=1, name=job, Ch 00000004 caused by previous Xid 31\n",
           "| NVIDIA-SMI 580.65   Driver Version: 580.65 |\n|---+---|\n|   0  NVIDIA GB200   On |   0 |\n",
           "\t Link 0, P2P is supported: true\n\t Link 0: 00000000:C5:00.0\n",
           "\tGPU0\tGPU1\nGPU0\tX\tOK\nGPU1\tOK\tX\n"})
    EXPECT_EQ(verdict_on(links_up() + text), "healthy") << text;
}

TEST(Readers, KnowEveryFieldByEachOfItsNames) {
  for (const Counter& row : catalogue()) {
    if (row.dcgm.id == 0 && row.dcgm.older_id == 0) continue;
    EXPECT_NE(dmon_columns_text(row), "") << row.name;
  }
  for (const char* name : {"DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_L17",
                           "DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_L17_TOTAL", "NFEL17"}) {
    EXPECT_EQ(dcgm_field_named(name).value().slot, CounterSlot{CounterId::CrcFlit});
    EXPECT_EQ(dcgm_field_named(name).value().link, 17);
  }
  EXPECT_EQ(dcgm_field_named("DCGM_FI_DEV_NVSWITCH_LINK_CRC_ERROR_L3_TOTAL").value().slot,
            (CounterSlot{CounterId::SwitchLaneCrc, 3}));
}

TEST(Readers, ATotalCountsUnlessTheLinksAccountForIt) {
  const std::string link = "GPU 2: NVIDIA H200 (UUID: GPU-2)\nLink 4: Replay Errors: ";
  const std::string total = dcgm_series("FI_DEV_NVLINK_REPLAY_TOTAL", "5");
  EXPECT_EQ(verdict_on(total + link + "0"), "faulty: error_count at gpu2");
  EXPECT_EQ(verdict_on(total + link + "5"), "faulty: error_count at gpu2.link4");
}

TEST(Readers, AMatrixNeedsNoSystemWhereItAgreesWithTheLinksStates) {
  const auto matrix = [](int links) {
    return fmt::format("GPU0 X NV{0} NV{0}\nGPU1 NV{0} X NV{0}\nGPU2 NV{0} NV{0} X\n", links);
  };
  EXPECT_EQ(verdict_on(links_up() + matrix(18)), "healthy");
  EXPECT_EQ(verdict_on(links_up() + matrix(16)), "unknown: topology");
}

TEST(Unread, LinesAreCountedAndShown) {
  for (const std::string& line : kUnreadableLines) {
    EXPECT_EQ(verdict_on(links_up() + line), "unknown: unread") << line;
    EXPECT_EQ(verdict_on(links_up(), {.before = links_up() + line}), "unknown: unread") << line;
  }
  const std::string report = report_on("No devices were found\n" + links_up() + "Error: 999\n");
  EXPECT_THAT(report, HasSubstr("2 lines look like"));
  EXPECT_THAT(report, HasSubstr("paste:1: No devices were found\n  paste:79: Error: 999\n"));
}

TEST(Unread, ProseIsNot) {
  for (const std::string& line : kProse)
    EXPECT_EQ(verdict_on(fmt::format("{0}\n{1}{0}", line, links_up())), "healthy") << line;
}

TEST(TwoReadings, ALaterStateReplacesAnEarlierOne) {
  const std::string starting = case_text("fabric-in-progress.txt");
  EXPECT_EQ(verdict_on("Fabric\n State : Completed\n Status : Success\n", {.before = starting}), "healthy");
  EXPECT_EQ(verdict_on(links_up(), {.before = starting}), "suspect: fabric_state");
}

TEST(Hosts, AreJudgedAloneAndNeverMerged) {
  const HealthReport report = report_on_hosts(
      "node1: gpuId 0:\nnode2: gpuId 0:\nnode2: U D\nnode1: U U\n"
      "node2: gpuId 1:\nnode2: U U\nnode3: No devices were found\n");
  EXPECT_EQ(verdict_of(report), "suspect: link_down at gpu0.link1; unread");
  EXPECT_THAT(summarize(report), HasSubstr("node2: gpu0.link1"));
  // Each shows half of the links.
  const auto half = [](int first) {
    return fmt::format("GPU 0: Tesla P100-SXM2-16GB\nLink {}: 20 GB/s\nLink {}: 20 GB/s\n", first, first + 1);
  };
  EXPECT_EQ(report_on_hosts(half(0) + half(2)).verdict, MachineHealth::Healthy);
  EXPECT_EQ(report_on_hosts(behind("0: ", half(0)) + behind("1: ", half(2))).verdict, MachineHealth::Unknown);
  EXPECT_THAT(refusal([] { evidence_in("gpuId 0:\n U D\ngpuId 0:\n U U\n"); }), HasSubstr("two files"));
  EXPECT_THAT(report_on_hosts("DCGM_FI_DEV_XID_ERRORS{gpu=\"0\",Hostname=\"a\"} 0\n"
                              "DCGM_FI_DEV_XID_ERRORS{gpu=\"0\",hostname=\"b\"} 0")
                  .hosts,
              testing::ElementsAre("a", "b"));
}

/// The real outputs that are healthy without --system, or those that are faulty.
std::vector<std::string> real_outputs(bool are_faulty) {
  std::vector<std::string> texts;
  if (!have_samples()) return texts;
  for (const auto& entry : std::filesystem::directory_iterator(sample_path("counters"))) {
    const std::string name = entry.path().stem();
    if (name == "INDEX" || name.ends_with("FAULT") != are_faulty) continue;
    if (const std::string text = read_file(entry.path()); are_faulty || verdict_on(text) == "healthy")
      texts.push_back(text);
  }
  std::ranges::sort(texts);
  return texts;
}

std::vector<std::string> healthy_texts() {
  std::vector<std::string> texts = real_outputs(false);
  texts.push_back(links_up());
  for (const std::string system : {"v100-quad", "h100-pcie-bridge"}) {
    const Snapshot snapshot = snapshot_at_end(run_traffic({system}, idle_for(kMicrosecond)));
    texts.push_back(smi_text(snapshot, {SmiView::Status, SmiView::Remote, SmiView::Errors}));
    texts.push_back(format_exporter(snapshot));
    texts.push_back(format_dcgmi_errors(snapshot.gpus.at(0)));
  }
  return texts;
}

class Shuffler {
 public:
  template <class Items>
  const auto& one_of(const Items& items) {
    return items[random_() % items.size()];
  }

  /// Each behind some prefix, or none, and with prose between them.
  std::string paste_of(std::vector<std::string> parts, bool is_one_host) {
    std::ranges::rotate(parts, parts.begin() + static_cast<int>(random_() % parts.size()));
    std::string text;
    std::string_view prefix = one_of(kPrefixes);
    for (const std::string& part : parts) {
      if (!is_one_host) prefix = one_of(kPrefixes);
      const std::string fence = random_() % 4 == 0 ? "```\n" : "";
      text.append(one_of(kProse)).append("\n").append(fence).append(behind(prefix, part)).append(fence);
    }
    return text + one_of(kProse);
  }

 private:
  static constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"", "", "", "0: ", " 12: ", "node01: ", "dgx: ", "[1,3]<stdout>:", "> ", "2026-04-02T07:30:02Z ",
       "[  12.500000] ", "Apr 02 07:30:02 node12 check[7]: "});

  std::mt19937 random_{1};
};

TEST(Property, AFaultBesideHealthyTextIsNeverHealthy) {
  const std::vector<std::string> healthy = healthy_texts();
  std::vector<std::string> faults = real_outputs(true);
  for (const auto& [name, verdict] : kCaseVerdicts) {
    if (!verdict.starts_with("unknown")) faults.push_back(case_text(name));
  }
  for (const auto& [text, verdict] : faults_beside_clean_links()) {
    if (!verdict.starts_with("unknown")) faults.push_back(text);
  }
  faults.insert(faults.end(), kUnreadableLines.begin(), kUnreadableLines.end());
  Shuffler shuffler;
  int judged = 0;
  const int rounds = 12;
  for (int round = 0; round < rounds; ++round) {
    for (const std::string& fault : faults) {
      // No launcher that nvlsim knows prints these.
      const std::string_view strange = round == 0   ? "worker | "
                                       : round == 1 ? "[job] "
                                       : round == 2 ? "out=> "
                                                    : "";
      const std::string text =
          shuffler.paste_of({shuffler.one_of(healthy), behind(strange, fault)}, round % 2 == 0);
      try {
        EXPECT_NE(report_on_hosts(text).verdict, MachineHealth::Healthy) << "in round " << round << ":\n"
                                                                         << fault;
        ++judged;
      } catch (const InputError&) {
        // The texts are of two machines, and say so.
      }
    }
  }
  EXPECT_GT(judged, rounds * std::ssize(faults) * 3 / 4);
}

TEST(Property, ProseAndPrefixesCostNoTextItsHealthy) {
  Shuffler shuffler;
  for (const std::string& healthy : healthy_texts()) {
    for (int round = 0; round < 12; ++round) {
      const std::string text = shuffler.paste_of({healthy}, true);
      ASSERT_EQ(verdict_of(report_on_hosts(text)), "healthy") << text;
    }
  }
}

}  // namespace
}  // namespace nvlsim::test
