#include "nvlsim/engine/fabric/port_faults.h"

#include <utility>

namespace nvlsim {

void PortFaults::attach(PortId port, ManagedEnd& end, Schedulable& wakeup) {
  const LinkParameters& link = end.parameters();
  std::optional<LaneHeat> heat = schedule_.heat(port);
  const bool is_named = !schedule_.episodes_into(port).empty() ||
                        !schedule_.episodes_into(scenario_.system.topology[port].peer).empty();
  if (!is_named && link.monitor.errors == 0) return;
  Attached& attached = attached_.emplace_back(Attached{port, &end, &wakeup});
  // RTL is refused with either of these.
  if (link.monitor.errors > 0)
    attached.monitor.emplace(dynamic_cast<LinkEnd&>(end), schedule_.channel(port, link.ber),
                             heat ? heat->worst_ber() : 0);
  // A level without frames follows the heat itself.
  if (heat && has_frames(scenario_.fidelity))
    attached.heat.emplace(dynamic_cast<LinkEnd&>(end), std::move(*heat));
}

void PortFaults::start(Time workload_start) {
  for (Attached& attached : attached_) {
    post_protocol_faults(attached, workload_start);
    if (attached.heat) attached.wakeup->schedule_wakeup(attached.heat->start(workload_start));
    if (attached.monitor) attached.monitor->start(workload_start);
    attached.wakeup->schedule_wakeup(workload_start);
  }
}

/// No packet is sent before the workload, so a fault from boot can wait until then.
void PortFaults::post_protocol_faults(const Attached& attached, Time workload_start) const {
  const auto start_of = [&](const LanePeriod& period) {
    return workload_start + std::max<Time>(0, period.from);
  };
  ProtocolFaults last;
  for (const LanePeriod& period : schedule_.channel(attached.port, 0).periods) {
    if (period.protocol_faults == std::exchange(last, period.protocol_faults)) continue;
    attached.end->inject_rx_faults(last, start_of(period));
  }
  bool stalls = false;
  for (const LanePeriod& period :
       schedule_.channel(scenario_.system.topology[attached.port].peer, 0).periods) {
    if (period.protocol_faults.stalls == std::exchange(stalls, period.protocol_faults.stalls)) continue;
    attached.end->stall_tx(stalls, start_of(period));
  }
}

}  // namespace nvlsim
