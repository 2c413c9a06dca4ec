#include "nvlsim/engine/fabric/cost.h"

#include <map>

#include "nvlsim/base/core/units.h"
#include "nvlsim/base/protocol/channel_budget.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {
namespace {

constexpr double kJoulesPerPj = 1e-12;

/// The replay, reorder, receive and output buffers. A header takes a flit.
std::int64_t sram_bytes(const Parameters& parameters, const LinkParameters& link, bool on_switch) {
  const CreditParameters& own = on_switch ? link.switch_credits : link.gpu_credits;
  const std::int64_t output_flits =
      on_switch ? parameters.nvswitch.output_buffer_flits : parameters.gpu.output_buffer_flits;
  const int reorder_flits = link.replay.scheme == RetryScheme::Selective ? link.replay.reorder_flits : 0;
  return kFlitBytes * (link.replay.depth_flits + reorder_flits +
                       link.virtual_channels * (own.headers + own.data_flits + output_flits));
}

ParameterValues own_keys_of(const System& system, int wire) {
  ParameterValues values;
  if (wire == 0) return values;
  const ParameterSet parameters = parameters_on(system, wire);
  for (const auto& [key, text] : system.wires.at(wire).texts)
    values.emplace_back(key, parameters.record(key).value);
  return values;
}

std::vector<ChannelRecord> channels_of(const System& system) {
  std::map<std::pair<int, bool>, ChannelRecord> by_wire;
  for (const Port& port : system.topology.ports) {
    if (!is_nvlink(port.kind) || system.topology[port.peer].peer > port.peer) continue;
    const int wire = system.topology.link_classes[port.link_class].wire;
    const auto [found, is_new] = by_wire.try_emplace({wire, port.kind == LinkKind::Trunk});
    ChannelRecord& channel = found->second;
    if (is_new) {
      const LinkParameters& link = system.link(port.peer);
      const ChannelBudget budget(system.parameters.values(), link);
      channel = {.wire = wire,
                 .is_trunk = port.kind == LinkKind::Trunk,
                 .own_keys = own_keys_of(system, wire),
                 .latency_ns = in_units(link.latency, kNanosecond),
                 .loss_db = budget.loss_db(),
                 .margin_db = budget.margin_db(budget.celsius(0)),
                 .loaded_margin_db = budget.margin_db(budget.celsius(1)),
                 .ber = link.ber,
                 .pj_per_bit = budget.pj_per_bit()};
    }
    ++channel.links;
  }
  std::vector<ChannelRecord> channels;
  channels.reserve(by_wire.size());
  for (auto& [wire, channel] : by_wire) channels.push_back(std::move(channel));
  return channels;
}

}  // namespace

void add_cost(const System& system, Result& result) {
  if (result.ports.empty()) return;
  const Parameters& parameters = system.parameters.values();
  if (!system.wires.empty() || has_channel(parameters.link)) result.channels = channels_of(system);
  const double bits_per_gbytes_per_s = 8 * in_units(result.sim_time, kNanosecond);
  Cost cost{};
  double energy_pj = 0;
  double payload_bits = 0;
  auto record = result.ports.begin();
  for (const Port& port : system.topology.ports) {
    if (!is_nvlink(port.kind)) continue;
    const LinkParameters& link = parameters.links[port.link_class];
    const bool on_switch = !is_endpoint(system.topology[port.device].kind);
    std::optional<std::int64_t>& sram = on_switch ? cost.switch_sram_bytes : cost.gpu_sram_bytes;
    sram = std::max(sram.value_or(0), sram_bytes(parameters, link, on_switch));

    const WireUse use = record->wire_use.value_or(WireUse{});
    // A lane that is on sends idle flits, at the same cost.
    energy_pj += (use.wire - use[WirePart::LanesOff]) * bits_per_gbytes_per_s *
                 ChannelBudget(parameters, link).pj_per_bit();
    if (on_switch) {
      energy_pj +=
          8 * static_cast<double>(record->truth.values.raw_tx_bytes) * parameters.energy.switch_pj_per_bit;
    } else {
      payload_bits += use[WirePart::Payload] * bits_per_gbytes_per_s;
    }
    ++record;
  }
  cost.energy_j = energy_pj * kJoulesPerPj;
  // What a GPU has passed on cannot be told from its own.
  if (payload_bits > 0 && !system.topology.gpus_forward) cost.pj_per_payload_bit = energy_pj / payload_bits;
  result.cost = cost;
}

}  // namespace nvlsim
