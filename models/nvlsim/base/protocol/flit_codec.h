// Frames as bits. The split of a header into 83 bits of transaction, 20 of link layer and 25 of CRC is
// NVLink 1's published one; the fields within are our own.
#pragma once

#include <array>
#include <span>

#include "nvlsim/base/protocol/frame.h"

namespace nvlsim {

using FrameFlits = std::array<Flit, kMaxPacketFlits>;

/// The CRC takes the lowest bits of a header, which are sent last.
constexpr int kCrcFieldBits = 25;

/// Writes frame.flits() flits, with the CRC field zero. A packet without a payload gets zeros for data.
void encode_frame(const Frame& frame, FrameFlits& flits);

/// How many flits a header says that its frame has.
int frame_flits(Flit header);

/// Replaces all of `frame` but its time, its slot and the packet's tracer with what `flits` say. Without an
/// address extension the page comes out as zero. False if the header and the number of flits make no sense.
bool decode_frame(std::span<const Flit> flits, Frame& frame);

}  // namespace nvlsim
