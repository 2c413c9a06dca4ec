// A diagnosis as a fault file, which gives a simulated system the same symptoms.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/diagnosis/diagnosis.h"

namespace nvlsim {
namespace {

/// Well within what a fault file may hold.
constexpr Time kMostOutages = 1000;
constexpr double kLeastWholeLane = 0.75;

std::string fault_table(std::string_view kind, const std::string& target, const std::string& rest) {
  return fmt::format("[[fault]]\nkind = \"{}\"\ntarget = \"{}\"\n{}", kind, target, rest);
}

constexpr std::string_view kFromBoot = "at = \"boot\"\n";

/// Training halves the width until no dead lane is left, and a single lane can only be slower.
std::string narrowing_faults(const SuspectLink& suspect, const std::string& direction,
                             const LinkParameters& link) {
  const double lanes_left = suspect.rate_share * link.lanes;
  const int width = std::max(1, static_cast<int>(std::lround(lanes_left)));
  std::string text;
  if (suspect.lane && 2 * width == link.lanes)
    return fault_table("lane_down", fmt::format("{}.lane{}", direction, *suspect.lane),
                       std::string(kFromBoot));
  for (int lane = 2 * width - 1; lane < link.lanes; ++lane)
    text += fault_table("lane_down", fmt::format("{}.lane{}", direction, lane), std::string(kFromBoot));
  if (lanes_left < kLeastWholeLane)
    text += fault_table("rate_limit", direction, fmt::format("gbps = {}\n", link.lane_rate_gbps / 2));
  return text;
}

/// Each outage is just long enough for the receiver to notice, or for a link that has died, to give up.
std::string flapping_fault(const SuspectLink& suspect, const std::string& direction,
                           const LinkParameters& link, Time span) {
  const Time outage = suspect.has_died ? 4 * link.training.recovery_limit * recovery_timeout(link, 0)
                                       : 2 * link.training.lock_loss_time;
  const Count outages =
      std::max<Count>(1, suspect.recoveries / (suspect.has_died ? link.training.recovery_limit : 1));
  const Time period = std::max(span / static_cast<Time>(std::min<Count>(outages, span)),
                               2 * (outage + link.training.recovery_time));
  const Time until = period * std::clamp<Time>(span / period, 1, kMostOutages);
  return fault_table(
      "link_down", direction,
      fmt::format("at = \"{}\"\nduration = \"{}\"\nevery = \"{}\"\nuntil = \"{}\"\n", exact_time(period / 2),
                  exact_time(outage), exact_time(period), exact_time(until)));
}

std::string noise_keys(const SuspectLink& suspect, Time span) {
  const std::string basis = !suspect.ber        ? fmt::format("  # if the counts took {} s", kAssumedSeconds)
                            : suspect.ber->high ? ""
                                                : "  # or more";
  std::string text = fmt::format("ber = {:.3e}{}\n", *suspect.twin_ber, basis);
  if (suspect.burst && suspect.burst->likeliest > 0)
    text += fmt::format("burst = {:.4g}\n", suspect.burst->likeliest);
  if (suspect.duty == 1) return text;
  return text +
         fmt::format("duration = \"{}\"  # of the {} that were counted\n",
                     exact_time(std::max<Time>(1, std::llround(suspect.duty * static_cast<double>(span)))),
                     readable_time(span));
}

/// Empty where the text does not tell enough.
std::string faults_for(const SuspectLink& suspect, const Evidence& evidence, Time span) {
  if (suspect.condition == LinkCondition::Down && !suspect.members.empty() && !suspect.port)
    return fault_table("switch_down", suspect.common_place, std::string(kFromBoot));
  if (!suspect.members.empty()) return twin_fault_file(suspect.members, evidence);
  if (!suspect.port || suspect.condition == LinkCondition::LinksMissing) return "";
  if (suspect.condition == LinkCondition::GpuLost) return fault_table("gpu_down", suspect.port->text(), "");
  const bool names_link = !suspect.port->is_whole_device();
  if (suspect.condition == LinkCondition::Down)
    return fault_table("link_down", evidence.in_system(*suspect.port).text() + way_suffix(suspect.way),
                       std::string(kFromBoot));
  if (!evidence.parameters || (!names_link && suspect.port->kind != DeviceKind::Gpu)) return "";

  const PortName port = names_link ? *suspect.port : PortName{suspect.port->kind, suspect.port->device, 0};
  const std::string remark =
      names_link ? "" : "# The text does not name the link, so this takes the first.\n";
  const std::string direction = evidence.in_system(port).text() + way_suffix(suspect.way);
  if (suspect.condition == LinkCondition::Narrow)
    return narrowing_faults(
        suspect, evidence.in_system(port).text() + way_suffix(suspect.way == Way::Tx ? Way::Tx : Way::Rx),
        evidence.parameters->link);
  if (suspect.condition == LinkCondition::Flapping)
    return remark + flapping_fault(suspect, direction, evidence.parameters->link, span);
  if (!suspect.twin_ber) return "";
  return remark + fault_table("ber", direction + (suspect.lane ? fmt::format(".lane{}", *suspect.lane) : ""),
                              noise_keys(suspect, span));
}

}  // namespace

std::string twin_fault_file(const std::vector<SuspectLink>& suspects, const Evidence& evidence) {
  std::vector<std::string> tables;
  if (suspects.empty()) return "";
  const Time span = counted_time(evidence);
  tables.reserve(suspects.size());
  for (const SuspectLink& suspect : suspects) tables.push_back(faults_for(suspect, evidence, span));
  std::erase(tables, "");
  return join(tables, "\n");
}

}  // namespace nvlsim
