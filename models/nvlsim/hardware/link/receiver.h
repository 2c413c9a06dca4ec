#pragma once

#include <utility>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/hardware/link/feedback.h"
#include "nvlsim/hardware/link/link_config.h"

namespace nvlsim {

/// Accepts packets once and in order. A packet is open until its end and its CRC have come. After a failed
/// CRC nobody knows how many packets were lost, so all are discarded until a marker restarts the count.
class Receiver {
 public:
  Receiver(const LinkConfig& config, TimedQueue<Arrival>& arrivals, Feedback& feedback, PortCounts& counts)
      : cut_through_(config.cuts_through),
        sequence_mask_(config.sequence_mask()),
        arrivals_(arrivals),
        feedback_(feedback),
        counts_(counts) {}

  /// Takes a frame whose header's CRC has passed, which closes the packet before it. Returns when that packet
  /// was accepted, for the feedback, or kNever if there was none. `next_header` is when the frame has ended.
  Time receive(const Frame& frame, Time next_header) {
    if (frame.link.stomp && is_open()) [[unlikely]]
      void_packet(ArrivalKind::Stomped, frame.time);
    const Time accepted_at = close_packet();
    if (frame.link.kind == FrameKind::Packet) {
      if (takes_next())
        open_packet(frame.packet, frame.packet.wire_flits() * kFlitBytes, frame.time, next_header);
    } else if (frame.link.kind == FrameKind::Marker) [[unlikely]] {
      restart_count(frame.link, frame.time);
    }
    return accepted_at;
  }

  /// Under go-back-N, whether the packet that has come is the next one, and not a duplicate or beyond a loss.
  bool takes_next() {
    if (is_in_step()) [[likely]]
      return true;
    duplicates_ahead_ -= discarding_ ? 0 : 1;
    return false;
  }
  /// For the next packet, where it has passed its CRC already. It is open until `end`.
  void take_checked(const Packet& packet, int raw_bytes, Time now, Time end) {
    open_packet(packet, raw_bytes, now, end);
    if (packet.stomped) void_packet(ArrivalKind::Stomped, now);
  }
  /// Accepts the open packet, and returns when that was due, or kNever if there is none.
  Time close_packet() {
    accepted_ += is_open() ? 1 : 0;
    return std::exchange(verdict_due_, kNever);
  }
  [[gnu::noinline]] void restart_count(const LinkHeader& marker, Time now) {
    discarding_ = false;
    duplicates_ahead_ = (accepted_ - marker.next_sequence) & sequence_mask_;
    counts_.replays_rx += marker.is_replay ? 1 : 0;
    feedback_.repeat_all(now);
  }

  /// A header failed or never came.
  void start_discarding(Time now) {
    if (is_open()) void_packet(ArrivalKind::Rejected, now);
    verdict_due_ = kNever;
    discarding_ = true;
  }

  /// The next packet is one that it has not had.
  bool is_in_step() const { return !discarding_ && duplicates_ahead_ == 0; }
  bool is_discarding() const { return discarding_; }
  Time verdict_due() const { return verdict_due_; }
  /// Takes the packet that still awaits its verdict out of a copy of the counts.
  void leave_out_open_packet(PortCounts& counts) const {
    if (!is_open() || open_.raw_bytes == 0) return;
    --counts.packets_rx;
    counts.data_rx_bytes -= open_.data_flits * kFlitBytes;
    counts.raw_rx_bytes -= open_.raw_bytes;
  }

 private:
  struct OpenPacket {
    Vc vc;
    std::uint16_t data_flits;
    std::uint16_t raw_bytes;  // 0 once it has been taken out of the counts
  };

  bool is_open() const { return verdict_due_ != kNever; }

  /// The core gets the packet at once: a switch to forward it, and an endpoint to take it at its verdict.
  void open_packet(const Packet& packet, int raw_bytes, Time now, Time next_header) {
    const int data_flits = packet.data_flits;
    verdict_due_ = next_header;
    page_before_ = page_;
    if (packet.has_address_extension) page_ = packet.address & ~(kPageBytes - 1);
    open_ = {packet.vc, packet.data_flits, static_cast<std::uint16_t>(raw_bytes)};
    // It is counted now, and taken back should it turn out bad.
    ++counts_.packets_rx;
    counts_.data_rx_bytes += data_flits * kFlitBytes;
    counts_.raw_rx_bytes += raw_bytes;
    Arrival& arrival = arrivals_.append(cut_through_ ? now : next_header);
    arrival.verdict_time = next_header;
    arrival.kind = cut_through_ ? ArrivalKind::Head : ArrivalKind::Accepted;
    arrival.packet.assign(packet);
    arrival.packet.address = page_ | packet.address % kPageBytes;
  }

  [[gnu::noinline]] void void_packet(ArrivalKind kind, Time now) {
    leave_out_open_packet(counts_);
    if (kind == ArrivalKind::Stomped) {
      ++counts_.stomped_packets_rx;
      counts_.raw_rx_bytes += open_.raw_bytes;
    } else {
      page_ = page_before_;
    }
    if (!cut_through_) arrivals_.drop_newest();
    if (cut_through_ || kind == ArrivalKind::Stomped) {
      arrivals_.push({now, now, kind, {.data_flits = open_.data_flits, .vc = open_.vc}});
    }
    open_.raw_bytes = 0;
  }

  Time verdict_due_ = kNever;  // kNever while no packet is open
  bool discarding_ = true;
  bool cut_through_;
  OpenPacket open_{};
  std::uint32_t sequence_mask_;
  std::uint32_t accepted_ = 0;
  std::uint32_t duplicates_ahead_ = 0;
  std::uint64_t page_ = 0;         // its first address
  std::uint64_t page_before_ = 0;  // the open packet
  TimedQueue<Arrival>& arrivals_;
  Feedback& feedback_;
  PortCounts& counts_;
};

}  // namespace nvlsim
