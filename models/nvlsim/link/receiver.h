#pragma once

#include <utility>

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

  /// A header whose CRC passed, which closes the packet before it.
  void close_packet(bool stomped, Time now) {
    if (verdict_due_ == kNever) return;
    verdict_due_ = kNever;
    page_ = held_page_;
    feedback_.acknowledge(++accepted_ & sequence_mask_, now);
    counts_.raw_rx_bytes += held_wire_flits_ * kFlitBytes;
    if (stomped) [[unlikely]]
      return void_packet(ArrivalKind::Stomped, now);
    ++counts_.packets_rx;
    counts_.data_rx_bytes += held_data_flits_ * kFlitBytes;
  }

  /// The core gets the packet at once: a switch to forward it, and an endpoint to take it at its verdict.
  void open_packet(const Packet& packet, Time now, Time next_header) {
    if (discarding_ || duplicates_ahead_ > 0) [[unlikely]] {
      duplicates_ahead_ -= discarding_ ? 0 : 1;
      return;
    }
    verdict_due_ = next_header;
    held_page_ = packet.has_address_extension ? packet.address >> kPageBits : page_;
    held_wire_flits_ = static_cast<std::uint8_t>(packet.wire_flits());
    held_data_flits_ = packet.data_flits;
    held_vc_ = packet.vc;
    Arrival& arrival = arrivals_.append();
    arrival.time = cut_through_ ? now : next_header;
    arrival.verdict_time = next_header;
    arrival.kind = cut_through_ ? ArrivalKind::Head : ArrivalKind::Accepted;
    arrival.packet.assign(packet);
    arrival.packet.address = held_page_ << kPageBits | packet.address % kPageBytes;
  }

  void restart_count(const LinkHeader& marker, Time now) {
    discarding_ = false;
    duplicates_ahead_ = (accepted_ - marker.next_sequence) & sequence_mask_;
    counts_.replays_rx += marker.is_replay ? 1 : 0;
    feedback_.repeat_all(now);
  }

  /// A header failed or never came.
  void lose_track(Time now) {
    if (std::exchange(verdict_due_, kNever) != kNever) void_packet(ArrivalKind::Rejected, now);
    discarding_ = true;
  }

  bool is_discarding() const { return discarding_; }
  Time verdict_due() const { return verdict_due_; }

 private:
  [[gnu::noinline]] void void_packet(ArrivalKind kind, Time now) {
    counts_.stomped_packets_rx += kind == ArrivalKind::Stomped ? 1 : 0;
    if (!cut_through_) arrivals_.drop_newest();
    if (cut_through_ || kind == ArrivalKind::Stomped) {
      arrivals_.push({now, now, kind, {.vc = held_vc_, .data_flits = held_data_flits_}});
    }
  }

  Time verdict_due_ = kNever;  // kNever while no packet is open
  bool discarding_ = true;
  bool cut_through_;
  Vc held_vc_ = 0;
  std::uint8_t held_wire_flits_ = 0;
  std::uint8_t held_data_flits_ = 0;
  std::uint32_t sequence_mask_;
  std::uint32_t accepted_ = 0;
  std::uint32_t duplicates_ahead_ = 0;
  std::uint64_t page_ = 0;
  std::uint64_t held_page_ = 0;
  Ring<Arrival>& arrivals_;
  Feedback& feedback_;
  PortCounts& counts_;
};

}  // namespace nvlsim
