#pragma once

#include "nvlsim/link/credits.h"
#include "nvlsim/link/port_buffers.h"

namespace nvlsim {

/// What a receiver has to tell the far end. It rides in the next header, and takes a flit of its own only
/// when none has come by for a while.
class Feedback {
 public:
  Feedback(Time patience, Ring<Freed>& releases) : patience_(patience), releases_(releases) {}

  void acknowledge(std::uint32_t accepted_total, Time now) {
    accepted_total_ = accepted_total;
    due_ = std::min(due_, now + patience_);
  }

  /// The far end has had trouble, and may have missed anything.
  void repeat_all(Time now) {
    credits_.repeat_all();
    due_ = std::min(due_, now + patience_);
  }

  /// To be called when the core may have freed buffers.
  void plan() {
    if (!releases_.empty()) due_ = std::min(due_, releases_.front().time + patience_);
  }
  Time due() const { return due_; }

  void write(LinkHeader& header, Time now) {
    for (; !releases_.empty() && releases_.front().time <= now; releases_.pop()) {
      credits_.free(releases_.front().vc, releases_.front().flits);
    }
    header.ack = accepted_total_;
    credits_.report(header, 0);
    if (header.kind != FrameKind::Packet) credits_.report(header, 1);
    due_ = credits_.has_news() ? due_ : kNever;
    plan();
  }

 private:
  Time due_ = kNever;
  Time patience_;
  Ring<Freed>& releases_;
  std::uint32_t accepted_total_ = 0;
  CreditReporter credits_;
};

}  // namespace nvlsim
