// One end's training state machine. It knows the other end only through messages, so the two can disagree.
#pragma once

#include "nvlsim/base/core/counters.h"
#include "nvlsim/hardware/link/training_table.h"

namespace nvlsim {

struct StateChange {
  Time time;
  LinkState from;
  LinkState to;
  Trigger trigger;
};

/// What training needs from the port around it.
class TrainingHost {
 public:
  virtual ~TrainingHost() = default;
  virtual void send(const TrainingMessage& message, Time now) = 0;
  /// The lanes that the receiver has locked at this rate.
  virtual LaneMask lock(int rate_step, Time now) = 0;
  /// Whether the last recovery did any good: a packet has been acknowledged since, or none was waiting.
  virtual bool made_progress() = 0;
  virtual void on_change(const StateChange& change) = 0;
};

class Training {
 public:
  Training(const LinkParameters& link, TrainingHost& host, PortCounts& counts);

  /// Enters `state` without a transition. Hardware starts in Off.
  void reset(Time now, LinkState state = LinkState::Off);

  void raise(Trigger trigger, Time now);
  /// From outside the table: Recovery for a link that is up, Fault, or Off to begin afresh.
  void force(LinkState state, Trigger why, Time now);
  void on_message(const TrainingMessage& message, Time now);

  /// For traffic that passes without frames: its replays reach their limit at `at`, unless the state changes
  /// first. `fruitless`: nothing has got through since the last recovery.
  void schedule_replay_limit(Time at, bool fruitless);

  Time next_due() const { return std::min({work_done_, resend_due_, limit_, replay_limit_due_}); }
  void on_timer(Time now);

  LinkState state() const { return state_; }
  /// Both directions have the width of the narrower one.
  LineFormat transmit_format() const;
  LaneMask locked_lanes() const { return locked_.lanes; }

 private:
  void enter(LinkState to, Trigger trigger, Time now);
  void count_attempts(LinkState to);
  bool exhausted() const;
  void begin_state(Time now);
  void announce(Time now);
  Trigger try_lock(Time now);
  Time duration(Wait wait) const;

  const LinkParameters& link_;
  TrainingHost& host_;
  PortCounts& counts_;
  LinkState state_ = LinkState::Off;
  LineFormat locked_;  // by this end's receiver, and the rate agreed so far
  LaneMask partner_lanes_;
  Time work_done_ = kNever;
  Time resend_due_ = kNever;
  Time limit_ = kNever;
  Time replay_limit_due_ = kNever;
  bool limit_is_fruitless_ = false;
  int bring_up_attempts_ = 0;
  int fruitless_recoveries_ = 0;
  bool recovering_ = false;
};

}  // namespace nvlsim
