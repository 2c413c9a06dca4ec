#pragma once

#include "nvlsim/link/credits.h"
#include "nvlsim/link/port_buffers.h"

namespace nvlsim {

/// What a receiver has to tell the far end. It rides in the next header, and takes a flit of its own only
/// when none has come by for a while.
class Feedback {
 public:
  Feedback(Time patience, TimedQueue<Freed>& releases) : patience_(patience), releases_(releases) {}

  /// `since` is kNever if the total is no news.
  void acknowledge(std::uint32_t accepted_total, Time since) {
    accepted_total_ = accepted_total;
    oldest_news_ = std::min(oldest_news_, since);
  }

  /// The far end has had trouble, and may have missed anything.
  void repeat_all(Time now) {
    credits_.repeat_all();
    oldest_news_ = std::min(oldest_news_, now);
  }

  /// kNever or later if there is nothing to tell.
  Time due() const { return std::min(oldest_news_, releases_.next_time()) + patience_; }

  void write(LinkHeader& header, Time now) {
    const Time oldest = std::min(oldest_news_, releases_.next_time());
    // Mostly there is one release or none, as good as at random, and both take one turn of this loop.
    do {
      const Freed& freed = releases_.front();
      const bool is_due = freed.time <= now;
      credits_.free(freed.vc, freed.flits, unsigned{is_due});
      releases_.pop_if(is_due);
    } while (releases_.next_time() <= now);
    header.ack = accepted_total_;
    credits_.report(header, 0);
    if (header.kind != FrameKind::Packet) credits_.report(header, 1);
    oldest_news_ = credits_.has_news() ? oldest : kNever;
  }

 private:
  Time oldest_news_ = kNever;
  Time patience_;
  TimedQueue<Freed>& releases_;
  std::uint32_t accepted_total_ = 0;
  CreditReporter credits_;
};

}  // namespace nvlsim
