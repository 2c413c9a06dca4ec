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
void add_checked(PolicyCatalog<Interface>& catalog, const std::string& name, Factory<Interface> factory,
                 Threads threads) {
  catalog.add(
      name,
      [label = catalog.key() + " " + name,
       make = std::move(factory)](const typename Interface::Config& config) {
        return std::make_unique<Wrapper>(label, make, config);
      },
      threads);
}

class CheckingRegistry final : public Registry {
  void add_factory(const std::string& name, Factory<Arbiter> factory, Threads threads) override {
    add_checked<CheckedArbiter>(arbiters(), name, std::move(factory), threads);
  }
  void add_factory(const std::string& name, Factory<Spray> factory, Threads threads) override {
    add_checked<CheckedSpray>(sprays(), name, std::move(factory), threads);
  }
  void add_factory(const std::string& name, Factory<ErrorProcess> factory, Threads threads) override {
    add_checked<CheckedErrorProcess>(error_processes(), name, std::move(factory), threads);
  }
  void add_factory(const std::string& name, Factory<Router> factory, Threads threads) override {
    add_checked<CheckedRouter>(routers(), name, std::move(factory), threads);
  }
  void add_factory(const std::string& name, Factory<TrafficPattern> factory, Threads threads) override {
    add_checked<CheckedPattern>(traffic_patterns(), name, std::move(factory), threads);
  }
};

template <class Visit>
void for_each_policy(const Parameters& parameters, Visit visit) {
  visit(arbiters(), parameters.nvswitch.arbiter);
  if (parameters.fabric.routing != "auto") visit(routers(), parameters.fabric.routing);
  visit(sprays(), parameters.gpu.spray);
  visit(error_processes(), parameters.link.error_process);
  for (const LinkParameters& link : parameters.links) visit(error_processes(), link.error_process);
}

}  // namespace

Registry& policy_registry() {
  static CheckingRegistry registry;
  return registry;
}

void check_policy_names(const Parameters& parameters) {
  for_each_policy(parameters, [](const auto& catalog, const std::string& name) { catalog.find(name); });
}

bool has_thread_safe_policies(const Scenario& scenario) {
  const auto* traffic = std::get_if<SyntheticTraffic>(&scenario.work);
  bool are_safe =
      traffic == nullptr || !traffic->flows.empty() || traffic_patterns().is_thread_safe(traffic->pattern);
  for_each_policy(scenario.parameters(), [&](const auto& catalog, const std::string& name) {
    are_safe = are_safe && catalog.is_thread_safe(name);
  });
  return are_safe;
}

}  // namespace nvlsim
