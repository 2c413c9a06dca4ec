#include "nvlsim/base/coding/striping.h"
#include "nvlsim/base/protocol/flit_codec.h"
#include "nvlsim/hardware/phy/damage.h"

namespace nvlsim {
namespace {

class DescriptorPath final : public FlitPath {
 public:
  explicit DescriptorPath(const LineCoding& coding) : coding_(coding) {}

  void carry(const BlockRun& run, const TimedQueue<Frame>& /*in_flight*/, PortCounts& counts) override {
    width_ = run.format.width();
    decode_errors(coding_, run, counts, damage_);
  }

  Inspection read(Frame& frame, SlotRange /*checked*/) override {
    const int flits = frame.flits();
    FrameFlits wrong_bits{};
    Inspection header = std::exchange(body_, {});
    bool damaged = false;
    for (; !damage_.empty() && damage_.front().slot < frame.slot + flits; damage_.pop()) {
      const DamagedFlit& flit = damage_.front();
      if (flit.slot < frame.slot) continue;  // a plain idle flit that shared a block with a frame
      Inspection& stretch = flit.slot == frame.slot ? header : body_;
      stretch.fec_rejected |= flit.rejected;
      stretch.damaged_lanes |= lanes_touched(flit.wrong_bits, width_);
      wrong_bits[flit.slot - frame.slot] = flit.wrong_bits;
      damaged |= flit.wrong_bits != 0;
    }
    header.crc_passed = coding_.crc.append(std::exchange(body_remainder_, 0), wrong_bits[0]) == 0;
    if (!damaged) return header;
    for (int n = 1; n < flits; ++n) body_remainder_ = coding_.crc.append(body_remainder_, wrong_bits[n]);
    if (header.crc_passed) header.well_formed = apply(wrong_bits, frame);
    return header;
  }

  bool is_transparent() const override {
    return damage_.empty() && !body_.fec_rejected && body_.damaged_lanes == 0;
  }

 private:
  /// The damage is done to the descriptor in case the next CRC should miss it.
  static bool apply(const FrameFlits& wrong_bits, Frame& frame) {
    const Frame sent = frame;
    const int flits = sent.flits();
    FrameFlits received;
    encode_frame(sent, received);
    for (int n = 0; n < flits; ++n) received[n] ^= wrong_bits[n];
    const bool well_formed = decode_frame(std::span(received).first(flits), frame);
    // An intact header keeps running totals and a channel that are wider than its fields.
    if (wrong_bits[0] == 0) std::tie(frame.link, frame.packet.vc) = std::pair(sent.link, sent.packet.vc);
    if (!sent.packet.payload && frame.packet.payload) {
      const auto data =
          std::span(&frame.packet.payload->bytes[frame.packet.data_offset()], frame.packet.bytes);
      frame.packet.tracer.tainted |= frame.packet.payload->holes != 0 || std::ranges::max(data) != 0;
      frame.packet.payload.reset();
    }
    return well_formed;
  }

  const LineCoding& coding_;
  int width_ = 0;
  Ring<DamagedFlit> damage_;
  Inspection body_;
  std::uint32_t body_remainder_ = 0;
};

}  // namespace

std::unique_ptr<FlitPath> make_descriptor_path(const LineCoding& coding) {
  return std::make_unique<DescriptorPath>(coding);
}

}  // namespace nvlsim
