#include "nvlsim/engine/flow/link_heat.h"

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
  for (Heated& heated : heated_) {
    heated.heat.set_workload_start(start);
    due_ = std::min(due_, heated.heat.next_due());
  }
}

void LinkHeat::follow_schedule(PortId receiver, const FaultSchedule& schedule) {
  const auto heated = std::ranges::find(heated_, receiver, &Heated::receiver);
  const std::optional<LaneHeat> fresh = schedule.heat(receiver);
  if (heated == heated_.end() || !fresh) return;
  heated->heat.refit(*fresh);
  due_ = std::min(due_, heated->heat.next_due());
}

void LinkHeat::on_load_change(Time now) {
  if (std::exchange(load_has_changed_, true)) return;
  const Time was_due = due_;
  for (Heated& heated : heated_) {
    due_ = heated.heat.on_load_change(was_due, now);
    if (due_ != was_due) take_busy_ps(heated, now);
  }
}

void LinkHeat::look(Time now, const Listener& on_change) {
  // After a change, the mean load since the last look is not the load that stays.
  due_ = std::exchange(load_has_changed_, false) ? now + interval() : kNever;
  for (Heated& heated : heated_) {
    const bool changed = heated.heat.follow(take_busy_ps(heated, now), now);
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
