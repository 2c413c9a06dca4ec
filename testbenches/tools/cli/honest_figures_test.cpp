// No output holds a figure that nobody measured, or one that cannot be true.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/result/result.h"
#include "support/program.h"

namespace nvlsim::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

class HonestFigures : public ProgramBench {
 protected:
  HonestFigures() {
    std::filesystem::copy(project_path("testbenches/tools/cli/cases"), folder.path());
    std::filesystem::copy(project_path("testbenches/tools/cli/released"), folder.path());
  }

  nlohmann::json json_of(const std::string& arguments) const {
    return nlohmann::json::parse(nvlsim(arguments + " --json").output);
  }
  Result result_of(const std::string& arguments) const {
    return result_from_json(nvlsim(arguments + " --json").output);
  }
  double us_of(const std::string& arguments) const { return json_of(arguments)["sim_time_us"]; }
};

TEST_F(HonestFigures, TheFlowLevelHasNoIntegrityAndNoLatency) {
  const std::string bench = "bench all_reduce -b 64K --fidelity ";
  const nlohmann::json flow = json_of(bench + "flow");
  EXPECT_EQ(flow["integrity"].dump(), R"({"corrupted":null,"duplicated":null,"lost":null,"reordered":null})");
  EXPECT_EQ(flow["traffic"]["latency_ns"].dump(), R"({"mean":null,"p50":null,"p99":null,"p999":null})");
  EXPECT_EQ(json_of(bench + "packet")["integrity"]["lost"], 0);
  EXPECT_TRUE(json_of("traffic idle")["traffic"]["latency_ns"]["p99"].is_null());

  EXPECT_THAT(nvlsim(bench + "flow").output, HasSubstr("Out of bounds values : not checked\n"));
  EXPECT_THAT(nvlsim(bench + "packet").output, HasSubstr("Out of bounds values : 0 OK\n"));
  EXPECT_THAT(nvlsim("run one-send.csv --fidelity flow").output, HasSubstr("Integrity: not checked"));
}

TEST_F(HonestFigures, AJobThatPoisonHasFailedIsNotOk) {
  const std::string table = nvlsim("bench all_reduce -b 64K --fault 'kind=poison target=gpu0'").output;
  EXPECT_THAT(table, Not(HasSubstr("OK")));
  EXPECT_THAT(table, HasSubstr("Avg bus bandwidth    : not measured"));
}

TEST_F(HonestFigures, ACampaignOfFlowsClaimsNothingOfSilentCorruption) {
  const nlohmann::json groups = json_of("campaign campaign.toml --out new.csv")["groups"];
  EXPECT_EQ(groups[0]["outcomes"]["silently_corrupted"]["trials"], 0);
  EXPECT_THAT(groups[1]["outcomes"]["silently_corrupted"], Each(nullptr));
  EXPECT_TRUE(groups[1]["by_kind"]["ber"]["silently_corrupted"].is_null());
  EXPECT_EQ(groups[1]["by_kind"]["link_down"]["failed"], 1);
  EXPECT_THAT(nvlsim("campaign campaign.toml --out new.csv").output,
              ContainsRegex("silently_corrupted +not checked"));

  const std::string table = file("new.csv");
  const std::vector<std::string_view> rows = lines_of(table);
  const std::vector<std::string_view> head = split(rows[0], ',');
  const auto column = std::ranges::find(head, "corrupted") - head.begin();
  EXPECT_EQ(split(rows[2], ',')[column], "0");
  EXPECT_EQ(split(rows[6], ',')[column], "");
}

TEST_F(HonestFigures, TheZerosThatTheFirstReleaseStoredForFlowsAreNotBelieved) {
  const Result flow = result_from_json(file("flow.json"));
  EXPECT_FALSE(flow.integrity || flow.traffic.latency);
  EXPECT_TRUE(result_from_json(file("samples.json")).integrity.value().intact());
  EXPECT_THAT(nvlsim("report campaign.csv").output, HasSubstr("0 silently corrupted, with 4 not checked"));
  EXPECT_THAT(shell("grep -v ,packet, campaign.csv > flows.csv && nvlsim report flows.csv").output,
              HasSubstr("Silent corruption was not checked"));
}

TEST_F(HonestFigures, AllElseThatTheFirstReleaseStoredIsKept) {
  for (const std::string name : {"result.json", "flow.json", "samples.json", "burn-in.json"}) {
    const nlohmann::json stored = nlohmann::json::parse(file(name));
    const nlohmann::json again = nlohmann::json::parse(to_json(result_from_json(file(name)))).flatten();
    for (const nlohmann::json flat = stored.flatten(); const auto& [path, value] : flat.items()) {
      const bool was_invented =
          stored["fidelity"] == "flow" && (path.starts_with("/integrity") || contains(path, "latency_ns"));
      EXPECT_EQ(again.at(path), was_invented ? nlohmann::json() : value) << name << path;
    }
    EXPECT_EQ(nvlsim("report " + name + " --html report.html").status, 0);
  }
  EXPECT_THAT(nvlsim("report sweep.csv campaign.csv --html report.html").output, HasSubstr("link.latency"));
}

TEST_F(HonestFigures, AFlowsCountOfDiscardsIsAbsentOnceALinkHasDied) {
  const std::string bench = "bench all_reduce -b 1G --system hgx-b200 --fidelity flow";
  EXPECT_EQ(json_of(bench)["ports"][0]["counters"]["discards_tx"], 0);
  EXPECT_FALSE(
      json_of(bench + " --fault 'kind=link_down target=gpu0.link0'")["ports"][0]["counters"].contains(
          "discards_tx"));
}

TEST_F(HonestFigures, ASendTakesAsLongAsItsBytesDidWheneverItsReceiveIsPosted) {
  const Result result = result_of("run victim.csv --system victim-system.toml --fidelity flow");
  ASSERT_EQ(result.collectives.size(), 7);
  for (const CollectiveRecord& send : result.collectives) {
    if (send.ranks == "15 1") continue;
    EXPECT_THAT(send.ranks, ContainsRegex("^(8|9|1[0-3]) 0$"));
    EXPECT_NEAR(in_units(send.duration, kMillisecond), 20, 0.5);
    EXPECT_LT(send.start, kMicrosecond);
  }

  folder.write("late.csv", "op,size,ranks,compute_us\nall_reduce,4,1,5000\nsend,4M,0 1,\n");
  for (const std::string level : {"packet", "flow"}) {
    const auto send_us = [&](const std::string& trace) -> double {
      return json_of(fmt::format("run {} --system pair --fidelity {}", trace, level))["collectives"]
          .back()["time_us"];
    };
    EXPECT_NEAR(send_us("late.csv") / send_us("one-send.csv"), 1, 0.1);
  }
  EXPECT_EQ(result_of("bench all_reduce -b 1K").collectives.at(0).ranks, "0-7");
}

TEST_F(HonestFigures, AStallCountsBeforeItEnds) {
  for (const std::string port : {"", " --rtl gpu0.link0"}) {
    const nlohmann::json result = json_of(
        "run one-send.csv --system crossbar --set gpu.request_timeout=1ms --sample-every 100us "
        "--fault 'kind=port_stall target=switch0.port1.tx at=20us duration=2ms'" +
        port);
    EXPECT_EQ(result["status"], "failed");
    EXPECT_NEAR(result["ports"][0]["truth"]["credit_stall_ps"], 1e9, 1e7) << port;
    EXPECT_LT(result["ports"][0]["wire_use_GBps"]["idle"], 0.02 * 25);
    const nlohmann::json& stalled_ps = result["samples"]["ports"][0]["truth"]["credit_stall_ps"];
    EXPECT_EQ(stalled_ps[5].get<Time>() - stalled_ps[4].get<Time>(), 100 * kMicrosecond);
    EXPECT_NEAR(result["ports"][8]["truth"]["arbitration_stall_ps"], 1e9, 1e7);
  }
}

TEST_F(HonestFigures, OneFlowTimesOutWhileAnotherMoves) {
  const Result result = result_of(
      "run two-sends.csv --fidelity flow --set gpu.request_timeout=100us "
      "--fault 'kind=port_stall target=gpu0.link0 at=1us duration=400us'");
  EXPECT_THAT(result.failure.value_or(""), HasSubstr("gpu0 had no answer from gpu1 for 100 us"));
  EXPECT_NEAR(in_units(result.sim_time, kMicrosecond), 105, 1);
}

TEST_F(HonestFigures, AHealthyTorusKeepsItsOrder) {
  const ProgramExit run = nvlsim("traffic uniform --system torus-4x4.toml --load 0.1 --duration 20us");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.output, HasSubstr("nothing lost, duplicated, reordered or corrupted"));
}

TEST_F(HonestFigures, ALinkWithoutFecPaysForNoDecoder) {
  const std::string load =
      "bench p2p --test latency --system hgx-b200 --set link.fec.code=none --set link.replay.unit=packet";
  EXPECT_EQ(us_of(load), us_of(load + " --set link.fec.latency=0"));
  const std::string coded = "bench p2p --test latency --system hgx-b200";
  EXPECT_GT(us_of(coded), us_of(coded + " --set link.fec.latency=0"));
}

TEST_F(HonestFigures, LateEventsKeepTheirMicroseconds) {
  const std::string summary = nvlsim(
                                  "traffic idle --duration 1h --system pair --fault 'kind=lane_down "
                                  "target=gpu0.link0.rx.lane0 at=20min'")
                                  .output;
  EXPECT_THAT(summary,
              ContainsRegex(" 1200 s .*injected.* 1200.000001[0-9]? s .*recovery.* 1200.000101[0-9]? s"));
}

TEST_F(HonestFigures, AnOutputBufferTakesEveryPacketThatFits) {
  const auto us_with = [&](int flits) {
    return us_of(fmt::format("bench sendrecv -b 1M -g 2 --set gpu.output_buffer_flits={}", flits));
  };
  // A packet is nine flits, and the spray sends two in a row to each link.
  EXPECT_EQ(us_with(24), us_with(18));
  EXPECT_LT(us_with(24), 1.5 * us_with(27));
}

TEST_F(HonestFigures, ASettingThatNothingReadsIsNamed) {
  for (const auto& [arguments, key] : std::vector<std::pair<std::string, std::string>>{
           {"bench all_reduce -b 1K --system pcie-gen4 --set link.ber=1e-3", "link.ber"},
           {"bench all_reduce -b 1K --set link.fec.interleave=4", "link.fec.interleave"},
           {"bench all_reduce -b 1K --set heat.coolant_c=90", "heat.coolant_c"},
           {"traffic uniform --duration 1us --set nccl.channels=2", "nccl.channels"}}) {
    const Result result = result_of(arguments);
    EXPECT_TRUE(result.succeeded());
    EXPECT_THAT(result.notes, Contains(HasSubstr(key + " has no effect on this run")));
  }
}

TEST_F(HonestFigures, CommandsWithoutAResultNameSuchSettingsToo) {
  folder.write("study.toml", "command = 'traffic uniform --duration 1us'\n[set]\n'heat.coolant_c' = 90\n");
  for (const std::string arguments :
       {"bench all_reduce --dry-run --set heat.coolant_c=90",
        "mttf --ber 1e-6 --samples 100 --set heat.coolant_c=90", "topo --set heat.coolant_c=90",
        "validate --system hgx-a100 --set heat.coolant_c=90", "sweep study.toml"}) {
    const ProgramExit run = nvlsim(arguments);
    EXPECT_EQ(run.status, 0) << arguments;
    EXPECT_THAT(run.errors, HasSubstr("heat.coolant_c has no effect")) << arguments;
  }
}

TEST_F(HonestFigures, AHealthyJobThatASettingDoomsIsRefusedWithTheKey) {
  for (const std::string level : {"packet", "flow"}) {
    for (const std::string setting : {"link.replay.timeout=1ns", "gpu.request_timeout=1us"}) {
      const ProgramExit run = nvlsim(
          fmt::format("bench all_reduce -b 64K --system hgx-b200 --fidelity {} --set {}", level, setting));
      EXPECT_EQ(run.status, 2) << level << setting;
      EXPECT_THAT(run.errors, HasSubstr(setting.substr(0, setting.find('='))));
    }
  }
}

TEST_F(HonestFigures, TopoFollowsTheLanes) {
  EXPECT_THAT(nvlsim("topo").output, HasSubstr(" 900 "));
  EXPECT_THAT(nvlsim("topo --set link.lane_rate_gbps=53.125").output, HasSubstr(" 450 "));
  EXPECT_THAT(nvlsim("topo --set link.lanes=4").output, HasSubstr(" 1800 "));
  EXPECT_THAT(nvlsim("topo --set link.lanes=4 --set link.advertised_GBps=25").output, HasSubstr(" 900 "));
}

}  // namespace
}  // namespace nvlsim::test
