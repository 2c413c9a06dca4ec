// Flits are dealt out to the lanes bit by bit, which keeps the CRC's guarantee for a burst on one lane.
#pragma once

#include <span>

#include "nvlsim/base/coding/lane_bits.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

constexpr LanePosition striped_position(int bit, int width) { return {bit % width, bit / width}; }

void stripe(std::span<const Flit> flits, int width, LaneBits& lanes);
void unstripe(const LaneBits& lanes, std::span<Flit> flits);

/// Bit n is set if any of the flit's set bits travels on the n-th lane in use.
unsigned lanes_touched(Flit bits, int width);

}  // namespace nvlsim
