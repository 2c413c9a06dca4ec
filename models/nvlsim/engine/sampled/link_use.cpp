#include "nvlsim/engine/sampled/link_use.h"

#include <cmath>
#include <utility>

namespace nvlsim {

LinkUse::LinkUse(Network& network, RealPorts& ports, Bundles& bundles, const SampleBook& samples,
                 StreamsIn streams_in)
    : network_(network),
      ports_(ports),
      bundles_(bundles),
      samples_(samples),
      streams_in_(std::move(streams_in)),
      loaded_(bundles.size()),
      is_awake_(bundles.size()) {}

void LinkUse::follow(const Company& company, Time now) {
  load_links(company, now);
  keep_awake(company, now);
}

void LinkUse::load_links(const Company& company, Time now) {
  if (!network_.links.loads_matter() && !samples_.have_replays()) return;
  for (const BundleId id : company.bundles) {
    for (const PortId port : std::exchange(loaded_[id], {})) network_.links.set_load(port, {}, now);
  }
  const auto replays_of = std::bind_front(&LinkUse::measured_replays, this);
  for (const PortId port : network_.load_links(Situations::claims_of(company), now, replays_of))
    loaded_[bundles_.of(port)].push_back(port);
}

/// From that precedent of the port's streams in which its load was most like the present one.
std::optional<Links::Replays> LinkUse::measured_replays(PortId port, double bytes_per_ps) const {
  const auto distance = [&](const Sample::PortReplays* seen) {
    return std::abs(seen->bytes_per_ps - bytes_per_ps);
  };
  const Sample::PortReplays* nearest = nullptr;
  for (const Stream* stream : streams_in_(bundles_.of(port))) {
    const Sample* sample = stream->precedent->sample;
    if (sample == nullptr || !sample->replays.contains(port)) continue;
    const Sample::PortReplays* seen = &sample->replays.at(port);
    if (nearest == nullptr || distance(seen) < distance(nearest)) nearest = seen;
  }
  return nearest == nullptr ? std::nullopt : std::optional(nearest->scaled_to(bytes_per_ps));
}

/// A stream's packets wake its links one after another.
void LinkUse::keep_awake(const Company& company, Time now) {
  const auto rests = [](const LinkParameters& link) {
    return link.power.when_idle != IdlePolicy::StayActive;
  };
  if (std::ranges::none_of(network_.parameters.links, rests)) return;
  if (company.streams.empty()) set_awake(company.bundles[0], false, now);
  for (const Stream* stream : company.streams) {
    for (const Leg& leg : stream->track->hop().legs) {
      for (const BundleId id : bundles_.of(leg.stage)) set_awake(id, true, now);
      if (network_.least_capacity(leg.stage) == 0) break;
    }
  }
}

void LinkUse::set_awake(BundleId bundle, bool is_awake, Time now) {
  if (is_awake_[bundle] == is_awake) return;
  is_awake_[bundle] = is_awake;
  for (const PortId port : bundles_.ports(bundle)) {
    if (network_.topology[port].kind != LinkKind::Pcie) ports_.carry_flows(port, is_awake, now);
  }
}

}  // namespace nvlsim
