#pragma once

#include "nvlsim/core/counters.h"
#include "nvlsim/link/feedback.h"
#include "nvlsim/link/link_config.h"

namespace nvlsim {

/// Accepts packets once and in order. A packet is held until the next header brings its CRC. After a failed
/// CRC nobody knows how many packets were lost, so all are discarded until a marker restarts the count.
class Receiver {
 public:
  Receiver(const LinkConfig& config, Ring<Arrival>& arrivals, Feedback& feedback, PortCounts& counts)
      : cut_through_(config.cuts_through),
        sequence_mask_(config.total_mask(kSequenceBits)),
        arrivals_(arrivals),
        feedback_(feedback),
        counts_(counts) {}

  /// A header whose CRC passed. If it starts a packet, the next header is due at `next_header`.
  void accept(Frame& frame, Time next_header) {
    if (verdict_due_ != kNever) confirm(frame.link.stomp, frame.time);
    if (frame.link.kind == FrameKind::Packet) {
      begin(frame, next_header);
    } else if (frame.link.kind == FrameKind::Marker) [[unlikely]] {
      restart_count(frame.link, frame.time);
    }
  }

  /// A header failed or never came.
  void lose_track(Time now) {
    if (verdict_due_ != kNever && cut_through_) report(ArrivalKind::Rejected, now);
    verdict_due_ = kNever;
    discarding_ = true;
  }

  bool is_discarding() const { return discarding_; }
  Time verdict_due() const { return verdict_due_; }

 private:
  void begin(Frame& frame, Time next_header) {
    if (discarding_) return;
    if (duplicates_ahead_ > 0) [[unlikely]] {
      --duplicates_ahead_;
      return;
    }
    held_ = std::move(frame.packet);
    if (!held_.has_address_extension) held_.address = page_ << kPageBits | held_.address % kPageBytes;
    verdict_due_ = next_header;
    if (cut_through_) report(ArrivalKind::Head, frame.time);
  }

  void confirm(bool stomped, Time now) {
    page_ = held_.address >> kPageBits;
    feedback_.acknowledge(++accepted_ & sequence_mask_, now);
    counts_.raw_rx_bytes += held_.wire_flits() * kFlitBytes;
    if (stomped) [[unlikely]] {
      ++counts_.stomped_packets_rx;
      report(ArrivalKind::Stomped, now);
    } else {
      ++counts_.packets_rx;
      counts_.data_rx_bytes += held_.data_flits * kFlitBytes;
      if (!cut_through_) report(ArrivalKind::Accepted, now);
    }
    verdict_due_ = kNever;
  }

  void restart_count(const LinkHeader& marker, Time now) {
    discarding_ = false;
    duplicates_ahead_ = (accepted_ - marker.next_sequence) & sequence_mask_;
    counts_.replays_rx += marker.is_replay ? 1 : 0;
    feedback_.repeat_all(now);
  }

  void report(ArrivalKind kind, Time now) {
    Arrival& arrival = arrivals_.append();
    arrival.time = now;
    arrival.verdict_time = verdict_due_;
    arrival.kind = kind;
    arrival.packet = held_;
  }

  Time verdict_due_ = kNever;  // kNever while no packet is held
  bool discarding_ = true;
  bool cut_through_;
  std::uint32_t sequence_mask_;
  std::uint32_t accepted_ = 0;
  std::uint32_t duplicates_ahead_ = 0;
  std::uint64_t page_ = 0;
  Packet held_;
  Ring<Arrival>& arrivals_;
  Feedback& feedback_;
  PortCounts& counts_;
};

}  // namespace nvlsim
