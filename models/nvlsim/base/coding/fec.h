// Between flits and lane bits. Every code is linear, so decoding a bare error pattern gives the damage that
// the same errors would do to any data.
#pragma once

#include <memory>
#include <span>

#include "nvlsim/base/coding/lane_bits.h"
#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

/// Bit n: the decoder gave up on a codeword of the n-th block.
using RejectedBlocks = std::uint32_t;

/// Each call takes a run of whole blocks. The decoder counts what it corrects and what it gives up on; it
/// leaves bin 0 of the histogram to the channel, which knows how many codewords have gone by.
class Fec {
 public:
  virtual ~Fec() = default;

  virtual void encode(std::span<const Flit> flits, int width, LaneBits& lanes) const = 0;
  virtual RejectedBlocks decode(const LaneBits& lanes, std::span<Flit> flits, PortCounts& counts) const = 0;

  /// Where the n-th bit of the flits travels.
  virtual LanePosition locate(int bit, int width) const = 0;

  /// A shortcut for an error pattern: if the code is certain to correct it, counts it as decode() would.
  virtual bool absorb(const LaneBits& /*errors*/, PortCounts& /*counts*/) const { return false; }
};

std::unique_ptr<Fec> make_fec(const LinkParameters& link);
std::unique_ptr<Fec> make_reed_solomon(const FecBlock& block);

}  // namespace nvlsim
