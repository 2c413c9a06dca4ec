#include "nvlsim/hardware/dpi/link_partner.h"

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {
namespace {

constexpr int kQueueFlits = 4 * kMaxPacketFlits;

const LinkParameters& checked(const LinkParameters& link) {
  require_nvlink_format(link, "the link partner");
  if (!totals_fit_header(link))
    throw InputError("the link's buffers are deeper, or its channels more, than a header can count");
  return link;
}

}  // namespace

LinkPartner::LinkPartner(const LinkParameters& link, std::uint64_t seed)
    : link_(checked(link)),
      config_{.link = link_, .cuts_through = false},
      random_(seed, "link partner"),
      buffers_(kQueueFlits),
      feedback_(link_.replay.ack_delay, buffers_.releases, kVcs, config_.sequence_mask()),
      transmitter_(config_, buffers_, feedback_, counts_, wire_),
      receiver_(config_, buffers_.arrivals, feedback_, counts_),
      rules_(config_),
      out_{CrcStream(link_.crc_polynomial)},
      in_{CrcStream(link_.crc_polynomial)} {
  // Recoveries are the bench's to order.
  transmitter_.outlast_replay_limit(streaks_);
  set_up(true);
}

bool LinkPartner::send(const Packet& packet) {
  if (!buffers_.has_room(packet.vc, now_, packet.buffer_flits())) return false;
  buffers_.enqueue(packet, now_);
  return true;
}

std::optional<Packet> LinkPartner::take() {
  // The newest may still await its verdict.
  while (buffers_.arrivals.size() > (receiver_.verdict_due() == kNever ? 0U : 1U)) {
    Arrival arrival = std::move(buffers_.arrivals.front());
    buffers_.arrivals.pop();
    buffers_.release(arrival.packet, now_);
    if (arrival.kind == ArrivalKind::Accepted) return std::move(arrival.packet);
  }
  return std::nullopt;
}

void LinkPartner::set_errors(double to_design, double from_design) {
  errors_to_design_ = to_design;
  errors_from_design_ = from_design;
}

void LinkPartner::set_up(bool up) {
  if (std::exchange(is_up_, up) == up) return;
  if (up) return transmitter_.start(full_format(link_), full_format(link_).lanes, now_);
  transmitter_.stop(now_);
  receiver_.start_discarding(now_);
  rules_.on_recovery();
  out_.length = out_.next = 0;
  is_in_sync_ = false;
}

LineSlot LinkPartner::transmit() {
  LineSlot slot;
  rules_.check_deadlines(now_);
  const bool is_header = out_.next == out_.length;
  if (!is_header || (is_up_ && begin_frame(slot))) {
    const bool is_damaged = random_.chance(errors_to_design_);
    const Flit error = is_damaged ? Flit{1} << random_.below(kFlitBits) : 0;
    slot = {is_header ? LineSlot::Kind::Header : LineSlot::Kind::Body,
            out_.crc.seal(out_.flits[out_.next++], is_header) ^ error, out_.length};
    if (is_header)
      rules_.on_sent(wire_.front(), std::exchange(out_.is_body_damaged, false) || is_damaged, now_);
    out_.is_body_damaged |= is_damaged && !is_header;
  }
  now_ += static_cast<Time>(flit_time_ps(link_, full_format(link_)));
  return slot;
}

bool LinkPartner::begin_frame(LineSlot& slot) {
  // The slots are no whole number of picoseconds.
  now_ = std::max(now_, transmitter_.last_busy());
  wire_.clear();
  transmitter_.plan();
  while (wire_.empty() && transmitter_.due() <= now_) transmitter_.transmit(now_);
  if (wire_.empty()) return false;
  if (wire_.front().link.kind == FrameKind::Sync) {
    out_.crc.restart();
    out_.is_body_damaged = false;
    slot.kind = LineSlot::Kind::Sync;
    return false;
  }
  encode_frame(wire_.front(), out_.flits);
  out_.length = wire_.front().flits();
  out_.next = 0;
  return true;
}

void LinkPartner::receive(const LineSlot& slot) {
  using enum LineSlot::Kind;
  if (!is_up_ || slot.kind == Idle) return;
  if (slot.kind == Sync) {
    in_.crc.restart();
    in_.length = in_.next = 0;
    in_.is_body_damaged = false;
    is_in_sync_ = true;
    return;
  }
  if (!is_in_sync_) return rules_.fail("missing_sync", "a flit came before the first sync");
  const bool crc_fails = in_.crc.fails(slot.flit, slot.kind == Header);
  in_.is_body_damaged |= random_.chance(errors_from_design_);
  if (slot.kind == Header) begin_reception(slot.flit, crc_fails);
  if (in_.next == in_.length)
    return rules_.fail("broken_packet", "a flit of body came beyond a frame's length");
  in_.flits[in_.next++] = slot.flit;
  if (in_.next == in_.length) receive_frame();
}

void LinkPartner::begin_reception(Flit header, bool crc_fails) {
  if (in_.next != in_.length)
    rules_.fail("broken_packet", fmt::format("a frame of {} flits was cut short", in_.length));
  if (crc_fails) rules_.fail("bad_crc", "a header's CRC does not fit it and the body before it");
  is_header_lost_ = std::exchange(in_.is_body_damaged, false);
  in_.length = crc_fails ? 0 : std::min(kMaxPacketFlits, frame_flits(header));
  in_.next = 0;
  if (!crc_fails && !is_header_lost_) return;
  const bool asks = link_.replay.unit == RetryUnit::Codeword ? nacks_codewords(link_) : nacks_bad_crc(link_);
  if (asks && !receiver_.is_discarding()) transmitter_.request_retry(now_);
  receiver_.start_discarding(now_);
  transmitter_.on_header_lost(now_);
}

void LinkPartner::receive_frame() {
  Frame frame{.time = now_};
  if (!decode_frame(std::span(in_.flits).first(in_.length), frame))
    return rules_.fail("malformed_header", "a packet's length, opcode and flags make no sense together");
  if (!is_header_lost_) {
    const bool accepts = receiver_.receive(frame, now_) != kNever;
    feedback_.acknowledge(accepts ? now_ : kNever);
    transmitter_.on_header(frame.link, now_);
    if (accepts) rules_.on_accepted(now_);
  }
  rules_.on_heard(frame, is_header_lost_, now_);
}

}  // namespace nvlsim
