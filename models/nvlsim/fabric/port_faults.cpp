#include "nvlsim/fabric/port_faults.h"

#include <utility>

namespace nvlsim {

void PortFaults::attend(PortId port, LinkEnd& end, Sleeper& sleeper) {
  const LinkParameters& link = end.parameters();
  std::optional<LaneHeat> heat = schedule_.heat(port);
  const bool is_named = !schedule_.episodes_into(port).empty() ||
                        !schedule_.episodes_into(scenario_.system.topology[port].peer).empty();
  if (!is_named && link.monitor.errors == 0) return;
  Attended& attended = attended_.emplace_back(Attended{port, &end, &sleeper});
  if (link.monitor.errors > 0)
    attended.monitor.emplace(end, schedule_.channel(port, link.ber), heat ? heat->worst_ber() : 0);
  // No frame passes at the flow level, which follows the heat itself.
  if (heat && scenario_.fidelity != Fidelity::Flow) attended.heat.emplace(end, std::move(*heat));
}

void PortFaults::start(Time workload_start) {
  for (Attended& attended : attended_) {
    post_upsets(attended, workload_start);
    if (attended.heat) attended.sleeper->expect(attended.heat->start(workload_start));
    if (attended.monitor) attended.monitor->start(workload_start);
    attended.sleeper->expect(workload_start);
  }
}

/// No packet is sent before the workload, so an upset from boot can wait until then.
void PortFaults::post_upsets(const Attended& attended, Time workload_start) const {
  LinkEnd& end = *attended.end;
  const auto post = [&](const LanePeriod& period, LinkEnd::Chore chore) {
    end.post(workload_start + std::max<Time>(0, period.from), LinkEnd::Source::Schedule, std::move(chore));
  };
  Upsets last;
  for (const LanePeriod& period : schedule_.channel(attended.port, 0).periods) {
    if (period.upsets == std::exchange(last, period.upsets)) continue;
    post(period, [&end, upsets = last](Time /*now*/) { end.suffer_inbound(upsets); });
  }
  bool stalls = false;
  for (const LanePeriod& period :
       schedule_.channel(scenario_.system.topology[attended.port].peer, 0).periods) {
    if (period.upsets.stalls == std::exchange(stalls, period.upsets.stalls)) continue;
    post(period, [&end, stalls](Time now) { end.hold_outbound(stalls, now); });
  }
}

}  // namespace nvlsim
