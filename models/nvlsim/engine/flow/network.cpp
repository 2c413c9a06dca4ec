#include "nvlsim/engine/flow/network.h"

#include <algorithm>
#include <limits>

namespace nvlsim {

Network::Network(const Scenario& scenario, const FaultSchedule& schedule, RealPorts& ports)
    : topology(scenario.system.topology),
      parameters(scenario.parameters()),
      links(scenario, schedule, ports),
      paths(topology),
      fair_share(paths, [this](Resource resource) { return capacity(resource); }),
      ledger(topology, parameters.gpu.spray == "hash", paths),
      adapts_(parameters.gpu.spray == "adaptive" && !scenario.faults.empty()) {}

void Network::on_links_changed() {
  stage_states_.clear();
  fair_share.on_capacities_changed();
  needs_steering_ = adapts_;
}

void Network::steer() {
  needs_steering_ = false;
  paths.steer_by([this](PortId port) { return links.attraction(port); });
}

void Network::lay(Pipeline& pipeline, const TransferGraph& graph) {
  nvlsim::lay(pipeline, graph, topology, parameters, paths);
}

Service Network::delays_of(const Hop& hop) {
  Service service{};
  for (const Leg& leg : hop.legs)
    (leg.is_response ? service.answer_ps : service.latency_ps) += delay_ps(leg.stage);
  return service;
}

double Network::window_bytes_per_ps(const Hop& hop, const TransferGraph& graph, const Service& delays) {
  const double packet_payload_bytes =
      static_cast<double>(graph.packet_bytes) * graph.lines.payload_bytes / graph.lines.wire_bytes;
  const double round_trip_ps = delays.latency_ps + delays.answer_ps + collapsing_ps(hop);
  const double most = parameters.gpu.max_outstanding * packet_payload_bytes / round_trip_ps;
  if (hop.transfer->kind != TransferKind::ReducingRead) return most;
  // A sum is open from the switch's copies until their answers are back.
  const double open_ps =
      delays.latency_ps - delay_ps(hop.legs.front().stage) - delay_ps(hop.legs.back().stage);
  const auto ports = static_cast<double>(paths[hop.legs.front().stage].portions.size());
  return open_ps > 0 ? std::min(most, ports * parameters.nvswitch.sharp.buffer_flits * kFlitBytes / open_ps)
                     : most;
}

double Network::least_capacity(StageId stage) const {
  double least = std::numeric_limits<double>::max();
  for (const Portion& portion : paths[stage].portions) least = std::min(least, capacity(portion.resource));
  return least;
}

double Network::least_capacity(const Hop& hop) const {
  double least = std::numeric_limits<double>::max();
  for (const Leg& leg : hop.legs) least = std::min(least, least_capacity(leg.stage));
  return least;
}

void Network::share(std::span<Claim> claims) {
  constexpr double kTolerance = 1e-6;
  fair_share.share(claims, claims.size() > kCrowd ? kCrowdTolerance : kTolerance);
}

std::vector<PortId> Network::load_links(std::span<const Claim> claims, Time now,
                                        const MeasuredReplays& replays_of) {
  std::vector<PortId> loaded;
  fair_share.impose(claims);
  for (const Resource resource : fair_share.resources_in_use()) {
    if (!paths.is_port(resource)) continue;
    const auto port = static_cast<PortId>(resource);
    const double bytes_per_ps = fair_share.load(resource);
    const Links::Load load{
        .bytes_per_ps = bytes_per_ps,
        .with_data = fair_share.carries_data(resource),
        .returning_bytes_per_ps = fair_share.load(static_cast<Resource>(topology[port].peer)),
        .replays = replays_of ? replays_of(port, bytes_per_ps) : std::nullopt};
    if (!load.replays && !links.load_matters(port)) continue;
    links.set_load(port, load, now);
    loaded.push_back(port);
  }
  return loaded;
}

double Network::capacity(Resource resource) const {
  return paths.is_port(resource) ? links.goodput(static_cast<PortId>(resource)).bytes_per_ps
                                 : parameters.nvswitch.sharp.gflops * kOperandBytes / kNanosecond;
}

const Network::StageState& Network::find_state(StageId stage) {
  stage_states_.resize(paths.stage_count());
  StageState& state = stage_states_[stage].emplace();
  for (const Portion& portion : paths[stage].portions) {
    if (!paths.is_port(portion.resource)) continue;
    const auto port = static_cast<PortId>(portion.resource);
    // A sprayed chunk has arrived when its part on the slowest link has.
    state.delay_ps = std::max(state.delay_ps, paths[stage].hops * links.goodput(port).delay_ps);
    state.is_impaired |= links.is_impaired(port);
  }
  return state;
}

/// A write waits for its response until those that share it have been sent too.
double Network::collapsing_ps(const Hop& hop) const {
  const Leg& first = hop.legs.front();
  const auto [port, share] = paths[first.stage].portions.front();
  if (is_read(hop.transfer->kind) || capacity(port) == 0) return 0;
  const double packet_bytes = first.raw_bytes / static_cast<double>(hop.counts_of(first).packets);
  const int others = std::min(parameters.gpu.writes_per_response, parameters.gpu.max_outstanding) - 1;
  return others * packet_bytes * share / capacity(port);
}

}  // namespace nvlsim
