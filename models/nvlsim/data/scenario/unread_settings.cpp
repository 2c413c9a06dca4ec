#include "nvlsim/data/scenario/unread_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/protocol/channel_budget.h"

namespace nvlsim {
namespace {

struct Lack {
  Feature feature;
  std::string_view reason;
};

/// In the order of Feature. A key is blamed on the first that it needs and the run lacks.
constexpr auto kLacks = std::to_array<Lack>({
    {Feature::Trunks, "which has no trunks"},
    {Feature::C2c, "which has no NVLink-C2C"},
    {Feature::Pcie, "where nothing travels over PCIe"},
    {Feature::Switch, "which has no switch"},
    {Feature::NvLinkLanes, "which has no NVLink"},
    {Feature::NvLink, "which has no NVLink"},
    {Feature::NvSwitch, "which has no NVSwitch"},
    {Feature::SeveralLinks, "whose GPUs have only one link"},
    {Feature::Generation4, "whose links are not of generation 4"},
    {Feature::Fec, "where link.fec.code is none"},
    {Feature::ReedSolomon, "where link.fec.code is not Reed-Solomon"},
    {Feature::Frames, "where link.packing is not frame"},
    {Feature::SelectiveRetry, "where link.replay.scheme is go_back_n"},
    {Feature::Channel, "where link.length_m is not set"},
    {Feature::Retimers, "where link.retimers is 0"},
    {Feature::Optics, "where link.medium is copper"},
    {Feature::LowPower, "where link.power.when_idle is stay_active"},
    {Feature::ErrorMonitor, "where link.monitor.errors is 0"},
    {Feature::IterativeArbiter, "whose arbiter matches in one pass"},
    {Feature::Topo, "as only `topo` and `systems` read it"},
    {Feature::Platform, "which is not part of a SystemC platform"},
    {Feature::Simulation, "which simulates no fabric"},
    {Feature::Traffic, "which sends no packets"},
    {Feature::Routing, "which routes no packets"},
    {Feature::Responses, "in which no request is answered"},
    {Feature::Kernels, "whose packets come from no kernel"},
    {Feature::Transfers, "which has no collectives or copies"},
    {Feature::CopyEngine, "which uses no copy engine"},
    {Feature::Nccl, "which does not use NCCL"},
    {Feature::LongJob, "which has no --for"},
    {Feature::Drain, "where job.drain.counter is none"},
    {Feature::KernelLimits, "where nccl.kernel_limits is false"},
    {Feature::Tuner, "whose algorithm and protocol are both given"},
    {Feature::AllToAll, "which has no all-to-all"},
    {Feature::Sends, "which has no sends or all-to-alls"},
    {Feature::Simple, "in which no ring or tree uses the simple protocol"},
    {Feature::Ll, "in which nothing uses the ll protocol"},
    {Feature::Ll128, "in which nothing uses the ll128 protocol"},
    {Feature::Nvls, "in which nothing uses the nvls algorithm"},
    {Feature::Inference, "which has no one-shot, two-shot or multimem all-reduce"},
    {Feature::Experts, "which has no dispatch or combine"},
    {Feature::Errors, "which has no faults, errors or replays"},
    {Feature::Relocking, "in which no link recovers or wakes"},
    {Feature::Repair, "in which no fault ends"},
    {Feature::Heat, "which is no burn-in and has no seating, cooling or cable fault"},
    {Feature::Seating, "which has no seating fault"},
    {Feature::Cable, "which has no cable fault"},
    {Feature::Packets, "whose flow level has ideal crossbars and CRCs; use --fidelity packet"},
});
static_assert(kLacks.size() == index(Feature::Packets) + 1);

const Lack* first_lack(Features needs, Features has) {
  const auto lack = std::ranges::find_if(
      kLacks, [&](const Lack& each) { return needs.has(each.feature) && !has.has(each.feature); });
  return lack == kLacks.end() ? nullptr : &*lack;
}

}  // namespace

Features features_of(const System& system) {
  using enum Feature;
  const Topology& topology = system.topology;
  const Parameters& parameters = system.parameters.values();
  const std::vector<LinkParameters> links = links_as_set(system);
  const auto any_link = [&](auto is_such) { return std::ranges::any_of(links, is_such); };
  using Link = const LinkParameters&;
  const auto has = [&](auto kind) { return topology.count(kind) > 0; };
  const auto has_several_links = [](const Device& device) {
    return is_endpoint(device.kind) && device.ports.size() > 1;
  };
  return those_that_hold<Feature>({
      {Trunks, has(LinkKind::Trunk)},
      {C2c, has(LinkKind::C2c)},
      {Pcie, has(LinkKind::Pcie)},
      {Switch, has(DeviceKind::NvSwitch) || has(DeviceKind::PcieSwitch)},
      {NvLinkLanes, has(LinkKind::NvLink)},
      {NvLink, has(LinkKind::NvLink)},
      {NvSwitch, has(DeviceKind::NvSwitch)},
      {SeveralLinks, std::ranges::any_of(topology.devices, has_several_links)},
      {Generation4, parameters.link.generation == 4},
      {Fec, any_link([](Link link) { return link.fec.code != FecCode::None; })},
      {ReedSolomon, any_link([](Link link) { return link.fec.code >= FecCode::Rs544; })},
      {Frames, any_link([](Link link) { return link.framing.packing == Packing::Frames; })},
      {SelectiveRetry, any_link([](Link link) { return link.replay.scheme == RetryScheme::Selective; })},
      {Channel,
       any_link([](Link link) { return has_channel(link) || link.lane_rate_gbps != link.rated_gbps; })},
      {Retimers, any_link([](Link link) { return link.retimers > 0; })},
      {Optics, any_link([](Link link) { return link.medium == Medium::Optical; })},
      {LowPower, any_link([](Link link) { return link.power.when_idle != IdlePolicy::StayActive; })},
      {ErrorMonitor, any_link([](Link link) { return link.monitor.errors > 0; })},
      {IterativeArbiter, parameters.nvswitch.arbiter != "wavefront"},
      {Drain, parameters.job.drain.counter != "none"},
      {KernelLimits, parameters.nccl.kernel_limits},
  });
}

std::string_view why_refused(Features needs, Features has) {
  const Lack* lack = first_lack(needs, has);
  return lack != nullptr && lack->feature <= Feature::NvLinkLanes ? lack->reason : "";
}

std::vector<std::string> notes_on_unread_settings(const System& system, Features has) {
  if (system.user_keys.empty()) return {};
  std::map<const Lack*, std::vector<std::string>> unread;
  for (const ParameterRecord& record : system.parameters.records()) {
    const Lack* lack = first_lack(record.needs, has);
    if (lack != nullptr && system.user_keys.contains(record.key)) unread[lack].push_back(record.key);
  }
  std::vector<std::string> notes;
  notes.reserve(unread.size());
  for (const auto& [lack, keys] : unread) {
    notes.push_back(fmt::format("{} {} no effect on this run, {}", join(keys, ", "),
                                keys.size() == 1 ? "has" : "have", lack->reason));
  }
  return notes;
}

}  // namespace nvlsim
