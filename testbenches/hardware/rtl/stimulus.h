// Random flits, packets and links, for the benches to share.
#pragma once

#include <optional>

#include "nvlsim/base/coding/crc.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/base/protocol/flit_codec.h"

namespace nvlsim::test {

/// Generation 3's, with nothing left at kAuto.
const LinkParameters& default_link();

Flit random_flit(Random& random);
/// Of any kind and length, on one of a few pages, and with data if its kind has any.
Packet random_packet(Random& random, Vc vc);
/// `width` of the lowest `lanes`.
LaneMask random_lanes(Random& random, int lanes, int width);

}  // namespace nvlsim::test
