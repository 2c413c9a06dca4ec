#include "nvlsim/engine/flow/fair_share.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "nvlsim/base/core/prefetch.h"

namespace nvlsim {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

}  // namespace

FairShare::FairShare(const Paths& paths, ResourceClasses::Capacity capacity)
    : paths_(paths), classes_(paths, std::move(capacity)), resources_(classes_.size()) {}

void FairShare::share(std::span<Claim> claims, double tolerance) {
  // No rising claim has a lower limit of its own.
  double least_limit = kNoLimit;
  survey(claims, [&](const Claim& claim) {
    least_limit = std::min(least_limit, claim.most_bytes_per_ps);
    return 1;
  });
  list_senders(claims);
  is_rising_.assign(claims.size(), 1);
  for (rising_ = claims.size(); rising_ > 0; follow_changes()) {
    const double full_level = std::ranges::min(full_levels_);
    if (least_limit < full_level && rising_ < claims.size()) least_limit = least_limit_of_rising(claims);
    level_ = std::min(full_level, least_limit);
    const double reach = level_ * (1 + tolerance);
    bool stops_responses = false;
    for (std::size_t n = 0; full_level <= reach && n < full_levels_.size(); ++n) {
      if (full_levels_[n] <= reach) stops_responses |= fill(classes_in_use_[n], claims);
    }
    if (least_limit <= reach) least_limit = stop_limited(claims, reach);
    if (stops_responses) stop_unanswered(claims);
  }
}

void FairShare::impose(std::span<const Claim> claims) {
  survey(claims, [](const Claim& claim) { return claim.bytes_per_ps; });
  for (const ClassId id : classes_in_use_) resources_[id].load = resources_[id].slope;
}

std::vector<Resource> FairShare::resources_in_use() const {
  std::vector<Resource> resources;
  std::vector<bool> is_listed(paths_.resource_count());
  for (const StageId id : stages_in_use_) {
    for (const Portion& portion : paths_[id].portions) {
      if (!is_listed[portion.resource]) resources.push_back(portion.resource);
      is_listed[portion.resource] = true;
    }
  }
  return resources;
}

bool FairShare::has_shared_stage() const {
  return std::ranges::any_of(stages_in_use_, [this](StageId id) {
    return stages_[id].end_of_senders - stages_[id].first_sender > 1;
  });
}

double FairShare::utilisation(StageId stage) const {
  double highest = 0;
  for (const auto [id, share] : stages_[stage].shares) {
    if (classes_.capacity(id) > 0) highest = std::max(highest, resources_[id].load / classes_.capacity(id));
  }
  return highest;
}

/// Only what the claims touch is looked at, so a small job on a large fabric stays cheap.
template <class WeightOf>
void FairShare::survey(std::span<const Claim> claims, WeightOf weight_of) {
  for (const StageId id : stages_in_use_) stages_[id] = {};
  stages_in_use_.clear();
  stages_.resize(paths_.stage_count());
  for (const Claim& claim : claims) {
    const double weight = weight_of(claim) / claim.bytes;
    for (const Leg& leg : claim.legs) {
      StageState& stage = stages_[leg.stage];
      if (!std::exchange(stage.in_use, true)) stages_in_use_.push_back(leg.stage);
      Slope& slope = stage.slope_of(leg);
      slope.value += weight * leg.raw_bytes;
      ++slope.legs;
    }
  }
  survey_resources();
}

void FairShare::survey_resources() {
  for (const ClassId id : classes_in_use_) {
    resources_[id] = {};
    stages_of_[id].clear();
  }
  classes_in_use_.clear();
  for (const StageId stage : stages_in_use_) classes_.add(stage);
  resources_.resize(std::max(resources_.size(), classes_.size()));
  stages_of_.resize(resources_.size());
  for (const StageId stage : stages_in_use_) {
    stages_[stage].shares = classes_.shares(stage);
    for (const auto [id, share] : stages_[stage].shares) {
      if (stages_of_[id].empty()) {
        resources_[id].position = static_cast<std::uint32_t>(classes_in_use_.size());
        classes_in_use_.push_back(id);
      }
      stages_of_[id].emplace_back(stage, share);
    }
  }
  level_ = 0;
  full_levels_.resize(classes_in_use_.size());
  for (const ClassId id : classes_in_use_) update(id);
}

void FairShare::list_senders(std::span<const Claim> claims) {
  std::uint32_t count = 0;
  for (const StageId id : stages_in_use_) {
    stages_[id].first_sender = stages_[id].end_of_senders = count;
    count += stages_[id].data.legs;
  }
  if (senders_.size() < count) senders_.resize(count);
  for (std::uint32_t number = 0; number < claims.size(); ++number) {
    for (const Leg& leg : claims[number].legs) {
      if (!leg.is_response) senders_[stages_[leg.stage].end_of_senders++] = number;
    }
  }
}

/// Stops the claims that send data over the class. True if it stops responses too.
bool FairShare::fill(ClassId id, std::span<Claim> claims) {
  ResourceState& resource = resources_[id];
  resource.is_full = true;
  full_levels_[resource.position] = kNoLimit;
  // Responses pass a link that data has filled, but not one that is down or that they fill themselves.
  const bool stops_responses = resource.data_slope <= 0 || classes_.capacity(id) == 0;
  for (const auto& [stage_id, share] : stages_of_[id]) {
    StageState& stage = stages_[stage_id];
    stage.stops_responses |= stops_responses;
    if (stage.data.legs > 0) stop_senders(claims, stage);
  }
  return stops_responses;
}

/// Those of one target lie far apart, and a crowd does not fit in the cache.
void FairShare::stop_senders(std::span<Claim> claims, const StageState& stage) {
  constexpr std::size_t kAhead = 8;
  const std::span all(&senders_[stage.first_sender], stage.end_of_senders - stage.first_sender);
  const std::span rising(all.begin(), std::ranges::remove(all, 0, [this](std::uint32_t number) {
                                        return is_rising_[number];
                                      }).begin());
  for (std::size_t n = 0; n < rising.size(); ++n) {
    if (n + 2 * kAhead < rising.size()) {
      prefetch<2 * kCacheLineBytes>(&claims[rising[n + 2 * kAhead]]);
      prefetch<3 * kCacheLineBytes>(claims[rising[n + kAhead]].legs.data());
    }
    // A pipeline may cross a stage more than once.
    if (is_rising_[rising[n]] != 0) stop(claims, rising[n]);
  }
}

double FairShare::least_limit_of_rising(std::span<const Claim> claims) const {
  double least = kNoLimit;
  for (std::uint32_t number = 0; number < claims.size(); ++number) {
    if (is_rising_[number] != 0) least = std::min(least, claims[number].most_bytes_per_ps);
  }
  return least;
}

/// Returns the least limit of the others.
double FairShare::stop_limited(std::span<Claim> claims, double reach) {
  for (std::uint32_t number = 0; number < claims.size(); ++number) {
    if (is_rising_[number] != 0 && claims[number].most_bytes_per_ps <= reach) stop(claims, number);
  }
  return least_limit_of_rising(claims);
}

void FairShare::stop_unanswered(std::span<Claim> claims) {
  const auto is_blocked = [this](const Leg& leg) { return stages_[leg.stage].stops_responses; };
  for (std::uint32_t number = 0; number < claims.size(); ++number) {
    if (is_rising_[number] != 0 && std::ranges::any_of(claims[number].legs, is_blocked)) stop(claims, number);
  }
}

void FairShare::stop(std::span<Claim> claims, std::uint32_t number) {
  Claim& claim = claims[number];
  claim.bytes_per_ps = level_;
  is_rising_[number] = 0;
  --rising_;
  const double weight = 1 / claim.bytes;
  for (const Leg& leg : claim.legs) {
    StageState& stage = stages_[leg.stage];
    Slope& slope = stage.slope_of(leg);
    // Rounding must leave no slope where nothing rises.
    slope.value = --slope.legs == 0 ? 0 : slope.value - weight * leg.raw_bytes;
    if (!std::exchange(stage.has_changed, true)) changed_stages_.push_back(leg.stage);
  }
}

void FairShare::follow_changes() {
  for (const StageId stage : changed_stages_) {
    stages_[stage].has_changed = false;
    for (const auto [id, share] : stages_[stage].shares) {
      if (!std::exchange(resources_[id].has_changed, true)) changed_classes_.push_back(id);
    }
  }
  for (const ClassId id : changed_classes_) update(id);
  changed_stages_.clear();
  changed_classes_.clear();
}

/// Brings the load up to the present level, and takes up the stages' new slopes.
void FairShare::update(ClassId id) {
  ResourceState& resource = resources_[id];
  resource.has_changed = false;
  resource.load += (level_ - std::exchange(resource.level, level_)) * resource.slope;
  double data = 0;
  double responses = 0;
  for (const auto& [stage, share] : stages_of_[id]) {
    data += share * stages_[stage].data.value;
    responses += share * stages_[stage].responses.value;
  }
  resource.data_slope = data;
  resource.slope = data + responses;
  full_levels_[resource.position] =
      resource.slope > 0 && !resource.is_full
          ? level_ + std::max(0.0, classes_.capacity(id) - resource.load) / resource.slope
          : kNoLimit;
}

}  // namespace nvlsim
