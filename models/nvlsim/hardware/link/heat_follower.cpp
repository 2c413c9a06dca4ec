#include "nvlsim/hardware/link/heat_follower.h"

#include <utility>

namespace nvlsim {

HeatFollower::HeatFollower(LinkEnd& end, LaneHeat heat)
    : end_(end),
      heat_(std::move(heat)),
      flit_ps_(flit_time_ps(end.parameters(), full_format(end.parameters()))) {
  end.watch_frames(*this);
}

Time HeatFollower::start(Time workload_start) {
  heat_.set_workload_start(workload_start);
  look_at(heat_.next_due());
  return look_due_;
}

void HeatFollower::on_sent(const ManagedEnd& /*end*/, const Frame& frame) { count(frame, flits_sent_); }

void HeatFollower::on_received(const ManagedEnd& /*end*/, const Frame& frame, Verdict verdict) {
  // The length of a damaged frame is anybody's guess.
  if (verdict == Verdict::Good) count(frame, flits_received_);
}

void HeatFollower::count(const Frame& frame, Count& flits) {
  if (frame.link.kind != FrameKind::Packet) return;
  if (flits_sent_ + flits_received_ == 0) look_at(heat_.on_load_change(look_due_, frame.time));
  flits += frame.flits();
}

void HeatFollower::look_at(Time time) {
  if (std::exchange(look_due_, time) != time && time != kNever)
    end_.post(time, LinkEnd::Source::Heat, [this](Time now) { look(now); });
}

void HeatFollower::look(Time now) {
  if (now != look_due_) return;
  const auto flits =
      static_cast<double>(std::max(std::exchange(flits_sent_, 0), std::exchange(flits_received_, 0)));
  if (heat_.follow(flits * flit_ps_, now)) end_.warm(heat_.reading(), now);
  look_at(std::min(heat_.next_due(), flits > 0 ? now + heat_.interval() : kNever));
}

}  // namespace nvlsim
