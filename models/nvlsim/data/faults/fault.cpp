#include "nvlsim/data/faults/fault.h"

#include <fmt/core.h>

#include <cmath>

#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

constexpr int kRampStepsPerDecade = 8;

std::string describe_noise(const Fault& fault) {
  std::string text = fmt::format(" {}", fault.ber);
  if (fault.ramp_time > 0) text += fmt::format(" to {} in {}", fault.ramp_to, readable_time(fault.ramp_time));
  if (fault.burst > 0) text += fmt::format(", burst {}", fault.burst);
  return text;
}

std::string describe_values(const Fault& fault) {
  using enum FaultKind;
  switch (fault.kind) {
    case Ber: return describe_noise(fault);
    case LaneStuck: return fmt::format(" at {:d}", fault.stuck_at_one);
    case BitFlip: return fmt::format(" of {} bits in packet {}", fault.flip.bits.size(), fault.flip.packet);
    case Skew: return fmt::format(" of {} bit times", fault.skew_ui);
    case RateLimit: return fmt::format(" of {} Gb/s", fault.max_rate_gbps);
    case Seating: return fmt::format(" with a gap of {} mm", fault.gap_mm);
    case Cable: return fmt::format(" of {} m", fault.cable_m);
    case Cooling:
      return fmt::format(" at efficiency {}", fault.efficiency) +
             (fault.coolant_c > 0 ? fmt::format(" and {} C", fault.coolant_c) : "");
    default: return fault.linger > 0 ? " with its links up for " + readable_time(fault.linger) : "";
  }
}

}  // namespace

const std::vector<std::string>& fault_kind_names() {
  static const std::vector<std::string> names{
      "ber",         "lane_down",  "lane_stuck", "link_down", "bit_flip",     "skew",   "polarity",
      "reversal",    "rate_limit", "no_lock",    "lost_acks", "lost_credits", "poison", "port_stall",
      "switch_down", "gpu_down",   "seating",    "cable",     "cooling"};
  return names;
}

int Fault::ramp_steps() const {
  if (ramp_time == 0) return 0;
  const double decades = std::abs(std::log10(ramp_to / ber));
  return static_cast<int>(std::ceil(kRampStepsPerDecade * std::max(1.0, decades)));
}

std::string describe(const Fault& fault) {
  std::string text = fault_kind_names()[index(fault.kind)] + describe_values(fault);
  if (fault.duration != kNever) text += ", for " + readable_time(fault.duration);
  if (fault.every != kNever) text += ", every " + readable_time(fault.every);
  if (fault.mtbf_ps > static_cast<double>(kLongestRun))
    return text + fmt::format(", mtbf {:.0f} h", fault.mtbf_ps / kHour);
  if (fault.mtbf_ps > 0) text += ", mtbf " + readable_time(std::llround(fault.mtbf_ps));
  return text;
}

}  // namespace nvlsim
