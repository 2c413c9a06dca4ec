// What no result may show, whatever the system, the job and the faults. NVLSIM_TRIALS=N tries more.
#include <cstdlib>

#include "engine/faults/random_trial.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/engine/flow/limits.h"

namespace nvlsim::test {
namespace {

std::uint64_t trial_count(std::uint64_t usual) {
  const char* const wanted = std::getenv("NVLSIM_TRIALS");
  return wanted == nullptr ? usual : parse_integer(wanted);
}

/// Jobs whose ranks call at different times, on wirings of up to five hops.
class RandomJob {
 public:
  explicit RandomJob(std::uint64_t number) : random_(number, "job") {
    gpus_ = 2 * (1 + below(3));
    const int half = gpus_ / 2;
    const int links = 1 + below(2);
    const std::array wirings{
        fmt::format("wire = [{{from = 'gpu*', to = 'gpu*', links = {}}}]", links),
        fmt::format("devices.switches = {}\nwire = [{{from = 'gpu*', to = 'switch*'}}]", links),
        fmt::format(
            "devices.switches = 6\nwire = [{{from = 'gpu0-{}', to = 'switch0', links = 2, repeat = 2}},"
            "{{from = 'switch0', to = 'switch2-3'}}, {{from = 'switch2-3', to = 'switch4', links = {}}},"
            "{{from = 'switch4', to = 'switch5', links = 2}}, {{from = 'switch5', to = 'switch1'}}]",
            half - 1, links)};
    const std::string& wiring = wirings[below(3)];
    rig.system = folder_.write("system.toml", fmt::format("link.generation = {}\ndevices.gpus = {}\n{}",
                                                          1 + below(5), gpus_, wiring));
    rig.seed = number;
    for (const char* setting :
         {"nccl.kernel_limits=false", "nccl.launch_time=100ns", "nccl.buffer_bytes=96K", "gpu.spray=adaptive",
          "gpu.max_outstanding=40", "link.replay.depth_flits=64"}) {
      if (random_.chance(0.4)) rig.settings.emplace_back(setting);
    }
  }

  Workload workload(int least_bytes, Time longest_pause) {
    using enum CollectiveKind;
    Workload made{.ranks = std::vector<std::vector<Step>>(gpus_)};
    for (std::uint32_t n = 0; n < 4; ++n) {
      const auto kind = static_cast<CollectiveKind>(below(index(Send) + 1));
      std::vector<int> members(gpus_);
      std::iota(members.begin(), members.end(), 0);
      std::ranges::shuffle(members, random_);
      if (kind == Send) members.resize(2);
      Collective collective{kind, least_bytes + 64 * below(4000), n, below(static_cast<int>(members.size()))};
      if (kind == AllToAll && random_.chance(0.5)) gather_at_root(collective);
      for (const int rank : members) {
        std::vector<Step>& steps = made.ranks[rank];
        steps.push_back({random_.chance(0.3) ? static_cast<Time>(random_.uniform() * longest_pause) : 0, n});
        if (steps.size() > 1) steps.back().after = {static_cast<std::uint32_t>(steps.size() - 2)};
      }
      made.groups.push_back(members);
      made.collectives.push_back(collective);
    }
    return made;
  }

  std::string any_fault(Time at, Time duration) {
    const std::array kinds{"port_stall", "port_stall", "link_down", "lost_acks", "lost_credits", "lane_down"};
    const std::string kind = kinds[below(kinds.size())];
    const char* way = below(2) == 0 ? "rx" : "tx";
    return fault(kind,
                 fmt::format("gpu{}.link0.{}{}", below(gpus_), way, kind == "lane_down" ? ".lane0" : ""),
                 fmt::format("at = '{}'\nduration = '{}'", exact_time(at), exact_time(duration)));
  }

  int below(std::size_t bound) { return static_cast<int>(random_.below(bound)); }

  Rig rig;

 private:
  void gather_at_root(Collective& collective) const {
    collective.splits.resize(gpus_ * gpus_);
    for (int member = 0; member < gpus_; ++member)
      collective.splits[member * gpus_ + collective.root] = collective.bytes / gpus_;
  }

  Random random_;
  ScratchFolder folder_;
  int gpus_;
};

Result run_job(const Rig& rig, Fidelity level, const Workload& workload) {
  Scenario scenario = scenario_of(rig);
  scenario.fidelity = level;
  scenario.work = CollectiveWork{.workload = workload};
  return simulate(scenario);
}

std::string description_of(const Rig& rig) {
  return fmt::format("seed {}\n{}\n{}\n{}", rig.seed, read_file(rig.system), join(rig.settings, " "),
                     rig.faults);
}

TEST(Plausibility, AJobWithoutFaultsCompletesIntactAndNoFasterThanItsWires) {
  for (std::uint64_t number = 1; number <= trial_count(60); ++number) {
    RandomJob job(number);
    SCOPED_TRACE(description_of(job.rig));
    const Workload workload = job.workload(64, 100 * kMicrosecond);
    for (const Fidelity level : {Fidelity::Packet, Fidelity::Sampled, Fidelity::Flow}) {
      if (level == Fidelity::Sampled && number % 3 != 0) continue;
      const Result result = run_job(job.rig, level, workload);
      EXPECT_TRUE(result.succeeded()) << summarize(result);
      ASSERT_EQ(result.collectives.size(), workload.collectives.size());
      double wires = 0;
      for (const PortRecord& port : result.ports) wires += port.device() == "gpu0" ? port.wire_use->wire : 0;
      for (const CollectiveRecord& record : result.collectives) {
        // Switches that add spare a GPU nearly half of an all-reduce's bytes.
        EXPECT_LE(record.algorithm == "nvls" ? record.algorithm_gbytes_per_s() : record.bus_gbytes_per_s(),
                  wires)
            << record.op << " at the " << result.fidelity << " level";
      }
    }
  }
}

/// `passed` is the time between the two readings.
void expect_possible_growth(const PortRecord& earlier, const PortRecord& later, Time passed,
                            const LinkParameters& link) {
  const auto growth = [&](Count PortCounts::*count) {
    EXPECT_GE(later.truth.values.*count, earlier.truth.values.*count);
    return static_cast<double>(later.truth.values.*count - earlier.truth.values.*count);
  };
  using C = PortCounts;
  EXPECT_LE(growth(&C::credit_stall_ps) + growth(&C::replay_stall_ps), passed);
  EXPECT_LE(growth(&C::arbitration_stall_ps), passed);
  // A packet is counted whole at its start, and a block of codewords at its end.
  const double wire_bytes =
      link.lanes * link.lane_rate_gbps / 8 * in_units(passed, kNanosecond) + 6 * kMaxPacketFlits * kFlitBytes;
  EXPECT_LE(growth(&C::raw_tx_bytes), wire_bytes);
  EXPECT_LE(growth(&C::raw_rx_bytes), wire_bytes);
  EXPECT_LE(growth(&C::replayed_flits_tx) * kFlitBytes, wire_bytes);
  EXPECT_LE(growth(&C::crc_flit_errors) * kFlitBytes, wire_bytes);
  EXPECT_LE(growth(&C::bit_errors) / 8, wire_bytes);
  EXPECT_LE(growth(&C::recoveries_succeeded), passed / link.training.recovery_time + 1);
}

void expect_possible_samples(const Scenario& scenario) {
  const Result result = simulate(scenario);
  const std::vector<Time>& times = result.samples.times;
  for (std::size_t port = 0; port < result.ports.size(); ++port) {
    for (std::size_t sample = 1; sample < times.size(); ++sample) {
      SCOPED_TRACE(fmt::format("{} level, {}, sample {} of {}", result.fidelity, result.ports[port].id,
                               sample, times.size()));
      const Time read_late =
          sample + 1 == times.size() ? 2 * scenario.parameters().fabric.control_latency : 0;
      expect_possible_growth(port_at(result, port, sample - 1), port_at(result, port, sample),
                             times[sample] - times[sample - 1] + read_late, scenario.parameters().link);
    }
  }
}

TEST(Plausibility, NoCountGrowsFasterThanTimeAllows) {
  for (std::uint64_t number = 1; number <= trial_count(60) && !HasFailure(); ++number) {
    RandomTrial trial(number);
    if (number % 2 == 0) trial.rig = rerouting(trial.rig);
    SCOPED_TRACE(description_of(trial.rig));
    Scenario scenario = trial.scenario();
    scenario.sample_interval = 3 * kMicrosecond;
    for (const auto& [level, obstacle] : {std::pair(Fidelity::Packet, std::string()),
                                          {Fidelity::Sampled, sampling_obstacle(scenario)},
                                          {Fidelity::Flow, flow_obstacle(scenario)}}) {
      scenario.fidelity = level;
      if (!obstacle.empty()) continue;
      EXPECT_NO_THROW(expect_possible_samples(scenario)) << fidelity_names()[index(level)];
    }
  }
}

TEST(Plausibility, NoRetryComesBeforeItsError) {
  for (const auto& [generation, ber] : {std::pair(3, 1e-7), {4, 2e-5}, {5, 1.1e-3}}) {
    Count retries = 0;
    for (std::uint64_t seed = 1; seed <= 8; ++seed) {
      Scenario scenario = scenario_of({"pair",
                                       {fmt::format("link.generation={}", generation)},
                                       ber_fault("gpu1.link0.rx", ber),
                                       Fidelity::Flow,
                                       seed});
      scenario.work = series_of({all_reduce(1 << 24)}, 2, 0, Algorithm::Ring);
      scenario.sample_interval = 5 * kMicrosecond;
      const Result result = simulate(scenario);
      const auto growth = [&](std::size_t port, std::size_t sample, Count PortCounts::*count) {
        return port_at(result, port, sample).truth.values.*count -
               port_at(result, port, sample - 1).truth.values.*count;
      };
      for (std::size_t sample = 1; sample < result.samples.times.size(); ++sample) {
        const Count sent_again =
            growth(0, sample, &PortCounts::replays_tx) + growth(0, sample, &PortCounts::plr_retries);
        retries += sent_again;
        ASSERT_LE(sent_again,
                  growth(1, sample,
                         generation == 5 ? &PortCounts::fec_uncorrectable : &PortCounts::crc_flit_errors))
            << "generation " << generation << ", seed " << seed << ", sample " << sample;
      }
    }
    EXPECT_GT(retries, 8) << generation;
  }
}

TEST(Plausibility, FlowsAndPacketsGiveTheSameVerdict) {
  std::array<int, 2> verdicts{};
  int borderline = 0;
  for (std::uint64_t number = 1; number <= trial_count(80); ++number) {
    const RandomJob drawn(number);
    // The same job and fault, with the fault's start and length moved.
    const auto run = [&](Fidelity level, Time later, Time longer, bool faulty = true) {
      RandomJob job(number);
      const Workload workload = job.workload(1 << 16, 0);
      const Time at = (10 + job.below(40)) * kMicrosecond + later;
      const Time duration = (10 + job.below(400)) * kMicrosecond + longer;
      if (faulty) job.rig.faults = job.any_fault(std::max<Time>(0, at), std::max(kMicrosecond, duration));
      job.rig.settings.push_back(fmt::format("gpu.request_timeout={}us", 60 + job.below(400)));
      return run_job(number % 2 == 0 ? job.rig : rerouting(job.rig), level, workload);
    };
    const bool by_packets = run(Fidelity::Packet, 0, 0).succeeded();
    ++verdicts[by_packets ? 1 : 0];
    if (run(Fidelity::Flow, 0, 0).succeeded() == by_packets) continue;
    ++borderline;
    const Time margin =
        std::abs(run(Fidelity::Packet, 0, 0, false).sim_time - run(Fidelity::Flow, 0, 0, false).sim_time) +
        5 * kMicrosecond;
    bool is_explained = false;
    for (const Time later : {-margin, Time{0}, margin}) {
      for (const Time longer : {-margin, Time{0}, margin})
        is_explained |= run(Fidelity::Flow, later, longer).succeeded() == by_packets;
    }
    EXPECT_TRUE(is_explained) << description_of(drawn.rig) << summarize(run(Fidelity::Packet, 0, 0))
                              << summarize(run(Fidelity::Flow, 0, 0));
  }
  fmt::print("{} failed, {} completed, {} on the border\n", verdicts[0], verdicts[1], borderline);
  EXPECT_GT(std::ranges::min(verdicts), 10);
}

}  // namespace
}  // namespace nvlsim::test
