// Which GPUs and links a job depends on. A failure elsewhere leaves it alone.
#pragma once

#include <optional>
#include <vector>

#include "nvlsim/base/topology/routes.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

class JobScope {
 public:
  explicit JobScope(const Scenario& scenario);

  /// `routes` outlives its use.
  void use_routes(const Routes& routes);

  bool holds(DeviceId gpu) const;
  /// A link of one of its GPUs, or a trunk on a route between two of them. Where there is no job, every link.
  bool depends_on(PortId port);
  /// One of its GPUs that no longer has a way to any other, not even over PCIe.
  std::optional<DeviceId> isolated_gpu() const;

 private:
  void mark_routes_to(DeviceId target);

  const Topology& topology_;
  std::vector<DeviceId> gpus_;  // ascending
  const Routes* routes_ = nullptr;
  std::vector<bool> is_routed_over_;  // by port; empty until a trunk is asked about
};

}  // namespace nvlsim
