#include "nvlsim/data/scenario/auto_parameters.h"

#include <algorithm>
#include <cmath>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/channel_budget.h"
#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/faults/channel_faults.h"
#include "nvlsim/data/scenario/clashes.h"

namespace nvlsim {
namespace {

constexpr int kLeastReplayFlits = 512;
constexpr int kFirstSharpGeneration = 4;
constexpr int kCacheLinePacketBytes = 128;

template <class Value>
void unless_given(Value& value, std::type_identity_t<Value> derived) {
  if (value == kAuto) value = derived;
}

double full_flit_ps(const LinkParameters& link) { return flit_time_ps(link, full_format(link)); }

int twice_the_flits_in(Time loop, double flit_ps, const LinkParameters& link) {
  constexpr int kGranuleFlits = 32;
  const double flits =
      2 * (static_cast<double>(loop) / flit_ps + longest_packet_flits(link.framing.max_payload_bytes));
  return std::min(kLargestBufferFlits, static_cast<int>(std::ceil(flits / kGranuleFlits)) * kGranuleFlits);
}

void size_headers(FramingParameters& framing) {
  unless_given(framing.response_bytes, framing.header_bytes);
  unless_given(framing.control_bytes, framing.header_bytes);
}

/// `longest` is the link with the longest loop among those that share these buffers.
void size_link_buffers(LinkParameters& link, const LinkParameters& longest, const Parameters& p) {
  const Time round_trip = ack_round_trip(longest, full_format(longest));
  // Under selective retry, what follows a lost packet is held while that is asked for and sent again.
  const Time held = link.replay.scheme == RetryScheme::Selective ? 2 * round_trip : round_trip;
  const auto flits_for = [&](Time loop) { return twice_the_flits_in(loop, full_flit_ps(link), link); };
  unless_given(link.replay.depth_flits, std::max(kLeastReplayFlits, flits_for(held)));
  unless_given(link.replay.reorder_flits, link.replay.depth_flits);
  unless_given(link.replay.timeout, 2 * round_trip);
  const int credit_flits = flits_for(held + std::max(p.nvswitch.latency, p.gpu.latency));
  unless_given(link.credits.headers, credit_flits);
  unless_given(link.credits.data_flits, credit_flits);
  for (CreditParameters* own : {&link.gpu_credits, &link.switch_credits}) {
    unless_given(own->headers, link.credits.headers);
    unless_given(own->data_flits, link.credits.data_flits);
    if (own->sharing == BufferSharing::Auto) own->sharing = link.credits.sharing;
  }
}

LinkParameters over_channel(const Parameters& p, Time latency) {
  LinkParameters link = p.link;
  const ChannelBudget budget(p, p.link);
  link.latency = std::max(kNanosecond, latency + budget.added_latency());
  link.ber = std::min(kHighestBer, link.ber + budget.ber());
  return link;
}

void resolve_link(Parameters& p) {
  size_headers(p.link.framing);
  refuse_clashing_link(p.link);
  unless_given(p.trunk_latency, p.link.latency);
  size_link_buffers(p.link, over_channel(p, std::max(p.link.latency, p.trunk_latency)), p);
}

/// C2C's link layer is not public. It is taken to be the default one, on eight lanes without FEC.
LinkParameters c2c_link(const Parameters& p) {
  LinkParameters link = ParameterSet().values().link;
  link.lanes = kMaxLanes;
  link.lane_rate_gbps = link.rated_gbps = p.c2c.link_gbytes_per_s;
  link.latency = p.c2c.latency;
  link.framing.max_payload_bytes = p.link.framing.max_payload_bytes;
  link.virtual_channels = p.link.virtual_channels;
  size_headers(link.framing);
  size_link_buffers(link, link, p);
  return link;
}

LinkParameters link_of(const LinkClass& links, const Parameters& p) {
  if (links.kind == LinkKind::C2c) return c2c_link(p);
  LinkParameters link = over_channel(p, links.kind == LinkKind::Trunk ? p.trunk_latency : p.link.latency);
  link.credits = links.leads_to_switch ? link.switch_credits : link.gpu_credits;
  return link;
}

void resolve_links(System& system) {
  std::map<int, Parameters> by_wire;
  for (const auto& [wire, settings] : system.wires) {
    Parameters& own = by_wire[wire] = parameters_on(system, wire).values();
    with_context(settings.where, [&] { resolve_link(own); });
  }
  Parameters& p = system.parameters.values();
  resolve_link(p);
  p.links.clear();
  double most_flits_per_ps = 0;
  for (const LinkClass& links : system.topology.link_classes) {
    p.links.push_back(link_of(links, links.wire == 0 ? p : by_wire.at(links.wire)));
    if (is_nvlink(links.kind) && 1 / full_flit_ps(p.links.back()) > most_flits_per_ps) {
      p.flit_ps = full_flit_ps(p.links.back());
      most_flits_per_ps = 1 / p.flit_ps;
    }
  }
  if (most_flits_per_ps == 0) p.flit_ps = full_flit_ps(p.link);
}

void size_sharp(SharpParameters& sharp, int generation) {
  if (generation < kFirstSharpGeneration) unless_given(sharp.groups, 0);
  const bool is_later = generation > kFirstSharpGeneration;
  unless_given(sharp.groups, is_later ? 1024 : 128);
  unless_given(sharp.gflops, is_later ? 3600 : 400);
}

Time shortest_latency(const Parameters& p, const Topology& topology) {
  Time shortest = std::min({p.nvswitch.latency, p.gpu.latency, p.fabric.control_latency});
  for (std::size_t n = 0; n < p.links.size(); ++n) {
    const bool is_pcie = topology.link_classes[n].kind == LinkKind::Pcie;
    shortest = std::min(shortest, is_pcie ? p.pcie.latency : p.links[n].latency);
  }
  return shortest;
}

}  // namespace

void resolve_parameters(System& system) {
  Parameters& p = system.parameters.values();
  if (p.fabric.routing == "auto")
    p.fabric.routing = system.topology.takes_shortest_paths ? "shortest" : "up_down";
  unless_given(p.link.virtual_channels, 2 * system.topology.vc_sets);
  resolve_links(system);
  const int max_payload_bytes = p.link.framing.max_payload_bytes;
  unless_given(p.gpu.kernel_packet_bytes, std::min(kCacheLinePacketBytes, max_payload_bytes));
  unless_given(p.gpu.copy_packet_bytes, max_payload_bytes);
  unless_given(p.gpu.output_buffer_flits, twice_the_flits_in(p.gpu.latency, p.flit_ps, p.link));
  unless_given(p.nvswitch.output_buffer_flits, twice_the_flits_in(p.nvswitch.latency, p.flit_ps, p.link));
  unless_given(p.nvswitch.arbitration_interval, std::llround(p.flit_ps / p.nvswitch.speedup));
  size_sharp(p.nvswitch.sharp, p.link.generation);
  refuse_packets_that_do_not_fit(p);

  unless_given(p.gpu.entry_latency, shortest_latency(p, system.topology));
  const Time shortest = std::min(p.gpu.entry_latency, shortest_latency(p, system.topology));
  unless_given(p.window, shortest);
  if (p.window > shortest) {
    throw InputError("sim.window is {}; expected at most the shortest latency, {}", exact_time(p.window),
                     exact_time(shortest));
  }
}

}  // namespace nvlsim
