#include "nvlsim/base/coding/striping.h"
#include "nvlsim/hardware/phy/damage.h"

namespace nvlsim {
namespace {

class UnitPath final : public FlitPath {
 public:
  explicit UnitPath(const LineCoding& coding) : coding_(coding) {}

  void carry(const BlockRun& run, const TimedQueue<Frame>& /*in_flight*/, PortCounts& counts) override {
    width_ = run.format.width();
    decode_errors(coding_, run, counts, damage_);
  }

  Inspection read(Frame& frame, SlotRange checked) override {
    while (!damage_.empty() && (damage_.front().slot + 1) * kFlitBytes <= checked.first) damage_.pop();
    const FramingParameters& sizes = coding_.framing.sizes();
    const std::int64_t unit_bytes =
        sizes.packing == Packing::Flits ? sizes.flit_bytes : checked.end - checked.first;
    Inspection inspection;
    for (std::int64_t first = checked.first; first < checked.end; first += unit_bytes)
      inspect({first, first + unit_bytes}, inspection);
    // These formats have no layout of fields here, so whatever escapes the CRC is taken to have hit the data.
    if (inspection.crc_passed && frame.link.kind == FrameKind::Packet) {
      Inspection own;
      inspect({frame.slot, coding_.framing.end_of(frame)}, own);
      frame.packet.tracer.tainted |= own.damaged_lanes != 0;
    }
    return inspection;
  }

  bool is_transparent() const override { return damage_.empty(); }

 private:
  /// The CRC is linear, and zeros before or after the wrong bits change nothing about whether it fails.
  void inspect(SlotRange unit, Inspection& inspection) const {
    std::uint32_t remainder = 0;
    std::int64_t next_slot = 0;
    for (std::uint32_t n = 0; n < damage_.size() && damage_[n].slot * kFlitBytes < unit.end; ++n) {
      const DamagedFlit& flit = damage_[n];
      const std::int64_t start = flit.slot * kFlitBytes;
      if (start + kFlitBytes <= unit.first) continue;
      const Flit wrong_bits = flit.wrong_bits &
                              ~Flit{0} >> 8 * std::max<std::int64_t>(0, unit.first - start) &
                              ~Flit{0} << 8 * std::max<std::int64_t>(0, start + kFlitBytes - unit.end);
      for (; remainder != 0 && next_slot < flit.slot; ++next_slot)
        remainder = coding_.crc.append(remainder, 0);
      remainder = coding_.crc.append(remainder, wrong_bits);
      next_slot = flit.slot + 1;
      inspection.fec_rejected |= flit.rejected;
      inspection.damaged_lanes |= lanes_touched(wrong_bits, width_);
    }
    // The decoder marks what it has given up on, and no CRC is asked.
    inspection.crc_passed &= remainder == 0 && !inspection.fec_rejected;
  }

  const LineCoding& coding_;
  int width_ = 0;
  Ring<DamagedFlit> damage_;
};

}  // namespace

std::unique_ptr<FlitPath> make_unit_path(const LineCoding& coding) {
  return std::make_unique<UnitPath>(coding);
}

}  // namespace nvlsim
