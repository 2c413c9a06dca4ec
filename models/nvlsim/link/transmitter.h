// Decides what goes on the wire next: a marker, a resent packet, a new one, or a flit for the CRC and
// feedback.
#pragma once

#include <optional>
#include <vector>

#include "nvlsim/core/counters.h"
#include "nvlsim/link/feedback.h"
#include "nvlsim/link/link_config.h"
#include "nvlsim/link/replay_buffer.h"
#include "nvlsim/link/stall.h"

namespace nvlsim {

class Channel;

/// Of the latency histogram, with the driver's default edges.
constexpr int latency_bin(Time latency) {
  return int{latency >= 120 * kNanosecond} + int{latency >= 200 * kNanosecond} + int{latency >= kMicrosecond};
}

class Transmitter {
 public:
  Transmitter(const LinkConfig& config, PortBuffers& buffers, Feedback& feedback, PortCounts& counts);

  /// Begins or resumes, with everything that is still unacknowledged.
  void start(LineFormat format, Time now);
  /// Takes effect between two packets.
  void change_format(LineFormat format, Time now);
  void stop(Time now);
  /// While it is held, it sends no new packet, and all else as usual.
  void hold(bool held, Time now);
  /// What it has not had acknowledged is stale, and will never be delivered.
  void void_backlog() { replay_.void_all(); }

  /// To be called when the core may have queued packets.
  void plan() {
    packet_due_ = buffers_.first_ready(~blocked_vcs_);
    update_work_due();
  }
  Time due() const { return std::max(earliest_, std::min(work_due_, feedback_.due())); }
  /// Sends at most one frame, at the time that due() gave. False if it is stuck.
  bool transmit(Time now);

  /// Takes the ACK, the credits and any retry request from a header that arrived intact.
  void hear(const LinkHeader& header, Time now) {
    bool relieved = credits_.update(header.pools[0], header.freed[0]);
    if (header.kind != FrameKind::Packet) relieved |= credits_.update(header.pools[1], header.freed[1]);
    const ReplayBuffer::Progress progress = replay_.acknowledge(header.ack);
    const bool in_trouble = (blocked_vcs_ | fruitless_replays_ | unanswered_polls_) != 0;
    if (in_trouble || progress == ReplayBuffer::Progress::BeyondReplay ||
        header.kind == FrameKind::RetryRequest) [[unlikely]]
      react(header.kind, progress, relieved, now);
  }
  /// The same for a header that has lost its ACK, its credits or both.
  void hear_in_part(LinkHeader header, bool with_ack, bool with_credits, Time now);
  [[gnu::noinline]] void miss_header(Time now);
  void request_retry(Time now) { demand(kRetryRequest, now); }

  // While nothing can hold it up, what it hears changes nothing that it sends but the feedback. It can then
  // hear a stretch of headers first, and send afterwards.

  /// Until when, at most `end`, it is sure to lack no credits or room, and to see no timer go off.
  Time free_until(Time start, Time end);
  /// As hear(), for a header before that time. Of the ACKs, the last is enough.
  void hear_credits_ahead(const LinkHeader& header, int place) {
    credits_.believe(header.pools[place], header.freed[place]);
  }
  void hear_ack_ahead(std::uint32_t accepted_total) { replay_.acknowledge(accepted_total); }
  /// As transmit(), for every frame before that time.
  void run_freely(Time end, Acceptances acceptances, Channel& outbound);

  /// Voids the packet that came through the crossbar last on `vc`. The header that follows it has not left
  /// yet.
  void stomp(Vc vc);

  /// Replays or polls have gone unanswered too often, and only a recovery can help.
  bool is_stuck() const { return std::max(fruitless_replays_, unanswered_polls_) > link_.replay.limit; }
  Time last_busy() const { return wire_free_; }
  Stall stall() const { return stall_; }
  const ReplayBuffer& replay_buffer() const { return replay_; }
  const CreditGate& credits() const { return credits_; }

 private:
  // What must go out before any new packet, in this order.
  static constexpr unsigned kCrc = 1, kSync = 2, kMarker = 4, kRetryRequest = 8, kResend = 16;

  void update_work_due() { work_due_ = urgent_ != 0 ? 0 : std::min(timer_due_, packet_due_); }
  [[gnu::noinline]] void react(FrameKind kind, ReplayBuffer::Progress progress, bool relieved, Time now);

  [[gnu::noinline]] void demand(unsigned what, Time now);
  [[gnu::noinline]] void check_timers(Time now);
  void update_timer();
  void arm_poll(Time now);
  [[gnu::noinline]] void replay(Time now);
  void poll(Time now);
  void unblock(Time now);
  void end_stall(Time now);

  [[gnu::noinline]] void send_urgent(Time now);
  void send_sync(Time now);
  void plan_resending();
  unsigned eligible_vcs(Time now);
  bool may_send(Vc vc, Time now);
  [[gnu::noinline]] void block(Vc vc, Count PortCounts::*cause, Time now);
  void decide_on_extension(Packet& packet) const;
  void count_new(const Outgoing& outgoing, int flits, Time now);
  const Packet& commit_new_packet(Vc vc, Time now);
  const Frame& send_packet(const Packet& packet, Time now);
  void resend_packet(Time now);
  Frame& send_header(FrameKind kind, Time now);
  void idle_until(Time now);
  void fill_packet(Frame& frame, const Packet& packet);
  void fill_header(Frame& frame, FrameKind kind, int flits);

  Time earliest_ = kNever;  // kNever while stopped
  Time work_due_ = kNever;
  Time packet_due_ = kNever;
  Time timer_due_ = kNever;  // no later than the replay timeout or the poll
  Time timeout_;
  Time wire_free_ = 0;
  std::int64_t free_slot_ = 0;  // that starts then
  SlotClock clock_;
  unsigned urgent_ = 0;
  unsigned blocked_vcs_ = 0;
  bool stomp_last_ = false;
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
  std::vector<Frame>& wire_;

  const LinkParameters& link_;
  FecBlock block_;
  LineFormat format_;
  LineFormat next_format_;
  unsigned held_vcs_ = 0;
  bool marker_is_replay_ = false;
  Time poll_due_ = kNever;
  std::int64_t last_resent_block_ = -1;
};

}  // namespace nvlsim
