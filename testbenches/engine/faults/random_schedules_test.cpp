// Small random systems under random faults. NVLSIM_SCHEDULES=FIRST-LAST runs others than the usual few.
#include <cstdlib>
#include <map>

#include "engine/faults/random_trial.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/engine/flow/limits.h"

namespace nvlsim::test {
namespace {

/// Under `abort`, one that was in service, and whose death the fabric manager had time to hear of.
bool survived_a_dead_link(const Scenario& scenario, const Result& result) {
  const FabricParameters& policy = scenario.parameters().fabric;
  if (policy.on_link_failure != LinkFailurePolicy::Abort) return false;
  const std::vector<Event> deaths = events_of(result, "fault");
  return std::ranges::any_of(deaths, [&](const Event& death) {
    const std::string& peer = std::ranges::find(result.ports, death.place, &PortRecord::id)->peer;
    const bool died_at_boot = std::ranges::any_of(deaths, [&](const Event& other) {
      return (other.place == death.place || other.place == peer) && other.time < 0;
    });
    return !died_at_boot && death.time + policy.control_latency + policy.detection_delay < result.sim_time;
  });
}

void expect_honest(const Scenario& scenario, const Result& result) {
  for (const Event& event : result.events) {
    const bool needs_cause = event.kind == "recovery" || event.kind == "retrain" || event.kind == "fault" ||
                             event.kind == "reroute" || event.kind == "job_failed";
    EXPECT_FALSE(needs_cause && event.cause.empty())
        << event.kind << " at " << event.place << ", " << readable_time(event.time);
  }
  EXPECT_FALSE(survived_a_dead_link(scenario, result));
  EXPECT_TRUE(result.failure || std::holds_alternative<SyntheticTraffic>(scenario.work) ||
              result.collectives.size() == kCollectivesInATrial);
  const bool is_wrong = std::ranges::any_of(
      result.collectives, [](const CollectiveRecord& done) { return done.wrong_bytes > 0; });
  EXPECT_FALSE(is_wrong && result.succeeded());
  // Only damage that escapes a CRC can do more than stop the job.
  if (total(result).crc_escapes > 0) return;
  EXPECT_FALSE(is_wrong);
  if (!result.integrity) return;
  EXPECT_EQ(result.integrity.value().duplicated + result.integrity.value().reordered +
                result.integrity.value().corrupted,
            0);
  EXPECT_TRUE(result.failure || result.integrity.value().lost == 0);
}

std::string first_difference(const Result& one, const Result& other) {
  const std::string left = comparable(one);
  const std::string right = comparable(other);
  if (left == right) return "";
  const std::size_t line = left.rfind('\n', std::ranges::mismatch(left, right).in1 - left.begin() - 1);
  return left.substr(line, left.find('\n', line + 1) - line) +
         right.substr(line, right.find('\n', line + 1) - line);
}

/// Runs at the trial's level, and again at the packet level, with another window, as flows or sampled.
/// Returns how it ended.
std::string try_schedule(std::uint64_t number, const std::string& policy, RandomTrial::Designs designs) {
  RandomTrial trial(number, designs);
  trial.rig.settings.push_back("fabric.on_link_failure=" + policy);
  const Rig& rig = trial.rig;
  SCOPED_TRACE(fmt::format("schedule {}\n{}\n{}\n{}", number, read_file(rig.system), join(rig.settings, " "),
                           rig.faults));
  Scenario scenario = trial.scenario();
  const Result result = simulate(scenario);
  expect_honest(scenario, result);

  if (number % 3 == 0 && flow_obstacle(scenario).empty()) {
    scenario.fidelity = Fidelity::Flow;
    expect_honest(scenario, simulate(scenario));
  } else if (number % 12 == 1 && sampling_obstacle(scenario).empty()) {
    scenario.fidelity = Fidelity::Sampled;
    expect_honest(scenario, simulate(scenario));
  } else {
    const bool depends_on_data =
        total(result).crc_escapes > 0 || rig.faults.find("lane_stuck") != std::string::npos;
    if (!depends_on_data) scenario.fidelity = Fidelity::Packet;
    if (number % 2 == 0 || scenario.fidelity == rig.fidelity)
      scenario.system.parameters.values().window = 17 * kNanosecond;
    EXPECT_EQ(first_difference(simulate(scenario), result), "");
  }
  if (result.failure) return "failed";
  if (!result.succeeded()) return "corrupted";
  if (!events_of(result, "restart").empty()) return "returned";
  return events_of(result, "reroute").empty() ? "completed" : "rerouted";
}

class RandomSchedules : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Faults, RandomSchedules, testing::Values("abort", "reroute"),
                         [](const auto& policy) { return policy.param; });

TEST_P(RandomSchedules, EndWithNothingWrongThatTheResultDoesNotReport) {
  const char* const wanted = std::getenv("NVLSIM_SCHEDULES");
  const std::vector<std::string_view> range = split(wanted != nullptr ? wanted : "1-200", '-');
  std::map<std::string, int> endings;
  for (std::int64_t number = parse_integer(range.front()); number <= parse_integer(range.back()); ++number) {
    const auto designs = number % 5 < 2 ? RandomTrial::Designs::Nvlink : RandomTrial::Designs::Any;
    EXPECT_NO_THROW(++endings[try_schedule(number, GetParam(), designs)]) << "schedule " << number;
  }
  for (const auto& [ending, count] : endings) fmt::print("{} {}\n", count, ending);
  if (wanted != nullptr) return;
  for (const char* ending : {"completed", "rerouted", "returned", "failed"})
    EXPECT_GT(endings[ending], GetParam() == "abort" ? 0 : 3) << ending;
}

/// A stuck lane under a control flit's unused bits, a deaf link, two pauses in one window, and a cause behind
/// a harmless fault.
TEST(RareSchedules, ThatHaveFoundFaults) {
  for (const std::uint64_t number : {346, 1321, 1573, 9925})
    EXPECT_NO_THROW(try_schedule(number, "abort", RandomTrial::Designs::Nvlink));
}

TEST(RareSchedules, DamageInASampleHasItsEscapeCounted) {
  EXPECT_NO_THROW(try_schedule(33229, "abort", RandomTrial::Designs::Any));
}

}  // namespace
}  // namespace nvlsim::test
