#include "nvlsim/engine/flow/goodput.h"

#include <algorithm>
#include <cmath>

#include "nvlsim/base/coding/error_odds.h"
#include "nvlsim/base/protocol/framing.h"
#include "nvlsim/base/protocol/spray.h"
#include "nvlsim/hardware/pcie/framing.h"

namespace nvlsim {
namespace {

/// Keeps a link without a signal from dividing by zero. It is stuck long before this could matter.
constexpr double kLeastChance = 1e-12;
/// Far below one error in any run, and far above where the time between two would overflow.
constexpr double kNegligibleHazard = 1e-40;
/// A replay needs its marker, and after its first packet a header with the CRC.
constexpr int kReplayOverheadFlits = 2;

double device_latency_ps(const Parameters& parameters, bool is_switch) {
  return static_cast<double>(is_switch ? parameters.nvswitch.latency : parameters.gpu.latency);
}

/// For each flit:
struct Damage {
  double hazard = 0;    // n flits in a row are sound with the chance exp(-n * hazard)
  double failures = 0;  // that the receiver counts

  void add_words(double words, double failure_chance) {
    hazard -= words * std::log1p(-std::min(failure_chance, 1 - kLeastChance));
    failures += words * failure_chance;
  }
};

Damage damage_after_fec(const LinkParameters& link, LineFormat format, const LaneConditions& conditions) {
  const FecBlock block = fec_block(link);
  std::vector<ErrorChain> chains;
  for (int lane = 0; lane < link.lanes; ++lane) {
    if ((format.lanes >> lane & 1) != 0) chains.emplace_back(noise_of(conditions[lane], link));
  }
  Damage damage;
  const double words = static_cast<double>(block.codewords) / block.flits;
  if (block.symbol_bits == kRsSymbolBits) {
    damage.add_words(words, codeword_odds(block, chains).back());
    return damage;
  }
  // Each lane has words of its own or, without a code, a part of every flit.
  const bool coded = block.correctable_symbols > 0;
  for (const ErrorChain& chain : chains)
    damage.add_words(coded ? words / format.width() : 1, lane_word_odds(block, chain, format.width()).back());
  damage.failures = -std::expm1(-damage.hazard);
  return damage;
}

/// The time that a packet takes on the wire, and in each loop that holds its place in some buffer.
struct PacketPace {
  double wire_ps;
  double replay_buffer_ps;
  double credits_ps;
  double output_buffer_ps;

  double slowest_ps() const { return std::max({wire_ps, replay_buffer_ps, credits_ps, output_buffer_ps}); }
  double stall_ps(double loop_ps) const { return loop_ps == slowest_ps() ? loop_ps - wire_ps : 0; }
};

int packets_in_output_buffer(const Parameters& parameters, LinkDevices devices) {
  const int packet_flits = kernel_packet(parameters).buffer_flits();
  // A crossbar grants an output only while it has room for a longest packet.
  if (devices.from_switch)
    return 1 + (parameters.nvswitch.output_buffer_flits -
                longest_packet_flits(parameters.link.framing.max_payload_bytes)) /
                   packet_flits;
  // The packetizer keeps its order, so room for a part of a block is of no use to it.
  const int flits = parameters.gpu.output_buffer_flits;
  return std::max(
      1, (flits - (devices.sprays_blocks ? flits % spray_block_flits(parameters) : 0)) / packet_flits);
}

PacketPace clean_pace(const Parameters& parameters, const LinkParameters& link, LinkDevices devices,
                      LineFormat format) {
  const Packet packet = kernel_packet(parameters);
  const double wire_ps = Framing(link).stream_bytes(packet) / kFlitBytes * flit_time_ps(link, format);
  // A sender that is held back has gaps, so the feedback finds no header to ride in and waits its time out.
  const double ack_loop_ps =
      wire_ps + static_cast<double>(2 * flit_delay(link, format) + link.replay.ack_delay);
  const double credit_loop_ps = ack_loop_ps + device_latency_ps(parameters, devices.to_switch);
  const double output_loop_ps = device_latency_ps(parameters, devices.from_switch);

  // One channel can take all of a shared buffer but the packet that is held back for each of the others.
  const int other_vcs = link.credits.sharing == BufferSharing::Shared ? link.virtual_channels - 1 : 0;
  const int headers = link.credits.headers + other_vcs * (link.credits.headers - 1);
  const int data_flits = link.credits.data_flits +
                         other_vcs * (link.credits.data_flits - link.framing.max_payload_bytes / kFlitBytes);

  const int unacknowledged = link.replay.depth_flits / packet.wire_flits();
  const int credited = std::min(headers, data_flits / packet.data_flits);
  return {wire_ps, ack_loop_ps / unacknowledged, credit_loop_ps / credited,
          output_loop_ps / packets_in_output_buffer(parameters, devices)};
}

}  // namespace

Packet kernel_packet(const Parameters& parameters) {
  Packet packet;
  const int bytes = parameters.gpu.kernel_packet_bytes;
  cut_packet(packet, 0, bytes, bytes, kernel_requests_are_masked(parameters.gpu));
  return packet;
}

int spray_block_flits(const Parameters& parameters) {
  const int bytes = parameters.gpu.kernel_packet_bytes;
  return spray_block_bytes(bytes) / bytes * kernel_packet(parameters).buffer_flits();
}

double packet_flit_ps(const Parameters& parameters, const LinkParameters& link, LineFormat format) {
  const Framing framing(link);
  const Packet packet = kernel_packet(parameters);
  return flit_time_ps(link, format) * (framing.stream_bytes(packet) / framing.packet_bytes(packet));
}

Goodput nvlink_goodput(const Parameters& parameters, const LinkParameters& link, LinkDevices devices,
                       LineFormat format, const LaneConditions& conditions) {
  const Framing framing(link);
  const double packet_flits =
      static_cast<double>(framing.packet_bytes(kernel_packet(parameters))) / kFlitBytes;
  const double flit_ps = packet_flit_ps(parameters, link, format);
  const auto flight_ps = static_cast<double>(flit_delay(link, format));
  const PacketPace pace = clean_pace(parameters, link, devices, format);
  const double clean_flit_ps = pace.slowest_ps() / packet_flits;
  // A switch cuts through, and an endpoint waits for the whole packet.
  Goodput goodput{
      .bytes_per_ps = kFlitBytes / clean_flit_ps,
      .delay_ps = device_latency_ps(parameters, devices.from_switch) + flight_ps +
                  (devices.to_switch ? 0 : packet_flits * flit_ps),
      .credit_stall_ps_per_byte = pace.stall_ps(pace.credits_ps) / (packet_flits * kFlitBytes),
      .replay_stall_ps_per_byte = pace.stall_ps(pace.replay_buffer_ps) / (packet_flits * kFlitBytes)};
  const Damage damage = damage_after_fec(link, format, conditions);
  if (damage.hazard < kNegligibleHazard) return goodput;

  // Go-back-N is a renewal process: a sound run, an error and the wait for its replay, and then a timeout for
  // each replay that fails in its turn.
  const double block_flits = std::max(fec_block(link).flits, framing.shared_bytes() / kFlitBytes);
  const double unit_flits = std::max(packet_flits, block_flits);
  const double run_flits = unit_flits / -std::expm1(-damage.hazard * unit_flits);
  const double attempt_flits = std::max(packet_flits + kReplayOverheadFlits, block_flits);
  const double success = std::max(kLeastChance, std::exp(-damage.hazard * attempt_flits));
  // The packet that is on the wire when the replay falls due is finished first.
  const double restart_ps = (1.5 * packet_flits + kReplayOverheadFlits) * flit_ps;
  const double timeout_ps = static_cast<double>(replay_timeout(link, format)) + restart_ps;
  const double request_ps = 2 * flight_ps + restart_ps + block_flits * flit_ps / 2;
  const double go_back_ps = nacks_usual_errors(link) ? request_ps : timeout_ps;
  // Selective retry goes on sending while it waits.
  const double first_wait_ps =
      link.replay.scheme == RetryScheme::Selective ? unit_flits * flit_ps : go_back_ps;
  const double cycle_ps = run_flits * clean_flit_ps + first_wait_ps + (1 / success - 1) * timeout_ps;

  goodput.bytes_per_ps = run_flits * kFlitBytes / cycle_ps;
  goodput.failures_per_ps = damage.failures / flit_ps;
  goodput.replays_per_byte = 1 / (success * run_flits * kFlitBytes);
  goodput.replay_loss = 1 - run_flits * clean_flit_ps / cycle_ps;
  goodput.flits_per_replay = std::min<double>(link.replay.depth_flits, first_wait_ps / flit_ps);
  // What a wait for a replay does not spend on flits that go again, it spends with the replay buffer full.
  const double silent_ps =
      cycle_ps - run_flits * clean_flit_ps - goodput.flits_per_replay / success * flit_ps;
  goodput.replay_stall_ps_per_byte += std::max(0.0, silent_ps) / (run_flits * kFlitBytes);
  goodput.marker_success = std::exp(-damage.hazard * block_flits);

  const int attempts = link.replay.limit + 1;
  const double log_failure = std::log1p(-std::min(success, 1 - kLeastChance));
  goodput.fruitless_chance = std::exp(attempts * log_failure);
  goodput.recoveries_per_replay =
      success * std::exp(link.replay.limit * log_failure) / -std::expm1(attempts * log_failure);
  goodput.time_to_limit_ps = attempts * timeout_ps;
  return goodput;
}

Goodput pcie_goodput(const Parameters& parameters, const PcieParameters& pcie, LinkDevices devices) {
  const double byte_ps = pcie_byte_time_ps(pcie);
  return {.bytes_per_ps = 1 / byte_ps - kDllpPairBytes / double{kDllpInterval},
          .delay_ps = device_latency_ps(parameters, devices.from_switch) + static_cast<double>(pcie.latency) +
                      tlp_bytes(pcie, kernel_packet(parameters)) * byte_ps};
}

}  // namespace nvlsim
