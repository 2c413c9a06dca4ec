#include "nvlsim/data/scenario/clashes.h"

#include <array>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/framing.h"

namespace nvlsim {
namespace {

void require_at_most(std::string_view key, int value, std::string_view other_key, int other) {
  if (value > other) throw InputError("{} is {}; expected at most {}, {}", key, value, other_key, other);
}

void check_framing(const LinkParameters& link) {
  const FramingParameters& sizes = link.framing;
  if (sizes.flit_overhead_bytes >= sizes.flit_bytes) {
    throw InputError("link.flit_overhead_bytes is {}; expected less than link.flit_bytes, {}",
                     sizes.flit_overhead_bytes, sizes.flit_bytes);
  }
  require_at_most("link.pad_bytes", sizes.pad_bytes, "link.max_payload_bytes", sizes.max_payload_bytes);
  if (const int longest = Framing(link).longest_packet_bytes();
      sizes.packing == Packing::Frames && longest > sizes.frame.max_bytes) {
    throw InputError(
        "link.frame.max_bytes is {}; expected at least {}, for link.max_payload_bytes, {}, and a header",
        sizes.frame.max_bytes, longest, sizes.max_payload_bytes);
  }
  if (link.virtual_channels % 2 != 0) {
    throw InputError("link.virtual_channels is {}; expected an even number, as responses need their own",
                     link.virtual_channels);
  }
}

void check_retry(const LinkParameters& link) {
  // By Packing: what has a CRC.
  constexpr std::array kChecked{RetryUnit::Packet, RetryUnit::Flits, RetryUnit::Frames};
  constexpr std::array kPackings{"none", "flit", "frame"};
  constexpr std::array kUnits{"packet", "codeword", "flit", "frame"};
  const RetryUnit checked = kChecked[index(link.framing.packing)];
  if (link.replay.unit == RetryUnit::Codeword && link.fec.code < FecCode::Rs544) {
    throw InputError("link.replay.unit is codeword, which needs link.fec.code rs544 or rs272; set it to {}",
                     kUnits[index(checked)]);
  }
  if (link.replay.unit != RetryUnit::Codeword && link.replay.unit != checked) {
    throw InputError(
        "link.replay.unit is {}, and link.packing is {}, which gives each {} a CRC; set them to agree",
        kUnits[index(link.replay.unit)], kPackings[index(link.framing.packing)], kUnits[index(checked)]);
  }
  if (link.crc_polynomial % 2 == 0) {
    throw InputError("link.crc.polynomial is 0x{:X}; expected its top term and a constant term, as in 0x107",
                     link.crc_polynomial);
  }
}

void check_training(const LinkParameters& link) {
  if (link.training.states == StateSet::PhyManager && link.power.when_idle == IdlePolicy::SingleLane) {
    throw InputError(
        "link.power.when_idle is single_lane, which link.training.states phy_manager lacks; expected sleep");
  }
  if (link.training.lock_timeout <= link.training.lock_time) {
    throw InputError("link.training.lock_timeout is {}; expected more than link.training.lock_time, {}",
                     exact_time(link.training.lock_timeout), exact_time(link.training.lock_time));
  }
}

}  // namespace

void refuse_clashing_link(const LinkParameters& link) {
  check_framing(link);
  check_retry(link);
  check_training(link);
  if (link.medium == Medium::Optical && link.retimers > 0)
    throw InputError("link.retimers is {}, and link.medium is optical; retimers are for copper",
                     link.retimers);
}

void refuse_packets_that_do_not_fit(const Parameters& parameters) {
  const int payload_bytes = parameters.link.framing.max_payload_bytes;
  const GpuParameters& gpu = parameters.gpu;
  require_at_most("gpu.kernel_packet_bytes", gpu.kernel_packet_bytes, "link.max_payload_bytes",
                  payload_bytes);
  require_at_most("gpu.copy_packet_bytes", gpu.copy_packet_bytes, "link.max_payload_bytes", payload_bytes);
  const int data_flits = payload_bytes / kFlitBytes;
  const int packet_flits = longest_packet_flits(payload_bytes);
  const auto require_room = [&](std::string_view key, int flits, int least) {
    if (flits >= least) return;
    throw InputError("{} is {}; expected at least {}, for a packet of link.max_payload_bytes, {}", key, flits,
                     least, payload_bytes);
  };
  require_room("gpu.output_buffer_flits", gpu.output_buffer_flits, packet_flits);
  require_room("switch.output_buffer_flits", parameters.nvswitch.output_buffer_flits, packet_flits);
  require_room("switch.sharp.buffer_flits", parameters.nvswitch.sharp.buffer_flits,
               gpu.kernel_packet_bytes / kFlitBytes);
  for (const LinkParameters& link : parameters.links) {
    require_room("link.replay.depth_flits", link.replay.depth_flits, packet_flits + 1);
    require_room("link.credits.data_flits, or the gpu's or the switch's own,", link.credits.data_flits,
                 data_flits);
  }
}

}  // namespace nvlsim
