#include "nvlsim/wire.h"

#include <fmt/core.h>

#include "nvlsim/hardware/kernel/frame_batch.h"
#include "nvlsim/hardware/kernel/kernel.h"

namespace nvlsim {
namespace {

const Frame& frame_in(FrameList& frames, std::size_t position) {
  if (position >= frames.size())
    report_bad_input(fmt::format("a batch of {} frames has no frame {}", frames.size(), position));
  return frames[position];
}

/// Nothing ever travels backwards on a wire.
class NoBackwardPath final : public tlm::tlm_bw_transport_if<WireProtocol> {
  tlm::tlm_sync_enum nb_transport_bw(FrameBatch& /*batch*/, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& /*delay*/) override {
    report_bad_input("a wire has no backward path; return TLM_COMPLETED from nb_transport_fw");
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*first*/, sc_dt::uint64 /*last*/) override {}
};

}  // namespace

FrameBatch::FrameBatch() : contents_(std::make_unique<Contents>()) {}
FrameBatch::FrameBatch(const FrameBatch& other) : contents_(std::make_unique<Contents>(*other.contents_)) {}
FrameBatch::~FrameBatch() = default;

FrameBatch& FrameBatch::operator=(const FrameBatch& other) {
  if (this != &other) *contents_ = *other.contents_;
  return *this;
}

std::size_t FrameBatch::size() const { return contents_->frames.size(); }

FrameBatch::FrameInfo FrameBatch::operator[](std::size_t frame) const {
  const Frame& found = frame_in(contents_->frames, frame);
  const auto offset =
      sc_core::sc_time::from_value(std::max<Time>(0, found.time - contents_->frames.front().time));
  if (found.is_message()) return {.kind = Kind::Training, .offset = offset};
  if (found.link.kind != FrameKind::Packet) return {.kind = Kind::Control, .offset = offset, .flits = 1};
  const Packet& packet = found.packet;
  return {.kind = Kind::Packet,
          .offset = offset,
          .flits = found.flits(),
          .source = static_cast<int>(packet.source),
          .target = static_cast<int>(packet.target),
          .data_bytes = packet.data_flits > 0 ? packet.bytes : 0,
          .is_response = is_response(packet.opcode)};
}

void FrameBatch::drop(std::size_t frame) {
  frame_in(contents_->frames, frame);
  contents_->damage.push_back({frame, FrameDamage::kWholeFrame});
}

void FrameBatch::flip_bit(std::size_t frame, int bit) {
  const int bits = (*this)[frame].flits * kFlitBits;
  if (bit < 0 || bit >= bits) report_bad_input(fmt::format("a frame of {} bits has no bit {}", bits, bit));
  contents_->damage.push_back({frame, bit});
}

void WireTarget::b_transport(FrameBatch& batch, sc_core::sc_time& delay) {
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  nb_transport_fw(batch, phase, delay);
}

WireOutput::WireOutput(const char* name) : tlm_initiator_socket(name) {
  static NoBackwardPath no_backward_path;
  bind(no_backward_path);
}

tlm::tlm_sync_enum WireOutput::send(FrameBatch& batch, sc_core::sc_time delay) {
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  return size() == 0 ? tlm::TLM_COMPLETED : (*this)->nb_transport_fw(batch, phase, delay);
}

}  // namespace nvlsim
