#include "nvlsim/engine/fabric/policy_log.h"

#include <fmt/core.h>

#include <array>

namespace nvlsim {
namespace {

struct Explanation {
  std::string_view key;
  std::string_view outcome;  // of the link that takes the place of {}
  std::string_view alternative;
};

/// By Decision.
constexpr auto kExplanations = std::to_array<Explanation>({
    {"fabric.on_startup_failure", "the run began without {}",
     "drop_switch or drop_gpu would leave out more, and abort would not start"},
    {"fabric.on_startup_failure", "a whole device was left out with {}",
     "drop_link would leave out only the link, and abort would not start"},
    {"fabric.on_startup_failure", "the run did not start without {}",
     "drop_link, drop_switch or drop_gpu would start on what is left"},
    {"link.training.rate_steps", "{} trained at a lower rate", "with 1 it would not train"},
    {"link.on_lane_failure", "{} went on with fewer lanes", "link_down would give the link up"},
    {"link.on_lane_failure", "{} was given up for a bad lane", "reduce_width would keep its other lanes"},
    {"link.monitor.action", "{} was given up for its error rate", "report or recover would keep it"},
    {"fabric.recovery_budget", "{} was given up for its recoveries", "0 would set no limit"},
    {"fabric.on_link_failure", "the run ended when {} died", "reroute would go on over the other links"},
    {"fabric.on_link_failure", "the job failed when {} died", "reroute would go on over the other links"},
    {"fabric.on_link_failure", "the run went on when {} died",
     "abort would end a job there, as hardware up to NVLink 5 does"},
    {"fabric.on_repair", "{} trained again after its repair", "leave_down would leave it as it was"},
    {"fabric.on_repair", "{} stayed as it was after its repair", "restore would train it again"},
});
static_assert(kExplanations.size() == index(Decision::LeftDown) + 1);

}  // namespace

std::vector<std::string> PolicyLog::notes(Time end) const {
  std::vector<std::string> notes;
  for (const auto& [decision, first] : first_) {
    if (first.time > end) continue;
    const auto& [key, outcome, alternative] = kExplanations[index(decision)];
    notes.push_back(fmt::format("{}, as {} is {}; {}",
                                fmt::format(fmt::runtime(outcome), system_.topology[first.port].name), key,
                                to_text(system_.parameters.record(key).value), alternative));
  }
  return notes;
}

}  // namespace nvlsim
