// Decides what goes on the wire next: a marker, a resent packet, a new one, or a flit for the CRC and
// feedback.
#pragma once

#include "nvlsim/base/core/counters.h"
#include "nvlsim/hardware/kernel/frame_list.h"
#include "nvlsim/hardware/kernel/stall.h"
#include "nvlsim/hardware/link/feedback.h"
#include "nvlsim/hardware/link/framer.h"
#include "nvlsim/hardware/link/link_config.h"
#include "nvlsim/hardware/link/reorder_buffer.h"
#include "nvlsim/hardware/link/replay_buffer.h"
#include "nvlsim/hardware/link/resent_blocks.h"

namespace nvlsim {

/// Of the latency histogram, with the driver's default edges.
constexpr int latency_bin(Time latency) {
  return int{latency >= 120 * kNanosecond} + int{latency >= 200 * kNanosecond} + int{latency >= kMicrosecond};
}

class Transmitter {
 public:
  Transmitter(const LinkConfig& config, PortBuffers& buffers, Feedback& feedback, PortCounts& counts,
              FrameList& wire);

  void send_on(FrameList& wire) { wire_ = &wire; }
  FrameList& wire() { return *wire_; }

  /// Begins or resumes, with everything that is still unacknowledged. Its syncs tell of `locked_lanes`.
  void start(LineFormat format, LaneMask locked_lanes, Time now);
  /// Takes effect between two packets.
  void change_format(LineFormat format, Time now);
  void stop(Time now);
  /// While it is held, it sends no new packet, and all else as usual.
  void hold(bool held, Time now);
  /// What it has not had acknowledged is stale, and will never be delivered.
  void void_backlog() { replay_.void_all(); }

  /// To be called when the core may have queued packets.
  void plan() { packet_due_ = buffers_.first_ready(~blocked_vcs_); }
  /// With nothing left to time out, the port need not wake to find that out.
  void drop_idle_timer() {
    if (replay_.empty()) timer_due_ = poll_due_;
  }
  Time due(Time next_acceptance = kNever) const {
    if (urgent_ != 0) return earliest_;
    return std::max(earliest_, earliest_of(timer_due_, packet_due_, feedback_.due(next_acceptance)));
  }
  /// Sends at most one frame, at the time that due() gave. False if it is stuck.
  bool transmit(Time now);

  /// What a header's ACK and credit totals have brought.
  struct Returns {
    ReplayBuffer::Progress progress;
    bool has_credits;
    bool is_plausible;
  };
  /// Totals can be taken twice, to no further effect.
  Returns take_totals(const LinkHeader& header) {
    const int first = credits_.update(header.pools[0], header.freed[0]);
    const int second = header.credit_reports() == 1 ? 0 : credits_.update(header.pools[1], header.freed[1]);
    const ReplayBuffer::Progress progress = replay_.acknowledge(header.ack);
    return {progress, first > 0 || second > 0,
            (first | second) >= 0 && progress != ReplayBuffer::Progress::Impossible};
  }
  /// Takes the totals and any retry request from a header that arrived intact.
  void on_header(const LinkHeader& header, Time now) {
    const Returns returns = take_totals(header);
    const bool is_hindered = (blocked_vcs_ | fruitless_replays_ | unanswered_polls_) != 0;
    if (is_hindered || returns.progress == ReplayBuffer::Progress::BeyondReplay ||
        header.kind == FrameKind::RetryRequest) [[unlikely]]
      react(header, returns.progress, returns.has_credits, now);
  }
  /// The same for a header that has lost its ACK, its credits or both.
  void on_partial_header(LinkHeader header, bool with_ack, bool with_credits, Time now);
  [[gnu::noinline]] void on_header_lost(Time now);
  /// Sends a NACK: under go-back-N for all that follows the last ACK, and else for a gap.
  void request_retry(Time now) { demand(kRetryRequest, now); }
  void request_retry(Gap gap, Time now);

  /// Until when, at most `end`, it is sure to lack no credits or room, and to see no timer go off. Before
  /// that time a plain header needs only take_totals(), and it makes no difference how early.
  Time unhindered_until(Time start, Time end);

  /// Voids the packet that came through the crossbar last on `vc`. The header that follows it has not left
  /// yet.
  void stomp(Vc vc);

  /// Replays or polls have gone unanswered too often, and only a recovery can help.
  bool is_stuck() const {
    return std::max(fruitless_replays_, unanswered_polls_) > link_.replay.limit && streaks_ == nullptr;
  }
  /// Entry n counts the replays that followed n others without progress.
  using Streaks = std::array<Count, 8>;
  /// For a measurement: from now on it never gets stuck, and counts into `streaks` how near it came.
  void outlast_replay_limit(Streaks& streaks) { streaks_ = &streaks; }
  Time last_busy() const { return wire_free_; }
  Stall stall() const { return stall_; }
  const ReplayBuffer& replay_buffer() const { return replay_; }
  const CreditGate& credits() const { return credits_; }

 private:
  // What must go out before any new packet, in this order.
  static constexpr unsigned kCrc = 1, kSync = 2, kMarker = 4, kRetryRequest = 8, kResend = 16;

  [[gnu::noinline]] void react(const LinkHeader& header, ReplayBuffer::Progress progress, bool relieved,
                               Time now);

  [[gnu::noinline]] void demand(unsigned what, Time now);
  [[gnu::noinline]] void check_timers(Time now);
  void update_timer();
  void arm_poll(Time now);
  [[gnu::noinline]] void replay(Time now);
  void resend_gap(Gap gap, Time now);
  void poll(Time now);
  void unblock(Time now);
  void end_stall(Time now);

  [[gnu::noinline]] void send_urgent(Time now);
  void send_sync(Time now);
  void send_marker(Time now);
  void send_retry_request(Time now);
  void plan_resending();
  unsigned eligible_vcs(Time now);
  bool may_send(Vc vc, Time now);
  [[gnu::noinline]] void block(Vc vc, Count PortCounts::*cause, Time now);
  void decide_on_extension(Packet& packet) const;
  void count_new(const Outgoing& outgoing, Time now);
  const Packet& commit_new_packet(Vc vc, Time now);
  const Frame& send_packet(const Packet& packet, std::uint32_t position, Time now);
  void resend_packet(Time now);
  void count_resent(const Frame& frame);
  Frame& send_header(FrameKind kind, Time now, const Packet* packet = nullptr);
  [[gnu::noinline]] Frame& send_in_bytes(FrameKind kind, const Packet* packet);
  Frame& begin_frame(FrameKind kind, std::int64_t end_slot, bool with_feedback);

  Time earliest_ = kNever;  // kNever while stopped
  Time packet_due_ = kNever;
  Time timer_due_ = kNever;  // no later than the replay timeout or the poll
  Time timeout_;
  Time wire_free_ = 0;
  std::int64_t free_slot_ = 0;  // that starts then
  SlotClock clock_;
  unsigned urgent_ = 0;
  unsigned blocked_vcs_ = 0;
  bool stomp_last_ = false;
  bool has_nvlink_format_;
  bool sends_feedback_apart_;
  VcScheduler scheduler_;
  int fruitless_replays_ = 0;
  int unanswered_polls_ = 0;
  std::uint64_t page_ = 0;
  Stall stall_;
  ReplayBuffer replay_;
  CreditGate credits_;
  PortBuffers& buffers_;
  Feedback& feedback_;
  PortCounts& counts_;
  FrameList* wire_;

  const LinkParameters& link_;
  FecBlock block_;
  Framing framing_;
  Framer framer_;
  std::int64_t block_slots_;
  // Under selective retry:
  Ring<Gap> gaps_to_ask_for_;
  Ring<std::uint32_t> asked_for_;  // by their sequence numbers
  LineFormat format_;
  LineFormat next_format_;
  LaneMask locked_lanes_ = 0;
  unsigned held_vcs_ = 0;
  bool marker_is_replay_ = false;
  Time poll_due_ = kNever;
  ResentBlocks resent_blocks_;
  int resent_bytes_ = 0;  // that do not make a flit yet
  Streaks* streaks_ = nullptr;
};

}  // namespace nvlsim
