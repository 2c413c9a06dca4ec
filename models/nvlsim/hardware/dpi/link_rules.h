// Holds a design to the link's protocol. It sees each frame as it was sent, and knows which were damaged on
// their way. docs/dpi.md lists the rules.
#pragma once

#include "nvlsim/base/protocol/flit_codec.h"
#include "nvlsim/hardware/link/credits.h"
#include "nvlsim/hardware/link/link_config.h"
#include "nvlsim/hardware/link/test_points.h"

namespace nvlsim {

class LinkRules {
 public:
  explicit LinkRules(const LinkConfig& config);

  /// The partner's frames and the design's. `is_lost` if the header, or the body before it, was damaged.
  void on_sent(const Frame& frame, bool is_lost, Time now);
  void on_heard(const Frame& frame, bool is_lost, Time now);
  /// The partner has accepted the design's next packet.
  void on_accepted(Time now);
  void on_recovery();
  void check_deadlines(Time now);

  /// Only the first counts, as the rest may follow from it.
  void fail(std::string_view rule, std::string_view detail);
  const std::string& broken() const { return broken_; }
  const TestPoints& test_points() const { return points_; }

 private:
  /// The latest count up to `bound` that has these lowest bits.
  std::int64_t unwrapped(std::uint32_t sequence, std::int64_t bound) const {
    return bound - ((bound - sequence) & sequence_mask_);
  }
  void check_ack(std::uint32_t ack);
  void check_freed(CreditPool pool, std::uint32_t freed);
  void check_marker(const LinkHeader& marker, bool is_lost, Time now);
  void check_packet(const Packet& packet, Time now);

  std::uint32_t sequence_mask_;
  std::uint32_t credit_mask_;
  Time timeout_;
  std::string broken_;
  TestPoints points_{"partner"};
  Time now_ = 0;

  /// The packets that travel one way, counted from 0.
  struct Direction {
    std::int64_t sent = 0;
    std::int64_t next = 0;  // less than that in a replay
    std::int64_t accepted = 0;
  };

  // Towards the design, which should have accepted what a sound receiver would.
  Direction out_;
  bool is_design_discarding_ = true;
  std::optional<Packet> open_;
  std::int64_t acknowledged_ = 0;
  std::int64_t owed_ack_ = 0;
  std::array<std::uint32_t, kCreditPools> filled_{};
  std::array<std::uint32_t, kCreditPools> freed_{};
  Time ack_due_ = kNever;

  // From it.
  Direction in_;
  std::int64_t last_replay_from_ = -1;
  bool has_marker_ = false;
  std::vector<std::size_t> digests_;  // by sequence number
  CreditGate credits_;
  Time crc_due_ = kNever;
  Time replay_due_ = kNever;
};

}  // namespace nvlsim
