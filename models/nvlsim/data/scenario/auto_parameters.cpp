#include "nvlsim/data/scenario/auto_parameters.h"

#include <algorithm>
#include <cmath>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/parameter_set.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {
namespace {

constexpr int kLeastReplayFlits = 512;
constexpr int kFirstSharpGeneration = 4;

template <class Value>
void unless_given(Value& value, std::type_identity_t<Value> derived) {
  if (value == kAuto) value = derived;
}

int twice_the_flits_in(Time loop, const LinkParameters& link) {
  constexpr int kGranuleFlits = 32;
  const double flits =
      2 * (static_cast<double>(loop) / flit_time_ps(link, full_format(link)) + kMaxPacketFlits);
  return static_cast<int>(std::ceil(flits / kGranuleFlits)) * kGranuleFlits;
}

/// `longest` is the link with the longest loop among those that share these buffers.
void size_link_buffers(LinkParameters& link, const LinkParameters& longest, const Parameters& p) {
  const Time round_trip = ack_round_trip(longest, full_format(longest));
  const int credit_flits = twice_the_flits_in(round_trip + std::max(p.nvswitch.latency, p.gpu.latency), link);
  unless_given(link.replay.depth_flits, std::max(kLeastReplayFlits, twice_the_flits_in(round_trip, link)));
  unless_given(link.replay.timeout, 2 * round_trip);
  unless_given(link.credits.headers, credit_flits);
  unless_given(link.credits.data_flits, credit_flits);
}

void size_sharp(SharpParameters& sharp, int generation) {
  if (generation < kFirstSharpGeneration) unless_given(sharp.groups, 0);
  const bool is_later = generation > kFirstSharpGeneration;
  unless_given(sharp.groups, is_later ? 1024 : 128);
  unless_given(sharp.gflops, is_later ? 3600 : 400);
}

void check_link(const LinkParameters& link) {
  const bool reed_solomon = link.fec.code == FecCode::Rs544 || link.fec.code == FecCode::Rs272;
  if (!reed_solomon && link.replay.unit == RetryUnit::Codeword) {
    throw InputError(
        "link.replay.unit is codeword, which needs link.fec.code rs544 or rs272; set it to packet");
  }
  if (link.crc_polynomial % 2 == 0) {
    throw InputError("link.crc.polynomial is 0x{:X}; expected its top term and a constant term, as in 0x107",
                     link.crc_polynomial);
  }
  if (link.training.states == StateSet::PhyManager && link.power.when_idle == IdlePolicy::SingleLane) {
    throw InputError(
        "link.power.when_idle is single_lane, which the phy_manager states lack; expected sleep");
  }
  if (link.training.lock_timeout <= link.training.lock_time) {
    throw InputError("link.training.lock_timeout is {}; expected more than link.training.lock_time, {}",
                     exact_time(link.training.lock_timeout), exact_time(link.training.lock_time));
  }
}

Time shortest_latency(const Parameters& p, const Topology& topology) {
  Time shortest = std::min({p.nvswitch.latency, p.gpu.latency, p.fabric.control_latency});
  for (const auto& [kind, latency] : {std::pair(LinkKind::NvLink, p.link.latency),
                                      {LinkKind::Trunk, p.trunk_latency},
                                      {LinkKind::C2c, p.c2c.latency},
                                      {LinkKind::Pcie, p.pcie.latency}}) {
    if (topology.count(kind) > 0) shortest = std::min(shortest, latency);
  }
  return shortest;
}

}  // namespace

void resolve_parameters(Parameters& parameters, const Topology& topology) {
  Parameters& p = parameters;
  check_link(p.link);
  unless_given(p.trunk_latency, p.link.latency);
  LinkParameters longest = p.link;
  longest.latency = std::max(p.link.latency, p.trunk_latency);
  size_link_buffers(p.link, longest, p);

  unless_given(p.gpu.output_buffer_flits, twice_the_flits_in(p.gpu.latency, p.link));
  unless_given(p.nvswitch.output_buffer_flits, twice_the_flits_in(p.nvswitch.latency, p.link));
  unless_given(p.nvswitch.arbitration_interval,
               std::llround(flit_time_ps(p.link, full_format(p.link)) / p.nvswitch.speedup));
  size_sharp(p.nvswitch.sharp, p.link.generation);

  unless_given(p.gpu.entry_latency, shortest_latency(p, topology));
  const Time shortest = std::min(p.gpu.entry_latency, shortest_latency(p, topology));
  unless_given(p.window, shortest);
  if (p.window > shortest) {
    throw InputError("sim.window is {}; expected at most the shortest latency, {}", exact_time(p.window),
                     exact_time(shortest));
  }
}

LinkParameters link_parameters(const Parameters& resolved, LinkKind kind) {
  LinkParameters link = resolved.link;
  if (kind == LinkKind::Trunk) link.latency = resolved.trunk_latency;
  if (kind != LinkKind::C2c) return link;
  // C2C's link layer is not public. It is taken to be the default one, on eight lanes without FEC.
  link = ParameterSet().values().link;
  link.lanes = kMaxLanes;
  link.lane_rate_gbps = resolved.c2c.link_gbytes_per_s;
  link.latency = resolved.c2c.latency;
  size_link_buffers(link, link, resolved);
  return link;
}

}  // namespace nvlsim
