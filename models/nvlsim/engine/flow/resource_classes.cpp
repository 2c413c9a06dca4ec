#include "nvlsim/engine/flow/resource_classes.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace nvlsim {

ResourceClasses::ResourceClasses(const Paths& paths, Capacity capacity)
    : paths_(paths),
      capacity_(std::move(capacity)),
      classes_(1),
      by_resource_(paths.resource_count(), kUnused) {}

void ResourceClasses::clear() {
  for (const StageId stage : std::exchange(added_, {})) {
    stages_[stage] = {};
    for (const Portion& portion : paths_[stage].portions) by_resource_[portion.resource] = kUnused;
  }
  classes_.resize(1);
}

void ResourceClasses::add(StageId stage) {
  if (stage >= stages_.size()) stages_.resize(paths_.stage_count());
  if (std::exchange(stages_[stage].is_added, true)) return;
  added_.push_back(stage);
  std::map<std::tuple<ClassId, double, double>, std::vector<Resource>> parts;
  for (const auto [resource, share] : paths_[stage].portions)
    parts[{of(resource), capacity_(resource), share}].push_back(resource);
  for (const auto& [key, resources] : parts) {
    const auto [whole, capacity, share] = key;
    if (whole != kUnused) {
      if (resources.size() == classes_[whole].resources) continue;
      classes_[whole].resources -= resources.size();
      ++edition_;
    }
    for (const Resource resource : resources) by_resource_[resource] = static_cast<ClassId>(classes_.size());
    classes_.push_back({capacity, resources.size()});
  }
}

void ResourceClasses::merge(StageId stage) {
  stages_[stage].edition = edition_;
  std::vector<Share>& shares = stages_[stage].shares;
  shares.clear();
  for (const auto [resource, share] : paths_[stage].portions) {
    if (shares.empty() || shares.back().id != of(resource)) shares.push_back({of(resource), share});
  }
  std::ranges::sort(shares, {}, &Share::id);
  shares.erase(std::ranges::unique(shares, {}, &Share::id).begin(), shares.end());
}

}  // namespace nvlsim
