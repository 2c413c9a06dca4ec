// A platform in a process of its own, with checked initiators and memories attached as a test asks for them.
#pragma once

#include <gmock/gmock.h>

#include "hardware/memory/tlm_bench.h"
#include "nvlsim/engine/simulation/child_process.h"
#include "support/files.h"

namespace nvlsim::test {

/// Runs `body` in a process of its own, which prints its failures, and returns its text.
inline std::string in_child(const std::function<std::string()>& body) {
  std::string text = run_in_child([&] {
    std::string said = body();
    return testing::Test::HasFailure() ? "failed" : said;
  });
  EXPECT_NE(text, "failed");
  return text;
}

class Bench {
 public:
  explicit Bench(const PlatformConfig& config) : platform("nvlink", config) {}

  Initiator& initiator(const std::string& endpoint, Calls calls = Calls::Blocking) {
    Initiator& added = initiators_.emplace_back(endpoint.c_str(), calls);
    added.checker.to_target.bind(platform.target_socket(endpoint));
    return added;
  }

  OutsideMemory& memory(const std::string& endpoint, std::size_t bytes, Calls calls) {
    OutsideMemory& added = memories_.emplace_back((endpoint + "_dram").c_str(), bytes);
    platform.memory_socket(endpoint, calls).bind(added.checker.from_initiator);
    return added;
  }

  std::uint64_t base(const std::string& endpoint) const { return platform.region(endpoint).base; }

  void spawn(const std::function<void()>& thread) {
    ++running_;
    sc_core::sc_spawn([this, thread] {
      thread();
      --running_;
    });
  }

  /// Every thread must end, and every socket must have kept the protocol.
  Result run() {
    sc_core::sc_start();
    EXPECT_EQ(running_, 0);
    for (Initiator& each : initiators_)
      EXPECT_THAT(each.checker.broken_rules(), testing::IsEmpty()) << each.name();
    for (OutsideMemory& each : memories_)
      EXPECT_THAT(each.checker.broken_rules(), testing::IsEmpty()) << each.name();
    return platform.result();
  }

  Result run_to_success() {
    Result result = run();
    EXPECT_TRUE(result.succeeded()) << summarize(result);
    return result;
  }

  /// The sum of a count over the ports whose names start with `prefix`.
  Count total(Count PortCounts::*count, std::string_view prefix = "") {
    const Result result = platform.result();
    Count sum = 0;
    for (const auto* ports : {&result.ports, &result.host_ports}) {
      for (const PortRecord& port : *ports) sum += port.id.starts_with(prefix) ? port.truth.values.*count : 0;
    }
    return sum;
  }

  Platform platform;

 private:
  std::deque<Initiator> initiators_;
  std::deque<OutsideMemory> memories_;
  int running_ = 0;
};

inline void on_bench(PlatformConfig config, const std::string& faults,
                     const std::function<void(Bench&)>& body) {
  const ScratchFolder folder;
  if (!faults.empty()) config.fault_file = folder.write("faults.toml", "fault = [" + faults + "]");
  in_child([&] {
    Bench bench(config);
    body(bench);
    return "";
  });
}

}  // namespace nvlsim::test
