#include "nvlsim/hardware/dpi/link_rules.h"

#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

/// A design may take this many of the link's replay timeouts to begin a replay.
constexpr int kTimeoutsForReplay = 4;
/// An ACK this soon after a wrap may be the first to tell of it.
constexpr std::uint32_t kPacketsNearWrap = 16;

std::size_t digest_of(const Packet& packet) {
  const Frame frame{.link = {.kind = FrameKind::Packet}, .packet = packet};
  FrameFlits flits;
  encode_frame(frame, flits);
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(flits.data()), frame.flits() * sizeof(Flit)});
}

}  // namespace

LinkRules::LinkRules(const LinkConfig& config)
    : sequence_mask_(config.sequence_mask()),
      credit_mask_(config.credit_mask()),
      timeout_(config.link.replay.timeout),
      digests_(sequence_mask_ + std::size_t{1}),
      credits_(config.link.credits, credit_mask_, kVcs, kMaxDataFlits) {}

void LinkRules::fail(std::string_view rule, std::string_view detail) {
  if (broken_.empty()) broken_ = fmt::format("{}: {}, at {}", rule, detail, readable_time(now_));
}

void LinkRules::on_sent(const Frame& frame, bool is_lost, Time now) {
  const LinkHeader& header = frame.link;
  points_.reach("a damaged packet sent", is_lost && open_);
  points_.reach("an ACK lost at a wrap",
                is_lost && in_.accepted > sequence_mask_ && header.ack < kPacketsNearWrap);
  if (const std::optional<Packet> closed = std::exchange(open_, std::nullopt); closed && !is_lost) {
    owed_ack_ = ++out_.accepted;
    ++filled_[2 * closed->vc];
    filled_[2 * closed->vc + 1] += closed->data_flits;
    ack_due_ = std::min(ack_due_, now + timeout_);
  }
  if (header.kind == FrameKind::Marker) out_.next = unwrapped(header.next_sequence, out_.sent);
  is_design_discarding_ = is_lost || (is_design_discarding_ && header.kind != FrameKind::Marker);
  if (header.kind == FrameKind::Packet) {
    if (!is_design_discarding_ && out_.next == out_.accepted) open_ = frame.packet;
    out_.sent = std::max(out_.sent, ++out_.next);
  }
  for (int place = 0; place < header.credit_reports() && !is_lost; ++place)
    credits_.update(header.pools[place], header.freed[place]);
}

void LinkRules::on_heard(const Frame& frame, bool is_lost, Time now) {
  const LinkHeader& header = frame.link;
  check_ack(header.ack);
  for (int place = 0; place < header.credit_reports(); ++place)
    check_freed(header.pools[place], header.freed[place]);
  crc_due_ = header.kind == FrameKind::Packet ? now + timeout_ : kNever;
  if (header.kind == FrameKind::Marker) check_marker(header, is_lost, now);
  if (header.kind == FrameKind::Packet) check_packet(frame.packet, now);
}

void LinkRules::check_ack(std::uint32_t ack) {
  const std::int64_t total = acknowledged_ + ((ack - acknowledged_) & sequence_mask_);
  if (total > out_.sent)
    return fail("ack_out_of_range",
                fmt::format("the ACK is {}, and was {}, with {} packets still to acknowledge", ack,
                            acknowledged_ & sequence_mask_, out_.sent - acknowledged_));
  if (total > out_.accepted)
    return fail("ack_of_damage",
                fmt::format("packet {} was acknowledged, and had not arrived intact", out_.accepted));
  if (std::exchange(acknowledged_, total) != total) ack_due_ = total >= owed_ack_ ? kNever : now_ + timeout_;
}

void LinkRules::check_freed(CreditPool pool, std::uint32_t freed) {
  const std::uint32_t returned = (freed - freed_[pool]) & credit_mask_;
  if (returned > filled_[pool] - freed_[pool])
    return fail("credit_invented", fmt::format("{} credits of pool {} came back, and it held {}", returned,
                                               pool, filled_[pool] - freed_[pool]));
  freed_[pool] += returned;
}

void LinkRules::check_marker(const LinkHeader& marker, bool is_lost, Time now) {
  const std::int64_t next = unwrapped(marker.next_sequence, in_.sent);
  if (next < 0 || next > in_.accepted || in_.sent - next > sequence_mask_ / 2)
    return fail("marker_skips_packets",
                fmt::format("it goes on from {}, and the first that has not been accepted is {}",
                            marker.next_sequence, in_.accepted & sequence_mask_));
  const bool replays = next < in_.sent;
  points_.reach("a replay", replays);
  points_.reach("a lost marker", is_lost);
  points_.reach("a packet replayed twice", replays && std::exchange(last_replay_from_, next) == next);
  points_.reach("a replay across a wrap", next >> kSequenceBits != in_.sent >> kSequenceBits);
  points_.reach("a replay at the end of a recovery", replays && !has_marker_);
  in_.next = next;
  has_marker_ = true;
  replay_due_ = in_.accepted < in_.sent ? now + kTimeoutsForReplay * timeout_ : kNever;
}

void LinkRules::check_packet(const Packet& packet, Time now) {
  if (!has_marker_) return fail("missing_marker", "a packet came before the first marker");
  const std::int64_t number = in_.next++;
  std::size_t& digest = digests_[number & sequence_mask_];
  points_.reach("a duplicate", number < in_.accepted);
  if (number < in_.sent) {
    if (digest != digest_of(packet))
      fail("resend_differs", fmt::format("packet {} is not what it was before", number));
    return;
  }
  digest = digest_of(packet);
  ++in_.sent;
  replay_due_ = std::min(replay_due_, now + kTimeoutsForReplay * timeout_);
  if (!credits_.admits(packet))
    return fail("credit_overdrawn",
                fmt::format("packet {} came on channel {} without its credits", number, packet.vc));
  credits_.take(packet);
  points_.reach("all credits in use", !credits_.admits(packet));
}

void LinkRules::on_accepted(Time now) {
  replay_due_ = ++in_.accepted < in_.sent ? now + kTimeoutsForReplay * timeout_ : kNever;
}

void LinkRules::on_recovery() {
  points_.reach("a recovery during a replay", in_.next < in_.sent);
  is_design_discarding_ = true;
  has_marker_ = false;
  open_.reset();
  // What was on the wire may not have arrived.
  owed_ack_ = 0;
  ack_due_ = crc_due_ = replay_due_ = kNever;
}

void LinkRules::check_deadlines(Time now) {
  now_ = now;
  if (now > crc_due_) fail("missing_crc", "no header followed a packet within link.replay.timeout");
  if (now > ack_due_)
    fail("missing_ack", fmt::format("packet {} got no ACK within link.replay.timeout", acknowledged_));
  if (now > replay_due_)
    fail("missing_replay",
         fmt::format("packet {} was lost, and no replay began within {} times link.replay.timeout",
                     in_.accepted, kTimeoutsForReplay));
}

}  // namespace nvlsim
