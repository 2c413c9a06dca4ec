#include "nvlsim/engine/simulation/policies.h"

#include "nvlsim/engine/simulation/checked_policies.h"
#include "nvlsim/hardware/gpu/sprays.h"
#include "nvlsim/hardware/kernel/wayfinder.h"
#include "nvlsim/hardware/nvswitch/arbiter.h"
#include "nvlsim/hardware/phy/lane_errors.h"
#include "nvlsim/hardware/traffic/patterns.h"

namespace nvlsim {
namespace {

template <class Wrapper, class Interface>
void add_checked(PolicyCatalog<Interface>& catalog, const std::string& name, Factory<Interface> factory) {
  catalog.add(name, [label = catalog.key() + " " + name,
                     make = std::move(factory)](const typename Interface::Config& config) {
    return std::make_unique<Wrapper>(label, make, config);
  });
}

class CheckingRegistry final : public Registry {
  void add_factory(const std::string& name, Factory<Arbiter> factory) override {
    add_checked<CheckedArbiter>(arbiters(), name, std::move(factory));
  }
  void add_factory(const std::string& name, Factory<Spray> factory) override {
    add_checked<CheckedSpray>(sprays(), name, std::move(factory));
  }
  void add_factory(const std::string& name, Factory<ErrorProcess> factory) override {
    add_checked<CheckedErrorProcess>(error_processes(), name, std::move(factory));
  }
  void add_factory(const std::string& name, Factory<Router> factory) override {
    add_checked<CheckedRouter>(routers(), name, std::move(factory));
  }
  void add_factory(const std::string& name, Factory<TrafficPattern> factory) override {
    add_checked<CheckedPattern>(traffic_patterns(), name, std::move(factory));
  }
};

}  // namespace

Registry& policy_registry() {
  static CheckingRegistry registry;
  return registry;
}

void check_policy_names(const Parameters& parameters) {
  arbiters().find(parameters.nvswitch.arbiter);
  if (parameters.fabric.routing != "auto") routers().find(parameters.fabric.routing);
  sprays().find(parameters.gpu.spray);
  error_processes().find(parameters.link.error_process);
  for (const LinkParameters& link : parameters.links) error_processes().find(link.error_process);
}

}  // namespace nvlsim
