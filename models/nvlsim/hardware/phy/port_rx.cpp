#include "nvlsim/hardware/phy/port_rx.h"

#include <fmt/core.h>

#include "nvlsim/base/core/units.h"
#include "nvlsim/hardware/kernel/kernel.h"

namespace nvlsim {

PortRx::PortRx(const sc_core::sc_module_name& name, const RxConfig& config, Schedulable& port)
    : sc_module(name),
      port_(port),
      lookahead_(config.lookahead),
      channel_(config.coding, config.carries, config.faults, config.seed, config.stream_name),
      coding_(config.coding) {
  input.bind(*this);
}

void PortRx::set_workload_start(Time start) {
  channel_.set_workload_start(start);
  port_.schedule_wakeup(channel_.lock_loss_due());
}

tlm::tlm_sync_enum PortRx::nb_transport_fw(FrameBatch& batch, tlm::tlm_phase& /*phase*/,
                                           sc_core::sc_time& delay) {
  FrameBatch::Contents& contents = batch.contents();
  FrameList& frames = contents.frames;
  if (frames.empty()) return tlm::TLM_COMPLETED;
  const Time arrival = after(delay);
  if (static_cast<Time>(delay.value()) < lookahead_) [[unlikely]] {
    report_bad_input(fmt::format("{} got frames with a delay of {}; expected at least {}, as Lanes add",
                                 name(), delay.to_string(), exact_time(lookahead_)));
  }
  has_missed_frames_ |= std::exchange(next_serial_, contents.serial + 1) != contents.serial;
  if (is_on_schedule(contents, arrival)) [[likely]] {
    const Time shift = arrival - frames.front().time;
    for (const Frame& frame : frames) channel_.push(frame, frame.time + shift);
    free_slot_ = coding_.framing.end_of(frames.back());
  } else {
    take_frame_by_frame(contents, arrival);
  }
  port_.schedule_wakeup(channel_.next_arrival());
  return tlm::TLM_COMPLETED;
}

bool PortRx::is_on_schedule(FrameBatch::Contents& batch, Time arrival) const {
  const std::int64_t slot = batch.frames.front().slot;
  return flits_flow_ && !has_missed_frames_ && !batch.frames.has_messages() && batch.damage.empty() &&
         batch.raw_flits.empty() && slot >= free_slot_ && arrival == slots_.start_of(slot);
}

void PortRx::take_frame_by_frame(FrameBatch::Contents& batch, Time arrival) {
  const Time shift = arrival - batch.frames.front().time;
  std::span<const Flit> raw_flits = batch.raw_flits;
  for (std::size_t position = 0; position < batch.frames.size(); ++position) {
    const Frame& frame = batch.frames[position];
    const auto is_dropped = [&](FrameDamage damage) {
      return damage.frame == position && damage.bit == FrameDamage::kWholeFrame;
    };
    if (frame.is_message()) {
      take_message(frame, frame.time + shift, std::ranges::any_of(batch.damage, is_dropped));
      continue;
    }
    const std::size_t flits = raw_flits.empty() ? 0 : frame.flits();
    const std::span bits = std::exchange(raw_flits, raw_flits.subspan(flits)).first(flits);
    if (!flits_flow_) continue;
    const Frame& stored = take_flits(frame, frame.time + shift);
    channel_.push_raw(bits);
    // This header's CRC covers a body that never came.
    if (std::exchange(has_missed_frames_, false)) channel_.erase(stored);
    for (const FrameDamage damage : batch.damage) {
      if (damage.frame == position)
        is_dropped(damage) ? channel_.erase(stored) : channel_.flip_bit(stored, damage.bit);
    }
  }
}

void PortRx::take_message(const Frame& frame, Time arrival, bool is_dropped) {
  // All the flits behind a Sync repeat it, so it cannot be lost.
  const bool is_sync = frame.link.kind == FrameKind::Sync;
  if (is_dropped && !is_sync) return;
  arrival = std::max(arrival, channel_.last_arrival());
  channel_.push(frame, arrival);
  flits_flow_ = is_sync;
  has_missed_frames_ = false;
  if (!is_sync) return;
  slots_ = SlotClock(arrival, slot_time_ps(coding_.link, frame.message.format));
  free_slot_ = 0;
}

Frame& PortRx::take_flits(const Frame& frame, Time arrival) {
  // By whole FEC blocks, which keeps frames that share one together.
  const int block_slots = coding_.block.flits * kFlitBytes / coding_.framing.slot_bytes();
  const std::int64_t late_slots =
      std::max({frame.slot, slots_.first_slot_from(arrival), free_slot_}) - frame.slot;
  const std::int64_t slot = frame.slot + (late_slots + block_slots - 1) / block_slots * block_slots;
  Frame& stored = channel_.push(frame, slots_.start_of(slot));
  stored.slot = slot;
  free_slot_ = coding_.framing.end_of(stored);
  return stored;
}

}  // namespace nvlsim
