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

/// A stream's CRCs, as the model makes and checks them.
class CrcStream {
 public:
  explicit CrcStream(std::uint32_t polynomial = default_link().crc_polynomial) : crc_(polynomial) {}

  void restart() { remainder_ = 0; }
  /// Takes the next flit. A header comes back with its CRC.
  Flit seal(Flit flit, bool is_header);
  /// Takes the next flit. True for a header that fails.
  bool fails(Flit flit, bool is_header);

 private:
  Crc crc_;
  std::uint32_t remainder_ = 0;
};

}  // namespace nvlsim::test
