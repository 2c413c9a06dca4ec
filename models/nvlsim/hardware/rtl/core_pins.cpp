#include "nvlsim/hardware/rtl/core_pins.h"

#include "nvlsim/hardware/link/transmitter.h"
#include "nvlsim/hardware/rtl/broken_pin_rule.h"

namespace nvlsim {

int encode_for_core(Packet packet, FrameFlits& flits) {
  packet.has_address_extension = false;
  const Frame frame{.link = {.kind = FrameKind::Packet}, .packet = std::move(packet)};
  encode_frame(frame, flits);
  return frame.flits();
}

CorePins::CorePins(Block& block, PortBuffers& buffers, TracerRelay& tracers, PortCounts& counts)
    : buffers_(buffers),
      tracers_(tracers),
      counts_(counts),
      request_(block.pin("send_request_i", kVcs)),
      headers_(block.pin("send_headers_i", kVcs * kFlitBits)),
      pages_(block.pin("send_pages_i", kVcs * kPageNumberBits)),
      grant_(block.pin("send_grant_o", kVcs)),
      pull_(block.pin("send_pull_o", 1)),
      body_(block.pin("send_body_i", kFlitBits)),
      stomp_(block.pin("send_stomp_i", 1)),
      arriving_header_(block.pin("arrive_header_o", 1)),
      arriving_body_(block.pin("arrive_body_o", 1)),
      arriving_flit_(block.pin("arrive_flit_o", kFlitBits)),
      verdict_(block.pin("arrive_verdict_o", 2)),
      arrived_page_(block.pin("arrive_page_o", kPageNumberBits)),
      free_(block.pin("free_i", 1)),
      free_vc_(block.pin("free_vc_i", 2)),
      free_flits_(block.pin("free_flits_i", 5)) {}

void CorePins::drive(Time now) {
  for_each_vc(buffers_.used_vcs() & ~offered_vcs_, [&](Vc vc) {
    const Outgoing& next = buffers_.output(vc).front();
    if (next.ready > now || is_held_) return;
    encode_for_core(next.packet, offered_[vc]);
    headers_.set_bits(vc * kFlitBits, kFlitBits, offered_[vc][0]);
    pages_.set_bits(vc * kPageNumberBits, kPageNumberBits, next.packet.address >> kPageBits);
    offered_vcs_ |= 1U << vc;
  });
  request_.set(offered_vcs_);
  if (next_leaving_ < leaving_flits_) body_.set(leaving_[next_leaving_]);
  stomp_.set(std::exchange(stomps_, false));

  const Freed& freed = buffers_.releases.front();
  free_.set(freed.time <= now);
  if (freed.time > now) return;
  free_vc_.set(freed.vc);
  free_flits_.set(freed.flits);
  buffers_.releases.pop();
}

void CorePins::sample(Time now) {
  if (pull_.is_high() && next_leaving_++ >= leaving_flits_)
    throw BrokenPinRule("pulled more flits than its packet has");
  if (const auto grant = grant_.get<unsigned>(); grant != 0) {
    if (!std::has_single_bit(grant) || (grant & offered_vcs_) == 0)
      throw BrokenPinRule("granted something other than one request");
    take_packet(static_cast<Vc>(std::countr_zero(grant)), now);
  }

  if (verdict_.is_high()) take_verdict(verdict_.get<CoreVerdict>(), now);
  if (arriving_header_.is_high()) {
    if (arrived_flits_ != 0) throw BrokenPinRule("gave no verdict on a packet");
    arriving_tracer_ = tracers_.arrived(arriving_flit_.get());
  } else if (!arriving_body_.is_high()) {
    return;
  }
  if (arrived_flits_ == kMaxPacketFlits) throw BrokenPinRule("passed on a packet without an end");
  arriving_[arrived_flits_++] = arriving_flit_.get();
}

void CorePins::take_packet(Vc vc, Time now) {
  const Time entered = buffers_.output(vc).front().entered;
  if (entered != kNever) ++counts_.latency_histogram[latency_bin(now - entered)];
  const Packet& packet = buffers_.depart(vc, now);
  tracers_.taken(packet.tracer);
  stomps_ = packet.stomped;
  leaving_ = offered_[vc];
  next_leaving_ = 1;
  leaving_flits_ = packet.buffer_flits();
  offered_vcs_ &= ~(1U << vc);
}

/// The core gets a packet only when it is whole and good, so a switch does not cut through at this port.
void CorePins::take_verdict(CoreVerdict verdict, Time now) {
  const auto flits = std::span(arriving_).first(std::exchange(arrived_flits_, 0));
  if (verdict == CoreVerdict::Rejected) return;
  Frame frame{.packet = {.tracer = arriving_tracer_}};
  if (flits.empty() || !decode_frame(flits, frame) || frame.link.kind != FrameKind::Packet)
    throw BrokenPinRule("accepted a packet whose header does not match its flits");
  frame.packet.address |= arrived_page_.get<std::uint64_t>() << kPageBits;
  if (verdict == CoreVerdict::Stomped) return buffers_.release_in_order(frame.packet, now);
  buffers_.arrivals.push({now, now, ArrivalKind::Accepted, std::move(frame.packet)});
}

void CorePins::stomp(Vc vc) {
  OutputQueue& queue = buffers_.output(vc);
  for (std::size_t n = queue.size(); n-- > 0;) {
    if (queue[n].entered == kNever) continue;
    queue[n].packet.stomped = true;
    return;
  }
  stomps_ = true;
}

void CorePins::drop_ready_packets(Time now) {
  offered_vcs_ = 0;
  for (Vc vc = 0; vc < kVcs; ++vc) {
    while (buffers_.first_ready(1U << vc) <= now) buffers_.depart(vc, now);
  }
}

}  // namespace nvlsim
