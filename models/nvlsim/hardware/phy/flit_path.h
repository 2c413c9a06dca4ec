// The one place where the bit level and the packet level differ: what a channel really moves.
#pragma once

#include <memory>
#include <vector>

#include "nvlsim/base/coding/crc.h"
#include "nvlsim/base/coding/fec.h"
#include "nvlsim/base/core/ring.h"
#include "nvlsim/base/core/timed_queue.h"
#include "nvlsim/base/protocol/flit_codec.h"
#include "nvlsim/base/protocol/framing.h"
#include "nvlsim/hardware/phy/wires.h"

namespace nvlsim {

/// The codes of a kind of link. All its channels share one.
struct LineCoding {
  explicit LineCoding(LinkParameters parameters)
      : link(std::move(parameters)),
        block(fec_block(link)),
        framing(link),
        crc(static_cast<std::uint64_t>(link.crc_polynomial)),
        fec(make_fec(link)) {}

  LinkParameters link;
  FecBlock block;
  Framing framing;
  Crc crc;
  std::unique_ptr<const Fec> fec;
};

/// Room to work in, which holds nothing from one call to the next. It is too large for each channel to have.
struct CodingScratch {
  static CodingScratch& of_this_thread() {
    thread_local CodingScratch scratch;
    return scratch;
  }

  LaneBits errors, sent, pins;
  std::vector<Flit> flits;
};

/// Consecutive FEC blocks, by their flits of 16 bytes.
struct BlockRun {
  std::int64_t first_slot;
  int flits;
  LineFormat format;
  const LaneConditions& conditions;
  LaneBits* errors;  // the bits that go wrong; null if none does
};

/// What the receiver's checks say of a frame. In NVLink's format that is the stretch that its header closes:
/// the body before it, and itself.
struct Inspection {
  bool crc_passed = true;
  bool fec_rejected = false;
  bool well_formed = true;
  /// The truth, for counters alone: the lanes in use, by position, that left a wrong bit.
  unsigned damaged_lanes = 0;
};

/// For an end in RTL, which seals and checks its own bits.
struct RawFlits {
  Ring<Flit> to_send;   // those of the frames in flight, in place of their encoding
  FrameFlits received;  // those of the frame read last, damage and all
};

class FlitPath {
 public:
  virtual ~FlitPath() = default;

  /// Takes a run across the link. `in_flight` holds every frame that has a flit in it.
  virtual void carry(const BlockRun& run, const TimedQueue<Frame>& in_flight, PortCounts& counts) = 0;
  /// Turns the oldest frame in flight into what the receiver makes of it. All the slots on which its
  /// verdict depends are in `checked`, and have been carried.
  virtual Inspection read(Frame& frame, SlotRange checked) = 0;
  /// Whether frames now arrive as they were sent, so that the channel can skip both calls until the next
  /// error.
  virtual bool is_transparent() const = 0;
};

/// Frames stay descriptors, and the real decoders run on the error pattern alone.
std::unique_ptr<FlitPath> make_descriptor_path(const LineCoding& coding);
/// The same where a slot is a byte, and each flit, frame or packet has a CRC of its own.
std::unique_ptr<FlitPath> make_unit_path(const LineCoding& coding);
/// Frames become bits, and are decoded from what arrives.
std::unique_ptr<FlitPath> make_bit_path(const LineCoding& coding, const LaneWiring& wiring,
                                        const Aligner& aligner, RawFlits& raw);

}  // namespace nvlsim
