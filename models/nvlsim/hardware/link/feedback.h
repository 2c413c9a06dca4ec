#pragma once

#include "nvlsim/base/core/either.h"
#include "nvlsim/hardware/kernel/port_buffers.h"
#include "nvlsim/hardware/link/credits.h"

namespace nvlsim {

/// When a receiver that has run ahead accepted each packet, for its transmitter to learn in time order. The
/// last is kNever.
using Acceptances = const Time*;

/// What a receiver has to tell the far end. It rides in the next header, and takes a flit of its own only
/// when none has come by for a while.
class Feedback {
 public:
  Feedback(Time max_wait, TimedQueue<Freed>& releases, int vcs = kVcs, std::uint32_t sequence_mask = ~0U)
      : max_wait_(max_wait), releases_(releases), sequence_mask_(sequence_mask), credits_(vcs) {}

  /// A packet was accepted at `time`, or none if that is kNever.
  void acknowledge(Time time) {
    accepted_total_ += time != kNever ? 1 : 0;
    oldest_news_ = std::min(oldest_news_, time);
  }

  /// The same for all that a receiver running ahead had accepted by `now`.
  void catch_up(Acceptances& acceptances, Time now) {
    // A later one does no harm here, as due() would wait for it anyway and write() forgets it.
    oldest_news_ = std::min(oldest_news_, *acceptances);
    // As with releases, one and none take the same way.
    do {
      const unsigned is_due = *acceptances <= now ? 1 : 0;
      accepted_total_ += is_due;
      acceptances += is_due;
    } while (*acceptances <= now);
  }

  /// The far end has had trouble, and may have missed anything.
  void repeat_all(Time now) {
    credits_.repeat_all();
    oldest_news_ = std::min(oldest_news_, now);
  }

  /// kNever or later if there is nothing to tell.
  Time due(Time next_acceptance = kNever) const {
    return earliest_of(oldest_news_, releases_.next_time(), next_acceptance) + max_wait_;
  }

  void write(LinkHeader& header, FrameKind kind, Time now) {
    const Time oldest = std::min(oldest_news_, releases_.next_time());
    // Mostly there is one release or none, as good as at random, and both take one turn of this loop.
    do {
      const Freed& freed = releases_.front();
      const bool is_due = freed.time <= now;
      credits_.free(freed.vc, freed.flits, unsigned{is_due});
      releases_.pop_if(is_due);
    } while (releases_.next_time() <= now);
    header.ack = accepted_total_ & sequence_mask_;
    credits_.report(header, 0);
    header.kind = kind;
    if (header.credit_reports() == 2) credits_.report(header, 1);
    oldest_news_ = either(credits_.has_news(), oldest, kNever);
  }

 private:
  Time oldest_news_ = kNever;
  Time max_wait_;
  TimedQueue<Freed>& releases_;
  std::uint32_t sequence_mask_;
  std::uint32_t accepted_total_ = 0;
  CreditReporter credits_;
};

}  // namespace nvlsim
