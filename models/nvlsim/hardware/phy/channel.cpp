#include "nvlsim/hardware/phy/channel.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "nvlsim/hardware/phy/idle_errors.h"

namespace nvlsim {
namespace {

constexpr int kMessageBits = 64;

}  // namespace

Channel::Channel(const LineCoding& coding, Carries carries, const ChannelFaults& faults, std::uint64_t seed,
                 const std::string& name)
    : block_slots_(coding.block.flits * kFlitBytes / coding.framing.slot_bytes()),
      coding_(coding),
      wiring_(faults.wiring),
      timeline_(faults.periods),
      heat_bers_(faults.heat_bers),
      raw_(carries == Carries::Bits ? std::make_unique<RawFlits>() : nullptr),
      chains_(coding.link.lanes),
      idle_random_(seed, name + ".idle"),
      message_random_(seed, name + ".training") {
  for (int lane = 0; lane < coding.link.lanes; ++lane) {
    errors_.emplace_back(coding.link.error_process, Random(seed, name + ".lane" + std::to_string(lane)));
  }
}

void Channel::set_workload_start(Time start) {
  timeline_.set_workload_start(start);
  if (!path_) return;
  conditions_end_ = std::min(kNever, timeline_.next_change_after(0) + receive_delay_);
  plan_next_change();
  plan_lock_loss();
}

void Channel::set_heat_bers(const LaneRates& bers, Time now) {
  if (path_) {
    follow_timeline(now);
    count_idle_blocks(now);
  }
  heat_bers_ = bers;
  if (path_) adopt_conditions(now);
}

void Channel::reseed_errors(std::uint64_t seed, Time now) {
  if (!path_) return;
  follow_timeline(now);
  catch_up_errors();
  for (int lane = 0; lane < coding_.link.lanes; ++lane) {
    errors_[lane] = LaneErrors(coding_.link.error_process, Random(seed + lane, "lane"));
    if (conditions_[lane] != LaneCondition{})
      errors_[lane].set_noise(noise_of(conditions_[lane], coding_.link));
  }
  plan_clean_blocks();
}

void Channel::flip_bit(const Frame& frame, int bit) {
  // The bits are numbered as in NVLink's format, which may be the longer one.
  const int slot_bits = 8 * coding_.framing.slot_bytes();
  const std::int64_t bits = (coding_.framing.end_of(frame) - frame.slot) * slot_bits;
  directed_bits_.push_back({frame.time, frame.slot * slot_bits + bit % bits});
  plan_next_change();
}

void Channel::erase(const Frame& frame) {
  erased_.push(frame.time);
  plan_next_change();
}

void Channel::push_raw(std::span<const Flit> flits) {
  for (const Flit flit : flits) raw_->to_send.push(flit);
}

bool Channel::receive_message(const Frame& frame) {
  stop_flits(frame.time);
  if (frame.link.kind == FrameKind::Sync) {
    start_flits(frame.message.format, frame.time);
    return true;
  }
  // Every lane carries the whole message.
  const LaneConditions conditions = conditions_at(frame.time - coding_.link.latency);
  return std::any_of(conditions.begin(), conditions.begin() + coding_.link.lanes,
                     [&](const LaneCondition& lane) {
                       return lane.signal == LaneSignal::Live &&
                              message_random_.chance(std::pow(1 - lane.ber, kMessageBits));
                     });
}

LaneMask Channel::lock(int rate_step, Time now) {
  const LinkParameters& link = coding_.link;
  const LineFormat format{full_format(link).lanes, static_cast<std::uint8_t>(rate_step)};
  if (lane_rate_gbps(link, format) > wiring_.max_rate_gbps || timeline_.protocol_faults_at(now).never_locks)
    return 0;
  const LaneMask live = format.lanes & live_lanes(timeline_.at(now - link.latency));
  CodingScratch& scratch = CodingScratch::of_this_thread();
  Aligner::write_markers(live, scratch.sent);
  cross_wires(wiring_, link.lanes, live, scratch.sent, scratch.pins);
  return aligner_.train(scratch.pins, link.training.deskew_ui);
}

void Channel::start_flits(LineFormat format, Time arrival) {
  format_ = format;
  arrivals_ = SlotClock(arrival, slot_time_ps(coding_.link, format));
  receive_delay_ = lane_delay(coding_.link, wiring_, format);
  path_ = raw_                          ? make_bit_path(coding_, wiring_, aligner_, *raw_)
          : coding_.framing.is_nvlink() ? make_descriptor_path(coding_)
                                        : make_unit_path(coding_);
  transparent_ = path_->is_transparent();
  crossed_slots_ = 0;
  after_bad_crc_ = -1;
  open_frame_ = {};
  adopt_conditions(arrival);
  plan_lock_loss();
}

void Channel::stop_flits(Time arrival) {
  if (!path_) return;
  follow_timeline(arrival);
  count_idle_blocks(arrival);
  catch_up_errors();
  earlier_blocks_ += std::exchange(counted_blocks_, 0);
  path_.reset();
  lock_loss_due_ = kNever;
}

void Channel::plan_lock_loss() {
  const Time since = arrivals_.start_of(0) - receive_delay_;
  const Time outage = timeline_.first_outage(format_.lanes, since, coding_.link.training.lock_loss_time);
  lock_loss_due_ = std::min(kNever, outage + receive_delay_);
}

void Channel::follow_timeline(Time arrival) {
  while (conditions_end_ <= arrival) {
    count_idle_blocks(conditions_end_);
    adopt_conditions(conditions_end_);
  }
}

void Channel::adopt_conditions(Time arrival) {
  catch_up_errors();
  const LaneConditions conditions = conditions_at(arrival - receive_delay_);
  for (int lane = 0; lane < coding_.link.lanes; ++lane) {
    if (conditions[lane] == conditions_[lane]) continue;
    const ErrorProcess::Noise noise = noise_of(conditions[lane], coding_.link);
    chains_[lane] = ErrorChain(noise);
    errors_[lane].set_noise(noise);
  }
  conditions_ = conditions;
  conditions_end_ = std::min(kNever, timeline_.next_change_after(arrival - receive_delay_) + receive_delay_);
  plan_next_change();
  plan_clean_blocks();
}

Count Channel::idle_blocks(Time arrival) const {
  return std::max<std::int64_t>(0, arrivals_.first_slot_from(arrival) / block_slots_ - counted_blocks_);
}

void Channel::count_idle_blocks(Time arrival) {
  const Count idle = idle_blocks(arrival);
  if (idle == 0) return;
  const PortCounts before = counts_;
  count_idle_errors(coding_.link, format_, chains_, idle, idle_random_, counts_);
  counted_blocks_ += static_cast<std::int64_t>(idle);
  if (idle_observer_ != nullptr) idle_observer_->on_drawn(idle * coding_.block.codewords, before, counts_);
}

/// Clean blocks are only counted down as they pass; the lanes' processes learn of them here.
void Channel::catch_up_errors() {
  const std::int64_t passed = planned_clean_blocks_ - clean_blocks_;
  for_each_lane(format_.lanes, [&](int, int lane) {
    errors_[lane].skip(passed * (coding_.block.wire_bits() / format_.width()));
  });
  planned_clean_blocks_ = clean_blocks_ = 0;
}

void Channel::plan_clean_blocks() {
  std::int64_t clean_bits = Geometric::kEndless;
  for_each_lane(format_.lanes,
                [&](int, int lane) { clean_bits = std::min(clean_bits, errors_[lane].clean_bits()); });
  planned_clean_blocks_ = clean_blocks_ = clean_bits / (coding_.block.wire_bits() / format_.width());
}

/// The decoder is so deep that all of a frame is in flight when its first packet arrives.
SlotRange Channel::checked_slots(const Frame& frame) {
  const Framing& framing = coding_.framing;
  SlotRange slots{frame.slot, framing.end_of(frame)};
  if (framing.sizes().packing != Packing::Frames) return framing.whole_flits(slots);
  if (frame.slot < open_frame_.end) return open_frame_;
  if (frame.link.kind != FrameKind::Packet) return slots;
  std::int64_t next_slot = slots.end;
  for (std::size_t n = 1; n < in_flight_.size() && next_slot < frame.slot + framing.shared_bytes(); ++n) {
    const Frame& later = in_flight_[n];
    const bool is_packet = later.link.kind == FrameKind::Packet;
    if (later.is_message() || later.slot != next_slot || (is_packet && !later.link.shares_frame)) break;
    next_slot = framing.end_of(later);
    if (is_packet) slots.end = next_slot;
  }
  return open_frame_ = slots;
}

Verdict Channel::decode(Frame& frame, SlotRange checked, Crossing crossing) {
  follow_timeline(frame.time);
  // As many as the decoder's scratch holds.
  const int most_blocks = std::min(std::numeric_limits<RejectedBlocks>::digits,
                                   BitString::kCodedBits * format_.width() / coding_.block.wire_bits());
  for (std::int64_t left = crossing.blocks; left > 0; left -= most_blocks) {
    const std::int64_t blocks = std::min<std::int64_t>(left, most_blocks);
    carry({crossing.end_slot - (left - blocks) * block_slots_, blocks}, frame.time);
  }
  Inspection inspection = path_->read(frame, checked);
  for (; !erased_.empty() && erased_.front() <= frame.time; erased_.pop()) inspection.crc_passed = false;
  plan_next_change();
  transparent_ = path_->is_transparent();
  return judge(inspection, checked);
}

void Channel::carry(const Crossing& crossing, Time arrival) {
  const std::int64_t blocks = crossing.blocks;
  BlockRun run{.first_slot = (crossing.end_slot / block_slots_ - blocks) * coding_.block.flits,
               .flits = static_cast<int>(blocks * coding_.block.flits),
               .format = format_,
               .conditions = conditions_,
               .errors = nullptr};
  if (blocks <= clean_blocks_ && directed_bits_.empty()) {
    path_->carry(run, in_flight_, counts_);
    return pass(crossing);
  }
  catch_up_errors();
  run.errors = &CodingScratch::of_this_thread().errors;
  draw_errors(run.first_slot, static_cast<int>(blocks), arrival, *run.errors);
  path_->carry(run, in_flight_, counts_);
  for_each_lane(format_.lanes, [&](int position, int lane) {
    const int wrong_bits = run.errors->lane[position].count_ones(run.errors->bits);
    counts_.lane_bit_errors[lane] += wrong_bits;
    counts_.bit_errors += wrong_bits;
  });
  pass(crossing);
  plan_clean_blocks();
}

void Channel::draw_errors(std::int64_t first_flit, int blocks, Time arrival, LaneBits& errors) {
  errors.reset(format_.width(), blocks * coding_.block.wire_bits() / format_.width());
  for_each_lane(format_.lanes,
                [&](int position, int lane) { errors_[lane].corrupt(errors.lane[position], errors.bits); });

  const std::int64_t end_flit = first_flit + blocks * coding_.block.flits;
  const Time end = arrivals_.start_of(end_flit / coding_.block.flits * block_slots_);
  std::erase_if(directed_bits_, [&](const DirectedBit& directed) {
    if (directed.arrival >= end || directed.position >= end_flit * kFlitBits) return false;
    if (directed.position < first_flit * kFlitBits) return directed.arrival <= arrival;
    const auto [lane, bit] =
        coding_.fec->locate(static_cast<int>(directed.position - first_flit * kFlitBits), errors.width);
    errors.lane[lane].flip(bit);
    return true;
  });
  plan_next_change();
}

Verdict Channel::judge(const Inspection& inspection, SlotRange checked) {
  if (inspection.fec_rejected && coding_.link.replay.unit == RetryUnit::Codeword)
    return Verdict::RejectedCodeword;
  if (inspection.crc_passed) {
    if (inspection.damaged_lanes != 0) ++counts_.crc_escapes;
    if (!inspection.well_formed) ++counts_.malformed_packets_rx;
    return inspection.well_formed ? Verdict::Good : Verdict::BadCrc;
  }
  // Packets that share a CRC count once.
  if (checked.first < after_bad_crc_) return Verdict::BadCrc;
  ++counts_.crc_flit_errors;
  if (std::exchange(after_bad_crc_, checked.end) != checked.first) ++counts_.crc_error_sequences;
  ++counts_.symbol_errors;
  for_each_lane(format_.lanes, [&](int position, int lane) {
    const unsigned damaged = inspection.damaged_lanes >> position & 1;
    counts_.lane_crc_errors[lane] += damaged;
    counts_.crc_data_errors += damaged;
  });
  return Verdict::BadCrc;
}

PortCounts Channel::counts(Time now) {
  if (path_) {
    follow_timeline(now);
    const bool is_deferred =
        idle_observer_ != nullptr && idle_observer_->defers_draw(idle_blocks(now) * coding_.block.codewords);
    if (!is_deferred) count_idle_blocks(now);
  }
  PortCounts counts = counts_;
  const Count codewords = (earlier_blocks_ + counted_blocks_) * coding_.block.codewords;
  counts.fec_histogram[0] = codewords - std::accumulate(counts.fec_histogram.begin(),
                                                        counts.fec_histogram.end(), counts.fec_uncorrectable);
  return counts;
}

}  // namespace nvlsim
