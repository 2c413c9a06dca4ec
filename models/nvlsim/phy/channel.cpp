#include "nvlsim/phy/channel.h"

#include <cmath>
#include <numeric>

#include "nvlsim/phy/idle_errors.h"

namespace nvlsim {
namespace {

constexpr int kMessageBits = 64;

}  // namespace

Channel::Channel(LineCoding& coding, Carries carries, const ChannelFaults& faults, std::uint64_t seed,
                 const std::string& name)
    : block_flits_(coding.block.flits),
      has_directed_errors_(!faults.directed.empty()),
      directed_(faults.directed),
      coding_(coding),
      carries_(carries),
      wiring_(faults.wiring),
      timeline_(faults.periods),
      heat_bers_(faults.heat_bers),
      chains_(coding.link.lanes),
      idle_random_(seed, name + ".idle"),
      message_random_(seed, name + ".training") {
  for (int lane = 0; lane < coding.link.lanes; ++lane) {
    processes_.emplace_back(Random(seed, name + ".lane" + std::to_string(lane)));
  }
}

void Channel::set_workload_start(Time start) {
  timeline_.set_workload_start(start);
  if (!path_) return;
  conditions_end_ = next_change_ = std::min(kNever, timeline_.next_change_after(0) + receive_delay_);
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

void Channel::inspect_sent(const Frame& frame) {
  if (frame.link.kind >= FrameKind::Training) {
    const bool sync = frame.link.kind == FrameKind::Sync;
    delay_ = sync ? delay_of(frame.message.format) : coding_.link.latency + kMessageTime;
    // Nothing overtakes the flits that are still in the decoder.
    delay_ = std::max(delay_, last_arrival_ - frame.time);
    return;
  }
  if (frame.link.kind != FrameKind::Packet || frame.time < timeline_.workload_start()) return;
  ++packets_sent_;
  for (const DirectedError& error : directed_) {
    if (error.packet != packets_sent_) continue;
    for (const int bit : error.bits) {
      if (bit < frame.flits() * kFlitBits)
        directed_bits_.push_back({frame.time + delay_, frame.slot * kFlitBits + bit});
    }
    next_change_ = 0;
  }
}

Time Channel::delay_of(LineFormat format) const {
  int skew_ui = 0;
  for_each_lane(format.lanes, [&](int, int lane) { skew_ui = std::max(skew_ui, wiring_.skew_ui[lane]); });
  return flit_delay(coding_.link, format) +
         std::llround(skew_ui * kNanosecond / lane_rate_gbps(coding_.link, format));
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
  if (lane_rate_gbps(link, format) > wiring_.max_rate_gbps || timeline_.upsets_at(now).never_locks) return 0;
  const LaneMask live = format.lanes & live_lanes(timeline_.at(now - link.latency));
  Aligner::write_markers(live, coding_.sent);
  cross_wires(wiring_, link.lanes, live, coding_.sent, coding_.pins);
  return aligner_.train(coding_.pins, link.training.deskew_ui);
}

void Channel::start_flits(LineFormat format, Time arrival) {
  format_ = format;
  arrivals_ = SlotClock(arrival, flit_time_ps(coding_.link, format));
  receive_delay_ = delay_of(format);
  path_ = carries_ == Carries::Bits ? make_bit_path(coding_, wiring_, aligner_, raw_.get())
                                    : make_descriptor_path(coding_);
  transparent_ = path_->is_transparent();
  crossed_slots_ = 0;
  adopt_conditions(arrival);
  plan_lock_loss();
}

void Channel::stop_flits(Time arrival) {
  if (!path_) return;
  follow_timeline(arrival);
  count_idle_blocks(arrival);
  catch_up_processes();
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
  catch_up_processes();
  const LaneConditions conditions = conditions_at(arrival - receive_delay_);
  for (int lane = 0; lane < coding_.link.lanes; ++lane) {
    if (conditions[lane] == conditions_[lane]) continue;
    chains_[lane] = ErrorChain(conditions[lane], coding_.link);
    processes_[lane].follow(chains_[lane]);
  }
  conditions_ = conditions;
  conditions_end_ = std::min(kNever, timeline_.next_change_after(arrival - receive_delay_) + receive_delay_);
  next_change_ = directed_bits_.empty() ? conditions_end_ : 0;
  plan_clean_blocks();
}

Count Channel::idle_blocks(Time arrival) const {
  return std::max<std::int64_t>(0, arrivals_.first_slot_from(arrival) / block_flits_ - counted_blocks_);
}

void Channel::count_idle_blocks(Time arrival) {
  const Count idle = idle_blocks(arrival);
  if (idle == 0) return;
  const PortCounts before = counts_;
  count_idle_errors(coding_.link, format_, chains_, idle, idle_random_, counts_);
  counted_blocks_ += static_cast<std::int64_t>(idle);
  if (witness_ != nullptr) witness_->on_drawn(idle * coding_.block.codewords, before, counts_);
}

/// Clean blocks are only counted down as they pass; the lanes' processes learn of them here.
void Channel::catch_up_processes() {
  const std::int64_t passed = planned_clean_blocks_ - clean_blocks_;
  for_each_lane(format_.lanes, [&](int, int lane) {
    processes_[lane].skip(passed * (coding_.block.wire_bits() / format_.width()));
  });
  planned_clean_blocks_ = clean_blocks_ = 0;
}

void Channel::plan_clean_blocks() {
  std::int64_t clean_bits = Geometric::kEndless;
  for_each_lane(format_.lanes,
                [&](int, int lane) { clean_bits = std::min(clean_bits, processes_[lane].clean_bits()); });
  planned_clean_blocks_ = clean_blocks_ = clean_bits / (coding_.block.wire_bits() / format_.width());
}

Verdict Channel::receive_with_care(Frame& frame, Crossing crossing) {
  // Reading may turn a damaged frame into one of another length.
  const int flits = frame.flits();
  follow_timeline(frame.time);
  if (crossing.blocks > 0) carry(crossing, frame.time);
  const Inspection inspection = path_->read(frame);
  transparent_ = path_->is_transparent();
  return judge(inspection, frame.slot, flits);
}

void Channel::carry(const Crossing& crossing, Time arrival) {
  const std::int64_t blocks = crossing.blocks;
  BlockRun run{.first_slot = crossing.end_slot - blocks * block_flits_,
               .flits = static_cast<int>(blocks * block_flits_),
               .format = format_,
               .conditions = conditions_,
               .errors = nullptr};
  if (blocks <= clean_blocks_ && directed_bits_.empty()) {
    path_->carry(run, in_flight_, counts_);
    return pass(crossing);
  }
  catch_up_processes();
  draw_errors(run.first_slot, static_cast<int>(blocks), arrival);
  run.errors = &coding_.errors;
  path_->carry(run, in_flight_, counts_);
  for_each_lane(format_.lanes, [&](int position, int lane) {
    const int wrong_bits = run.errors->lane[position].count_ones(run.errors->bits);
    counts_.lane_bit_errors[lane] += wrong_bits;
    counts_.bit_errors += wrong_bits;
  });
  pass(crossing);
  plan_clean_blocks();
}

void Channel::draw_errors(std::int64_t first_slot, int blocks, Time arrival) {
  LaneBits& errors = coding_.errors;
  errors.reset(format_.width(), blocks * coding_.block.wire_bits() / format_.width());
  for_each_lane(format_.lanes, [&](int position, int lane) {
    processes_[lane].corrupt(errors.lane[position], errors.bits);
  });

  const std::int64_t end_slot = first_slot + blocks * block_flits_;
  std::erase_if(directed_bits_, [&](const DirectedBit& directed) {
    if (directed.arrival >= arrivals_.start_of(end_slot) || directed.position >= end_slot * kFlitBits)
      return false;
    if (directed.position < first_slot * kFlitBits) return directed.arrival <= arrival;
    const auto [lane, bit] =
        coding_.fec->locate(static_cast<int>(directed.position - first_slot * kFlitBits), errors.width);
    errors.lane[lane].flip(bit);
    return true;
  });
  if (directed_bits_.empty()) next_change_ = conditions_end_;
}

Verdict Channel::judge(const Inspection& inspection, std::int64_t slot, int flits) {
  if (inspection.fec_rejected && coding_.link.replay.unit == RetryUnit::Codeword)
    return Verdict::RejectedCodeword;
  if (inspection.crc_passed) {
    if (inspection.damaged_lanes != 0) ++counts_.crc_escapes;
    has_had_an_escape_ = counts_.crc_escapes > 0;
    if (!inspection.well_formed) ++counts_.malformed_packets_rx;
    return inspection.well_formed ? Verdict::Good : Verdict::BadCrc;
  }
  ++counts_.crc_flit_errors;
  if (std::exchange(after_bad_crc_, slot + flits) != slot) ++counts_.crc_error_sequences;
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
    const bool put_off =
        witness_ != nullptr && witness_->puts_off(idle_blocks(now) * coding_.block.codewords);
    if (!put_off) count_idle_blocks(now);
  }
  PortCounts counts = counts_;
  const Count codewords = (earlier_blocks_ + counted_blocks_) * coding_.block.codewords;
  counts.fec_histogram[0] = codewords - std::accumulate(counts.fec_histogram.begin(),
                                                        counts.fec_histogram.end(), counts.fec_uncorrectable);
  return counts;
}

}  // namespace nvlsim
