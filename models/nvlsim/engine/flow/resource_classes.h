// Resources of one capacity that take the same share of the same stages always have the same load, so one
// stands for them all. The 2592 ports of a sound rack of 72 GPUs fall into 144 such classes.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "nvlsim/engine/flow/paths.h"

namespace nvlsim {

using ClassId = std::uint32_t;

class ResourceClasses {
 public:
  /// Gives a resource's bytes per picosecond.
  using Capacity = std::function<double(Resource)>;
  struct Share {
    ClassId id;
    double share;  // that each of its resources takes
  };
  /// Of the resources that lie in no stage that was added.
  static constexpr ClassId kUnused = 0;

  ResourceClasses(const Paths& paths, Capacity capacity);

  /// Forgets the stages, as a capacity may have changed.
  void clear();
  /// Splits the classes that the stage does not treat alike, if it is new.
  void add(StageId stage);

  std::size_t size() const { return classes_.size(); }
  ClassId of(Resource resource) const { return by_resource_[resource]; }
  double capacity(ClassId id) const { return classes_[id].capacity; }
  /// Of a stage that was added. They hold until the next is.
  std::span<const Share> shares(StageId stage) {
    if (stages_[stage].edition != edition_) merge(stage);
    return stages_[stage].shares;
  }

 private:
  struct Class {
    double capacity;
    std::size_t resources;
  };
  struct MergedStage {
    bool is_added = false;
    std::uint64_t edition = 0;
    std::vector<Share> shares;
  };

  void merge(StageId stage);

  const Paths& paths_;
  Capacity capacity_;
  std::vector<Class> classes_;
  std::vector<ClassId> by_resource_;
  std::vector<MergedStage> stages_;
  std::vector<StageId> added_;
  std::uint64_t edition_ = 1;  // grows with each split
};

}  // namespace nvlsim
