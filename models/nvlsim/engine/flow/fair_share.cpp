#include "nvlsim/engine/flow/fair_share.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace nvlsim {

FairShare::FairShare(const Paths& paths, Capacity capacity)
    : paths_(paths), capacity_(std::move(capacity)), resources_(paths.resource_count()) {}

void FairShare::share(std::span<Claim> claims, double tolerance) {
  survey(claims);
  std::vector<Claim*> rising;
  for (Claim& claim : claims) rising.push_back(&claim);
  for (double level = 0; !rising.empty();) {
    clear_slopes();
    double most = std::numeric_limits<double>::infinity();
    for (const Claim* claim : rising) {
      add_slope(*claim->pipeline, 1);
      most = std::min(most, claim->most_bytes_per_ps);
    }
    spread_slopes();
    const double step = std::min(headroom(), most - level);
    level += step;
    raise(step, level * tolerance);
    std::erase_if(rising, [&](Claim* claim) {
      claim->bytes_per_ps = level;
      return claim->most_bytes_per_ps <= level * (1 + tolerance) || is_stopped(*claim->pipeline);
    });
  }
}

void FairShare::impose(std::span<const Claim> claims) {
  survey(claims);
  for (const Claim& claim : claims) add_slope(*claim.pipeline, claim.bytes_per_ps);
  spread_slopes();
  for (const Resource id : resources_in_use_)
    resources_[id].load = resources_[id].slope.data + resources_[id].slope.responses;
}

double FairShare::utilisation(StageId stage) const {
  double highest = 0;
  for (const Portion& portion : paths_[stage].portions) {
    const ResourceState& resource = resources_[portion.resource];
    if (resource.capacity > 0) highest = std::max(highest, resource.load / resource.capacity);
  }
  return highest;
}

/// Only what the claims touch is looked at, so a small job on a large fabric stays cheap.
void FairShare::survey(std::span<const Claim> claims) {
  for (const StageId id : stages_in_use_) stages_[id] = {};
  for (const Resource id : resources_in_use_) resources_[id] = {};
  stages_in_use_.clear();
  resources_in_use_.clear();
  stages_.resize(paths_.stage_count());
  for (const Claim& claim : claims) {
    for (const Hop& hop : claim.pipeline->hops) {
      for (const Leg& leg : hop.legs) {
        if (!std::exchange(stages_[leg.stage].in_use, true)) stages_in_use_.push_back(leg.stage);
      }
    }
  }
  for (const StageId id : stages_in_use_) {
    for (const Portion& portion : paths_[id].portions) {
      if (resources_[portion.resource].in_use) continue;
      resources_[portion.resource] = {.capacity = capacity_(portion.resource), .in_use = true};
      resources_in_use_.push_back(portion.resource);
    }
  }
}

void FairShare::clear_slopes() {
  for (const StageId id : stages_in_use_) stages_[id].slope = {};
  for (const Resource id : resources_in_use_) resources_[id].slope = {};
}

void FairShare::add_slope(const Pipeline& pipeline, double weight) {
  weight /= pipeline.bytes;
  for (const Hop& hop : pipeline.hops) {
    for (const Leg& leg : hop.legs) {
      Slope& slope = stages_[leg.stage].slope;
      (leg.is_response ? slope.responses : slope.data) +=
          weight * static_cast<double>(leg.byte_counts.raw_bytes);
    }
  }
}

void FairShare::spread_slopes() {
  for (const StageId id : stages_in_use_) {
    const Slope slope = stages_[id].slope;
    if (slope.data + slope.responses == 0) continue;
    for (const auto [resource, share] : paths_[id].portions) {
      resources_[resource].slope.data += share * slope.data;
      resources_[resource].slope.responses += share * slope.responses;
    }
  }
}

double FairShare::headroom() const {
  double least = std::numeric_limits<double>::infinity();
  for (const Resource id : resources_in_use_) {
    const ResourceState& resource = resources_[id];
    const double slope = resource.slope.data + resource.slope.responses;
    if (slope > 0 && resource.stops == Stops::Nobody)
      least = std::min(least, std::max(0.0, resource.capacity - resource.load) / slope);
  }
  return least;
}

void FairShare::raise(double step, double slack) {
  for (const Resource id : resources_in_use_) {
    ResourceState& resource = resources_[id];
    const double slope = resource.slope.data + resource.slope.responses;
    resource.load += step * slope;
    if (slope == 0 || resource.stops != Stops::Nobody || resource.load + slack * slope < resource.capacity)
      continue;
    // Responses pass a link that data has filled, but not one that is down or that they fill themselves.
    resource.stops = resource.slope.data > 0 && resource.capacity > 0 ? Stops::Data : Stops::Everybody;
  }
  for (const StageId id : stages_in_use_) {
    StageState& stage = stages_[id];
    if (stage.slope.data + stage.slope.responses == 0) continue;
    for (const Portion& portion : paths_[id].portions)
      stage.stops = std::max(stage.stops, resources_[portion.resource].stops);
  }
}

bool FairShare::is_stopped(const Pipeline& pipeline) const {
  return std::ranges::any_of(pipeline.hops, [&](const Hop& hop) {
    return std::ranges::any_of(hop.legs, [&](const Leg& leg) {
      return stages_[leg.stage].stops >= (leg.is_response ? Stops::Everybody : Stops::Data);
    });
  });
}

}  // namespace nvlsim
