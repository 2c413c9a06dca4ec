// Inference all-reduces, experts, kernels without a size and nccl-tests' command lines, as their users run
// them.
#include <fmt/core.h>

#include "nvlsim/data/result/result.h"
#include "support/json_run.h"

namespace nvlsim::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Inference : public JsonRun {
 protected:
  Json first(const std::string& arguments) const { return run(arguments).at("collectives").at(0); }
  double time_us(const std::string& arguments) const { return first(arguments).at("time_us"); }

  static double sent_by_gpu0(const Json& result) {
    double bytes = 0;
    for (const Json& port : result.at("ports"))
      bytes += port.value("id", "").starts_with("gpu0.") ? port.at("truth").value("data_tx_bytes", 0.0) : 0;
    return bytes;
  }

  /// Ten kernels of this name in a graph, each of 30 us after 50 of compute.
  void write_profile(const std::string& kernel, const std::string& gpu = "NVIDIA H100 80GB HBM3") const {
    Json events = Json::array();
    for (int n = 0; n < 20; ++n) {
      events.push_back({{"ph", "X"},
                        {"cat", "kernel"},
                        {"name", n % 2 == 0 ? "gemm" : kernel},
                        {"tid", 7},
                        {"ts", n / 2 * 80 + n % 2 * 50},
                        {"dur", n % 2 == 0 ? 50 : 30}});
    }
    folder.write("graph.json", Json{{"deviceProperties", {{{"name", gpu}}}},
                                    {"distributedInfo", {{"rank", 0}, {"world_size", 4}}},
                                    {"traceEvents", events}}
                                   .dump());
  }
};

constexpr auto kAllReduces = std::to_array(
    {"one_shot", "one_shot --kernels trtllm", "two_shot", "two_shot --kernels trtllm", "multimem"});

TEST_F(Inference, EachAllReduceGivesTheRightSumsUnderErrors) {
  for (const char* way : kAllReduces) {
    const Result result = result_from_json(
        run(fmt::format("bench all_reduce -b 3 -e 30000 -f 100 -g 6 --fidelity bit --algorithm {} "
                        "--fault 'kind=ber target=gpu1.link* ber=3e-4'",
                        way))
            .dump());
    for (const CollectiveRecord& record : result.collectives) EXPECT_EQ(record.wrong_bytes, 0) << way;
    EXPECT_TRUE(std::ranges::any_of(result.ports, [](const PortRecord& port) {
      return port.truth.values.replays_tx > 0;
    })) << way;
  }
}

TEST_F(Inference, TheWireCarriesEachAllReducesDataAndFlags) {
  constexpr double kBytes = 64 << 10;
  constexpr double kBarrier = 7 * 32;
  const std::array expected{7 * kBytes + 2 * kBarrier, 7 * kBytes, 1.75 * kBytes + 2 * kBarrier,
                            1.75 * kBytes + 2 * kBarrier, 1.125 * kBytes + 2 * kBarrier};
  for (std::size_t n = 0; n < expected.size(); ++n)
    EXPECT_EQ(sent_by_gpu0(run(
                  fmt::format("bench all_reduce -b 64K --fidelity packet --algorithm {}", kAllReduces[n]))),
              expected[n])
        << kAllReduces[n];
}

TEST_F(Inference, TheLevelsAgree) {
  std::vector<std::string> jobs{"dispatch --tokens 16 --kernels trtllm",
                                "combine --tokens 16 --kernels trtllm", "dispatch --tokens 16"};
  for (const char* way : kAllReduces)
    jobs.push_back(fmt::format("all_reduce -b 1M --launch graph --algorithm {}", way));
  for (const std::string& job : jobs) {
    const double packets_us = time_us("bench " + job + " --fidelity packet");
    for (const char* level : {"flow", "sampled"})
      EXPECT_NEAR(time_us("bench " + job + " --fidelity " + level) / packets_us, 1, 0.05) << job << level;
  }
}

TEST_F(Inference, ABarrierWaitsForALateMember) {
  folder.write("late.csv", "op,size,ranks,compute_us\nall_reduce,16,3,100\nall_reduce,16K,0-7,\n");
  for (const char* level : {"packet", "flow"})
    EXPECT_NEAR(run(fmt::format("run late.csv --kernels vllm --launch graph --fidelity {}", level))
                    .value("sim_time_us", 0.0),
                100 + time_us("bench all_reduce -b 16K --kernels vllm --launch graph"), 1)
        << level;
}

TEST_F(Inference, ALibraryPicksBySize) {
  const auto picks = [&](const std::string& arguments) {
    std::vector<std::string> names;
    const Json result = run("bench all_reduce -b 64K -e 256M -f 64 --fidelity flow " + arguments);
    for (const Json& row : result.at("collectives")) names.push_back(row.at("algorithm"));
    return names;
  };
  EXPECT_THAT(picks("--kernels vllm"), ElementsAre("one_shot", "multimem", "nvls"));
  EXPECT_THAT(picks("--kernels vllm --system hgx-a100"), ElementsAre("one_shot", "two_shot", "ring"));
  EXPECT_THAT(picks("--kernels trtllm"), ElementsAre("one_shot", "two_shot", "nvls"));
  EXPECT_THAT(picks("--kernels vllm --system dgx1-v100"), testing::Not(Contains("one_shot")));
  EXPECT_THAT(refusal_of("bench all_reduce --algorithm multimem --system hgx-a100"),
              HasSubstr("switches that reduce"));
}

TEST_F(Inference, ATokenGoesOnceToEachGpuOfItsExperts) {
  const std::string dispatch = "bench dispatch --tokens 64 --fidelity flow --system gb200-nvl72 ";
  EXPECT_EQ(first(dispatch + "-g 2").at("size_bytes"), 64 * 2 * 14336);
  EXPECT_EQ(first(dispatch + "-g 32 -d nvfp4").at("size_bytes"), 64 * 8 * 4032);
  EXPECT_EQ(first(dispatch + "-g 8 -d fp8 --top-k 2").at("size_bytes"), 64 * 2 * 7392);
  const Json hot = first(dispatch + "-g 32 --expert-skew 2");
  EXPECT_GT(hot.value("time_us", 0.0), 2 * time_us(dispatch + "-g 32"));
  EXPECT_EQ(first("bench combine --tokens 3 --hidden 100 --expert-skew 1 --kernels trtllm --fidelity bit")
                .at("wrong_bytes"),
            0);
}

TEST_F(Inference, TracesCarryDispatchAndCombine) {
  folder.write("moe.csv", "op,size\nDispatch,8M\ncombine,8M\n");
  ASSERT_EQ(nvlsim("trace convert moe.csv --gpus 8 --out moe").status, 0);
  const Json rows = run("run moe --kernels trtllm --fidelity flow").at("collectives");
  EXPECT_EQ(rows.at(0).at("op"), "dispatch");
  EXPECT_GT(rows.at(1).value("time_us", 0.0), rows.at(0).value("time_us", 0.0));

  ASSERT_EQ(nvlsim("trace generate decode --model deepseek-v3 --out step").status, 0);
  const Json step = run("run step --kernels trtllm --fidelity flow").at("collectives");
  ASSERT_EQ(step.size(), 2 * 58);
  EXPECT_EQ(step[0].at("size_bytes"), 128 * 8 * 7392);
  EXPECT_NEAR(step[1].value("time_us", 0.0),
              time_us("bench combine --tokens 128 --kernels trtllm --fidelity flow"), 0.01);
}

TEST_F(Inference, AKernelWithoutASizeTakesItsRecordedTimeOnItsOwnSystem) {
  for (const char* kernel :
       {"void vllm::cross_device_reduce_1stage<half, 4>", "allreduce_fusion_kernel_oneshot_lamport",
        "multimem_all_reduce_kernel", "ncclDevKernel_AllGather_RING_LL", "deep_ep::intranode::dispatch<4>"}) {
    write_profile(kernel);
    const Json own = run("run graph.json --fidelity flow");
    // No size takes NCCL 30 us here, as that lies between two of its protocols.
    EXPECT_NEAR(own.value("sim_time_us", 0.0), 800, kernel[0] == 'n' ? 32 : 8) << kernel;
    EXPECT_THAT(own.at("notes").get<std::vector<std::string>>(),
                Contains(HasSubstr("10 kernels have no size")));
    EXPECT_GT(run("run graph.json --fidelity flow --system pcie-gen4").value("sim_time_us", 0.0), 1500)
        << kernel;
  }
  EXPECT_EQ(first("run graph.json --size 3M --fidelity flow").at("size_bytes"), 3 << 20);
  write_profile("cross_device_reduce_2stage", "NVIDIA L40S");
  EXPECT_THAT(refusal_of("run graph.json"), HasSubstr("no preset has the GPU"));
}

TEST_F(Inference, NcclTestsOwnCommandLinesWork) {
  const std::string line = "bench ./build/all_reduce_perf -b 8 -e 3M -n 50 -w 5 -c 0 -d half -o max ";
  const Json one_thread = run(line + "-g 8 -R 1");
  ASSERT_EQ(one_thread.at("collectives").size(), 3);
  EXPECT_EQ(one_thread.at("collectives")[1].at("size_bytes"), (1 << 20) + 8);
  EXPECT_THAT(one_thread.at("notes").get<std::vector<std::string>>(),
              Contains(HasSubstr("registered buffers")));
  const double per_gpu_us = time_us("bench all_reduce -b 8");
  EXPECT_EQ(one_thread.at("collectives")[0].at("time_us"),
            time_us("bench all_reduce -b 8 --launch single-thread"));
  for (const char* launch : {"-g 1", "-t 8", "-g 8 -G 10"})
    EXPECT_EQ(time_us(fmt::format("bench all_reduce_perf -b 8 -e 8 {}", launch)), per_gpu_us) << launch;
  EXPECT_EQ(first("bench all_gather_perf -b 1000 -e 1000 -t 2 -g 2").at("size_bytes"), 960);
  EXPECT_THAT(nvlsim("bench all_reduce_perf -b 1K -e 1K -d half -o max").output,
              HasSubstr("512      half     max"));
  EXPECT_THAT(refusal_of("bench all_reduce_perf -b 8 -e 1T"), HasSubstr("limit"));
  EXPECT_THAT(refusal_of("bench all_reduce_perf -n many"), HasSubstr("-n"));
}

}  // namespace
}  // namespace nvlsim::test
