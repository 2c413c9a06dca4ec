#include "nvlsim/hardware/rtl/settings.h"

#include <cmath>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {
namespace {

constexpr int kTimeBits = 64;

struct Member {
  int bits;
  std::int64_t value;
};

/// As in a packed struct, the first member takes the highest bits.
void pack(Pin& pin, std::initializer_list<Member> members) {
  int bits = 0;
  for (const Member& member : members) bits += member.bits;
  if (pin.bits() != bits)
    throw InputError("port {} of the RTL has {} bits; expected {}", pin.name(), pin.bits(), bits);
  for (const Member& member : members) pin.set_bits(bits -= member.bits, member.bits, member.value);
}

constexpr std::array kCounterAddresses{
    &PortCounts::data_tx_bytes,        &PortCounts::raw_tx_bytes,      &PortCounts::packets_tx,
    &PortCounts::data_rx_bytes,        &PortCounts::raw_rx_bytes,      &PortCounts::packets_rx,
    &PortCounts::control_flits_tx,     &PortCounts::replayed_flits_tx, &PortCounts::stomped_packets_rx,
    &PortCounts::crc_flit_errors,      &PortCounts::replays_tx,        &PortCounts::replays_rx,
    &PortCounts::recoveries_succeeded, &PortCounts::recoveries_failed, &PortCounts::low_power_entries,
    &PortCounts::credit_stall_ps,      &PortCounts::replay_stall_ps};

Count read_register(Block& link_layer, std::size_t address) {
  link_layer.pin("counter_address_i", 5).set(address);
  link_layer.settle();
  return link_layer.pin("counter_o", 64).get<Count>();
}

}  // namespace

void set_tx_settings(Pin& pin, const LinkParameters& link, VcWeights weights, LineFormat format) {
  pack(pin, {{kTimeBits, std::llround(flit_time_ps(link, format))},
             {kTimeBits, replay_timeout(link, format)},
             {kTimeBits, link.replay.ack_delay},
             {kSequenceBits, link.replay.depth_flits},
             {10, link.replay.limit},
             {kCreditBits, link.credits.headers},
             {kCreditBits, link.credits.data_flits},
             {1, link.credits.sharing == BufferSharing::Shared},
             {7, weights.request},
             {7, weights.response},
             {1, nacks_bad_crc(link)},
             {1, nacks_codewords(link)}});
}

void set_training_settings(Pin& pin, const LinkParameters& link, std::uint8_t rate_step) {
  const TrainingParameters& training = link.training;
  pack(pin, {{kTimeBits, training.detect_time},
             {kTimeBits, training.detect_timeout},
             {kTimeBits, training.lock_time},
             {kTimeBits, training.lock_timeout},
             {kTimeBits, training.recovery_time},
             {kTimeBits, recovery_timeout(link, rate_step)},
             {kTimeBits, link.power.wake_time},
             {7, training.retries},
             {10, training.recovery_limit},
             {2, training.rate_steps},
             {kMaxLanes, full_format(link).lanes},
             {1, link.on_lane_failure == LaneFailurePolicy::ReduceWidth},
             {1, training.states == StateSet::PhyManager}});
}

void set_power_settings(Pin& pin, const LinkParameters& link) {
  pack(pin, {{kTimeBits, link.power.idle_threshold}, {2, static_cast<int>(link.power.when_idle)}});
}

PortCounts read_counters(Block& link_layer) {
  PortCounts counts{};
  for (std::size_t n = 0; n < kCounterAddresses.size(); ++n)
    counts.*kCounterAddresses[n] = read_register(link_layer, n);
  return counts;
}

Stall read_open_stall(Block& link_layer) {
  constexpr Count kIsOpen = Count{1} << 63;
  constexpr Count kForCredits = Count{1} << 62;
  const Count word = read_register(link_layer, kCounterAddresses.size());
  if ((word & kIsOpen) == 0) return {};
  return {(word & kForCredits) != 0 ? &PortCounts::credit_stall_ps : &PortCounts::replay_stall_ps,
          static_cast<Time>(word & (kForCredits - 1))};
}

}  // namespace nvlsim
