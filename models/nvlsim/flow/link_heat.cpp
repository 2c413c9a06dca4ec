#include "nvlsim/flow/link_heat.h"

#include <utility>

namespace nvlsim {

LinkHeat::LinkHeat(const Topology& topology, const FaultSchedule& schedule, BusyTime busy_ps)
    : busy_ps_(std::move(busy_ps)) {
  for (std::size_t id = 0; id < topology.ports.size(); ++id) {
    const auto receiver = static_cast<PortId>(id);
    if (std::optional<LaneHeat> heat = schedule.heat(receiver))
      heated_.push_back({topology[receiver].peer, receiver, std::move(*heat)});
  }
}

void LinkHeat::for_each(const Listener& listener) const {
  for (const Heated& heated : heated_) listener(heated.sender, heated.heat.reading());
}

void LinkHeat::set_workload_start(Time start) {
  looked_at_ = start;
  for (Heated& heated : heated_) {
    heated.heat.set_workload_start(start);
    due_ = std::min(due_, heated.heat.next_due());
  }
}

void LinkHeat::stir(Time now) {
  if (heated_.empty() || std::exchange(is_stirred_, true) || due_ <= now + interval()) return;
  for (Heated& heated : heated_) {
    heated.heat.rest_until(now);
    take_busy_ps(heated, now);
  }
  looked_at_ = now;
  due_ = now + interval();
}

void LinkHeat::look(Time now, const Listener& on_change) {
  const auto elapsed_ps = static_cast<double>(std::max<Time>(1, now - std::exchange(looked_at_, now)));
  // After a change, the mean load since the last look is not the load that stays.
  due_ = std::exchange(is_stirred_, false) ? now + interval() : kNever;
  for (Heated& heated : heated_) {
    const bool changed = heated.heat.follow(take_busy_ps(heated, now) / elapsed_ps, now);
    due_ = std::min(due_, heated.heat.next_due());
    if (changed) on_change(heated.sender, heated.heat.reading());
  }
}

/// Of the link's busier direction, since this was last called.
double LinkHeat::take_busy_ps(Heated& heated, Time now) const {
  const std::array total{busy_ps_(heated.sender, now), busy_ps_(heated.receiver, now)};
  const std::array before = std::exchange(heated.busy_ps, total);
  return std::max(total[0] - before[0], total[1] - before[1]);
}

}  // namespace nvlsim
