#include "nvlsim/hardware/traffic/synthetic_generator.h"

#include "nvlsim/hardware/traffic/load.h"
#include "nvlsim/hardware/traffic/patterns.h"

namespace nvlsim {
namespace {

constexpr int kMostOpenReads = 8192;

}  // namespace

SyntheticGenerator::SyntheticGenerator(const sc_core::sc_module_name& name, const Scenario& scenario,
                                       Endpoint& gpu, const TabulatedGeometric& idle_slots, Listener listener)
    : OpenLoopGenerator(name, gpu, std::move(listener)),
      next_(posted_write(gpu.config().id, std::get<SyntheticTraffic>(scenario.work).payload_bytes)),
      random_(scenario.seed, std::string(gpu.basename()) + ".traffic"),
      traffic_(std::get<SyntheticTraffic>(scenario.work)),
      pattern_(traffic_patterns().make(traffic_.pattern, {.gpu = static_cast<int>(next_.source),
                                                          .gpus = scenario.system.topology.gpu_count(),
                                                          .hot_share = traffic_.hot_share,
                                                          .seed = scenario.seed})),
      idle_slots_(idle_slots) {
  address_stride_ = std::bit_ceil(static_cast<unsigned>(std::max(kSectorBytes, traffic_.payload_bytes)));
  slot_ps_ = packet_interval_ps(
      scenario,
      {.source = static_cast<int>(next_.source), .load = 1, .sizes = {{traffic_.payload_bytes, 1}}});
}

void SyntheticGenerator::start(Time now) {
  due = offered_ = end_ = now + traffic_.duration;
  if (!sends()) return;
  slots_ = SlotClock(now + static_cast<Time>(random_.uniform() * slot_ps_), slot_ps_);
  end_slot_ = slots_.first_slot_from(end_);
  draw_next();
  due = offered_;
}

[[gnu::flatten]] void SyntheticGenerator::tick(Time now) {
  due = kNever;
  if (now >= end_) return stop(now);
  for (; offered_ <= now; draw_next()) {
    if (!(is_read_ ? try_read(now) : try_write(next_, *this, offered_, now))) return;
  }
  due = offered_;
}

void SyntheticGenerator::on_access_done(std::uint64_t /*cookie*/, Time now) {
  --open_reads_;
  count_ended(now);
  if (std::exchange(awaits_read_, false)) tick(now);
}

void SyntheticGenerator::draw_next() {
  slot_ += 1 + idle_slots_(random_);
  offered_ = slot_ < end_slot_ ? slots_.start_of(slot_) : end_;
  next_.target = static_cast<DeviceId>(pattern_->next_target(random_));
  next_.address = (next_.address + address_stride_) % kPageBytes;
  is_read_ = traffic_.read_share > 0 && random_.chance(traffic_.read_share);
}

bool SyntheticGenerator::try_read(Time now) {
  awaits_read_ = open_reads_ == kMostOpenReads;
  if (awaits_read_) return false;
  ++open_reads_;
  count_begun();
  gpu_.submit({.opcode = Opcode::Read,
               .target = next_.target,
               .address = next_.address,
               .bytes = traffic_.payload_bytes,
               .packet_bytes = spray_block_bytes(traffic_.payload_bytes),
               .listener = this},
              now);
  return true;
}

}  // namespace nvlsim
