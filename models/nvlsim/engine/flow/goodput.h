// What one direction of a link does for a stream of kernel packets, on average. It follows from the
// parameters that the packet level's transmitter and channel act on; docs/flow.md derives it.
#pragma once

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/faults/channel_faults.h"

namespace nvlsim {

/// The two devices of a link.
struct LinkDevices {
  bool from_switch;
  bool to_switch;
  bool sprays_blocks;  // the sender hashes whole blocks over several links

  auto operator<=>(const LinkDevices&) const = default;
};

struct Goodput {
  /// Bytes of packets, headers included, that get through. 0 while the link is down.
  double bytes_per_ps = 0;
  /// From the sender's core until the receiver can act on a packet.
  double delay_ps = 0;
  /// How long the wire is silent, with packets waiting, for each byte that gets through.
  double credit_stall_ps_per_byte = 0;
  double replay_stall_ps_per_byte = 0;

  /// Flits or codewords that the receiver gives up on, busy or idle.
  double failures_per_ps = 0;
  double replays_per_byte = 0;
  double replay_loss = 0;  // the share of its rate that they cost
  double flits_per_replay = 0;
  /// The chance that a replay's marker arrives intact.
  double marker_success = 1;

  /// How often the replays in a row pass link.replay.limit, and how long that takes at the least.
  double recoveries_per_replay = 0;
  double time_to_limit_ps = 0;
  /// The chance that a link that has just recovered reaches the limit again without delivering a packet.
  double fruitless_chance = 0;

  bool is_flawless() const {
    return replays_per_byte + credit_stall_ps_per_byte + replay_stall_ps_per_byte == 0;
  }
};

/// A kernel's longest write.
Packet kernel_packet(const Parameters& parameters);
/// What one block of the spray takes up in a buffer, as such packets.
int spray_block_flits(const Parameters& parameters);

/// The time that 16 bytes of such packets take, with their share of the flits and frames around them.
double packet_flit_ps(const Parameters& parameters, const LinkParameters& link, LineFormat format);
inline bool nacks_usual_errors(const LinkParameters& link) {
  return nacks_codewords(link) || nacks_bad_crc(link);
}

Goodput nvlink_goodput(const Parameters& parameters, const LinkParameters& link, LinkDevices devices,
                       LineFormat format, const LaneConditions& conditions);
Goodput pcie_goodput(const Parameters& parameters, const PcieParameters& pcie, LinkDevices devices);

}  // namespace nvlsim
