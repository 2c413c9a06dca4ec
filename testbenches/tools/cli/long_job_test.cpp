// `run --for`, against Daly's and Young's formulas, the unrolled trace, and the counts of links.
#include <fmt/core.h>

#include <cmath>

#include "nvlsim/data/result/result.h"
#include "support/json_run.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;

constexpr double kHourUs = 3600e6;

class LongJobs : public JsonRun {
 protected:
  LongJobs() { folder.write("step.csv", "op,size,compute_us\nall_reduce,1G,5000\n"); }

  Json job(const std::string& arguments) const { return run("run step.csv " + arguments).at("job"); }

  static std::vector<double> times_of(const Json& result, std::string_view kind) {
    std::vector<double> times;
    for (const Json& event : result.at("events")) {
      if (event.at("kind") == kind) times.push_back(event.at("time_us"));
    }
    return times;
  }
};

/// J. T. Daly, "A higher order estimate of the optimum checkpoint interval for restart dumps" (2006).
double daly_goodput(double interval, double checkpoint, double restart, double mtbf) {
  return interval / (mtbf * std::exp(restart / mtbf) * std::expm1((interval + checkpoint) / mtbf));
}

constexpr const char* kRandomFailures =
    "--system pair --set job.checkpoint_time=5min --set job.restart_time=10min "
    "--fault 'kind=link_down target=gpu0.link0 mtbf=6h duration=1s'";

TEST_F(LongJobs, GoodputAgreesWithDalysFormula) {
  constexpr int kSeeds = 12;
  for (const int minutes : {15, 60, 240}) {
    double sum = 0;
    double squares = 0;
    for (int seed = 1; seed <= kSeeds; ++seed) {
      const double goodput = job(fmt::format("{} --for 2160h --set job.checkpoint_interval={}min --seed {}",
                                             kRandomFailures, minutes, seed))
                                 .at("goodput");
      sum += goodput;
      squares += goodput * goodput;
    }
    const double mean = sum / kSeeds;
    const double error = std::sqrt((squares / kSeeds - mean * mean) / (kSeeds - 1));
    fmt::print("every {} min: {:.4f} +- {:.4f}, by Daly {:.4f}\n", minutes, mean, error,
               daly_goodput(minutes, 5, 10, 360));
    EXPECT_NEAR(mean, daly_goodput(minutes, 5, 10, 360), 3 * error);
    EXPECT_LT(error, 0.01);
  }
}

TEST_F(LongJobs, ASearchFindsYoungsOptimum) {
  folder.write("young.toml", fmt::format(R"(command = "run step.csv --for 2160h {}"
[search]
key = "job.checkpoint_interval"
values = ["5min", "10min", "20min", "30min", "45min", "60min", "80min", "120min", "180min", "360min"]
measure = "goodput"
best = "highest"
)",
                                         kRandomFailures));
  const ProgramExit exit = shell("nvlsim sweep young.toml | tail -1 | cut -d, -f2");
  ASSERT_THAT(exit.output, testing::EndsWith("min\n")) << exit.errors;
  fmt::print("the search finds {}", exit.output);
  const double young = std::sqrt(2 * 5 * 360);
  EXPECT_NEAR(daly_goodput(std::stod(exit.output), 5, 10, 360), daly_goodput(young, 5, 10, 360), 0.01);
}

TEST_F(LongJobs, ADeadTrayCostsARestartAndAnEighthUntilTheRepair) {
  folder.write("ring.csv", "op,size\nall_reduce,16G\n");
  const Json result = run(
      "run ring.csv --system gb200-nvl72 --algorithm ring --protocol simple --for 48h "
      "--set nccl.kernel_limits=false --fault 'kind=switch_down target=switch_tray3 at=10.5h duration=24h'");
  const Json& states = result["job"]["states"];
  EXPECT_EQ(result["job"]["restarts"], 1);
  ASSERT_EQ(states.size(), 2);
  EXPECT_NEAR(states[1]["step_us"].get<double>() / states[0]["step_us"].get<double>(), 9.0 / 8, 0.002);
  fmt::print("{}\n", states.dump());
  EXPECT_EQ(states[1]["cause"], "switch_down switch_tray3");
  // The 24 hours, less the restart and the checkpoints.
  EXPECT_NEAR(states[1]["time_us"].get<double>() / kHourUs, 23.45, 0.05);
  double accounted = result["job"]["goodput"].get<double>() * 48 * kHourUs;
  for (const Json& loss : result["job"]["losses"]) {
    accounted += loss["time_us"].get<double>();
    if (loss["kind"] != "checkpoints" && loss["kind"] != "unfinished") {
      EXPECT_EQ(loss["cause"], "switch_down switch_tray3");
    }
  }
  EXPECT_NEAR(accounted / kHourUs, 48, 1e-6);
  EXPECT_NEAR(result["job"]["lost_us"]["lost_work"].get<double>() / 60e6, 20, 0.1);
}

TEST_F(LongJobs, TheStartupPolicyCanMakeItWaitForTheRepair) {
  const Json waiting =
      job("--system hgx-a100 --for 24h --set fabric.on_startup_failure=abort --set job.repair_time=3h "
          "--fault 'kind=link_down target=gpu1.link2 at=5h'");
  EXPECT_NEAR(waiting["lost_us"]["waiting"].get<double>() / kHourUs, 3, 0.01);
  EXPECT_EQ(waiting["lost_us"]["running_slowly"], 0);
}

/// Each ring takes one link out of each GPU, so five links leave room for five of the six at most.
TEST_F(LongJobs, ADgx1WithADeadLinkLaysTheRingsThatStillFit) {
  const std::string bench =
      "bench all_reduce -b 1G --system dgx1-v100 --algorithm ring --protocol simple "
      "--set nccl.kernel_limits=false --baseline ";
  for (int link = 0; link < 6; ++link) {
    const Json result = run(bench + fmt::format("--fault 'kind=link_down target=gpu0.link{} at=boot'", link));
    EXPECT_THAT(result["slowdown"].get<double>(),
                testing::AllOf(testing::Gt(6.0 / 5 - 0.01), testing::Lt(6.0 / 4 + 0.01)))
        << link;
  }
}

TEST_F(LongJobs, AShortJobAgreesWithTheUnrolledTrace) {
  constexpr int kSteps = 200;
  std::string unrolled = "op,size,compute_us\n";
  for (int step = 0; step < kSteps; ++step) unrolled += "all_reduce,1G,5000\n";
  folder.write("unrolled.csv", unrolled);
  for (const char* faults :
       {"", "--fault 'kind=lane_down target=gpu2.link1.rx.lane0 at=500ms'",
        "--fault 'kind=ber target=gpu2.link1.rx ber=2e-5 at=300ms duration=1s'",
        "--set fabric.on_link_failure=reroute --fault 'kind=link_down target=gpu2.link1 at=1s'"}) {
    const Json whole = run(fmt::format("run unrolled.csv --system hgx-a100 --fidelity flow {}", faults));
    const Json repeated = run(fmt::format("run step.csv --system hgx-a100 --fidelity flow --for {}us {}",
                                          std::llround(whole["sim_time_us"].get<double>()), faults));
    fmt::print("{} steps for {}: {}\n", repeated["job"]["progress"].back()["steps"].dump(), kSteps, faults);
    EXPECT_NEAR(repeated["job"]["steps"].get<double>(), kSteps, 2) << faults;
    for (const char* id : {"gpu0.link0", "gpu2.link1"})
      EXPECT_NEAR(truth(repeated, id, "data_tx_bytes") / truth(whole, id, "data_tx_bytes"), 1, 0.02)
          << faults;
  }
}

TEST_F(LongJobs, AStateLikeOneThatWasSampledTakesTheTimeThatItsOwnSamplingWould) {
  const std::string second =
      "--system hgx-a100 --for 5h --fault 'kind=lane_down target=gpu6.link7.rx.lane0 at=3h' ";
  const Json alone = job(second)["states"].back();
  const Json after =
      job(second + "--fault 'kind=lane_down target=gpu1.link2.rx.lane0 at=1h duration=1h'")["states"].back();
  EXPECT_EQ(after["cause"], alone["cause"]);
  EXPECT_EQ(after["fidelity"], "sampled");
  EXPECT_NEAR(after["step_us"].get<double>() / alone["step_us"].get<double>(), 1, 0.01);
}

TEST_F(LongJobs, ALinkIsDrainedAtTheCheckpointAfterItsCounterPasses) {
  const Json result =
      run("run step.csv --system hgx-a100 --for 24h --set job.drain.counter=crc_flit_errors --set "
          "job.drain.threshold=1000 --set job.repair_time=2h --fault 'kind=ber target=gpu1.link2.rx ber=1e-9 "
          "at=5.5h'");
  const std::vector<double> drains = times_of(result, "drained");
  ASSERT_EQ(drains.size(), 1);
  EXPECT_NEAR(drains[0] / kHourUs, 6.1, 0.001);
  EXPECT_NEAR(times_of(result, "replaced").at(0) / kHourUs, 8.1, 0.001);
  EXPECT_EQ(result["job"]["lost_us"]["lost_work"], 0);
}

TEST_F(LongJobs, AJobThatCannotMakeProgressSaysWhy) {
  for (const auto& [faults, reason] :
       {std::pair("kind=gpu_down target=gpu3 at=2h", "can never make progress from 2"),
        {"kind=port_stall target=gpu3.link0 at=2h", "lets no packet through"},
        {"kind=poison target=gpu3.link0.tx", "poisons"},
        {"kind=poison target=gpu3.link0.tx every=30min duration=1s", "never made progress"}}) {
    const Json result = run(fmt::format("run step.csv --system hgx-a100 --for 720h --fault '{}'", faults));
    EXPECT_EQ(result["status"], "failed") << faults;
    EXPECT_THAT(result.dump(), HasSubstr(reason)) << faults;
  }
}

TEST_F(LongJobs, ARepairThatComesLongAfterTheRunStillComes) {
  const Json result =
      run("run step.csv --system hgx-a100 --for 2160h --fault 'kind=gpu_down target=gpu3 at=2100h "
          "duration=400h'");
  EXPECT_EQ(result["status"], "completed");
  EXPECT_NEAR(result["job"]["lost_us"]["waiting"].get<double>() / kHourUs, 60, 0.01);
}

TEST_F(LongJobs, AMonthOfARackIsSampledEveryFiveMinutes) {
  ASSERT_EQ(nvlsim("run step.csv --system gb200-nvl72 --for 720h --sample-every 5min --out month.json "
                   "--fault 'kind=ber target=gpu9.link3.rx ber=1e-6 at=500h'")
                .status,
            0);
  EXPECT_LT(file("month.json").size(), 100'000'000);
  const auto corrected_at = [&](const std::string& time) {
    return std::stod(shell("nvlsim smi month.json --at " + time +
                           " nvlink -e -i 9 -l 3 | sed -n 's/.*FEC Errors - 1: //p'")
                         .output);
  };
  // Two lanes of 212.5 Gb/s for five minutes.
  EXPECT_NEAR((corrected_at("36005min") - corrected_at("36000min")) / (1e-6 * 425e9 * 300), 1, 0.02);
  EXPECT_LT(corrected_at("499h"), 1e6);
}

TEST_F(LongJobs, AZoomFindsTheFailureAndTheReportDrawsProgress) {
  const Json result =
      run("run step.csv --system hgx-a100 --for 240h --zoom failure --vcd zoom.vcd --out job.json "
          "--fault 'kind=link_down target=gpu1.link2 at=200.5h duration=5h'");
  EXPECT_THAT(result["notes"].dump(), HasSubstr("zoom"));
  EXPECT_THAT(file("zoom.vcd"), HasSubstr("link2"));
  EXPECT_EQ(to_json(result_from_json(file("job.json"))), file("job.json"));
  ASSERT_EQ(nvlsim("report job.json --html job.html").status, 0);
  EXPECT_THAT(file("job.html"), testing::AllOf(HasSubstr("steps done"), HasSubstr("link_down gpu1.link2")));
}

TEST_F(LongJobs, OnlyTheSettingsThatNeitherJobNorStepReadsAreNoted) {
  const Json result = run(
      "run step.csv --system hgx-a100 --for 2h --set job.restart_time=1min --set experts.launch_time=1us");
  EXPECT_THAT(result["notes"].get<std::vector<std::string>>(),
              testing::Contains(HasSubstr("no effect")).Times(1));
  EXPECT_THAT(result["notes"].dump(), HasSubstr("experts.launch_time has no effect"));
}

TEST_F(LongJobs, ACampaignGivesTheDistributionOfGoodput) {
  folder.write("month.toml", R"(command = "run step.csv --for 240h --fidelity flow"
system = "hgx-h100"
seeds = 6
[[fault]]
kind = "link_down"
target = "gpu*"
mtbf = "100h"
duration = "2h"
)");
  const Json goodput = run("campaign month.toml")["groups"][0]["goodput"];
  // Checkpoints take a minute in 61, and each failure half an hour and a restart.
  EXPECT_THAT(goodput["mean"]["value"].get<double>(),
              testing::AllOf(testing::Gt(0.7), testing::Lt(60.0 / 61)));
  EXPECT_LT(goodput["min"]["value"], goodput["mean"]["value"]);
}

TEST_F(LongJobs, WhatIsPastALimitIsRefused) {
  EXPECT_THAT(refusal_of("run step.csv --for 2161h"), HasSubstr("2160"));
  EXPECT_THAT(refusal_of("run step.csv --for 1ms"), HasSubstr("at least one step"));
  EXPECT_THAT(
      refusal_of("run step.csv --for 720h --set job.checkpoint_interval=1ms --set job.checkpoint_time=0"),
      HasSubstr("checkpoints"));
  EXPECT_THAT(refusal_of("run step.csv --for 1h --set job.drain.counter=crc_flitt"), HasSubstr("crc_flit"));
}

}  // namespace
}  // namespace nvlsim::test
