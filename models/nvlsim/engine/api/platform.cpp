#include "nvlsim/engine/api/platform.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/engine/api/access_watchdog.h"
#include "nvlsim/engine/api/memory_node.h"
#include "nvlsim/engine/api/setup.h"
#include "nvlsim/engine/simulation/run_features.h"

namespace nvlsim {
namespace {

Scenario scenario_for(const PlatformConfig& config) {
  require_picoseconds();
  if (config.memory_bytes == 0 || config.memory_bytes > kRegionBytes ||
      config.memory_bytes % kLineBytes != 0) {
    throw InputError("memory_bytes is {}; expected a multiple of {}, from that up to {}", config.memory_bytes,
                     kLineBytes, exact_size(kRegionBytes));
  }
  if (config.cpu_cache_bytes % kLineBytes != 0) {
    throw InputError("cpu_cache_bytes is {}; expected a multiple of {}", config.cpu_cache_bytes, kLineBytes);
  }
  if (config.access_timeout <= 0 || config.access_timeout > kLongestTime) {
    throw InputError("access_timeout is {} ps; expected 1 ps to {}", config.access_timeout,
                     exact_time(kLongestTime));
  }
  Scenario scenario = scenario_of({.system = config.system,
                                   .settings = config.settings,
                                   .fault_file = config.fault_file,
                                   .seed = config.seed});
  scenario.fidelity = static_cast<Fidelity>(choose("fidelity", config.fidelity, {"bit", "packet"}));
  check(scenario);
  return scenario;
}

}  // namespace

class Platform::Model final : private AddressSpace {
 public:
  explicit Model(const PlatformConfig& config)
      : scenario_(scenario_for(config)),
        fabric_("fabric", scenario_, Fabric::Callers::OtherProcesses),
        watchdog_("watchdog", fabric_, scenario_.parameters().fabric.control_latency, config.access_timeout) {
    const Caching caching{scenario_.system.topology.gpu_count(), config.cpu_cache_bytes / kLineBytes};
    for (Endpoint* endpoint : fabric_.endpoints()) {
      const DeviceId id = endpoint->config().id;
      names_.push_back(scenario_.system.topology[id].name);
      regions_.push_back({names_.back(), address_of(id, 0), config.memory_bytes});
      nodes_.emplace_back(*endpoint, fabric_, caching, static_cast<AddressSpace&>(*this));
    }
  }

  std::size_t find(const std::string& endpoint) const { return choose("endpoint", endpoint, names_); }
  MemoryNode& node(const std::string& endpoint) { return nodes_[find(endpoint)]; }
  const std::vector<Region>& regions() const { return regions_; }

  void use_bound_memories() {
    for (MemoryNode& node : nodes_) {
      if (node.outside.socket.size() > 0) node.home.use(node.outside);
    }
  }

  Result result() {
    const FabricManager& manager = fabric_.manager();
    const Time now = std::min(kernel_time(), fabric_.timebase().stop);
    const Time start = std::min({manager.start_time(), manager.end_time(), now});
    const Time last = std::max({start, watchdog_.last_completion(), fabric_.scoreboard().last_delivery()});
    Result result = fabric_.result(start, manager.failure() ? manager.end_time() : last, now, {});
    std::ranges::move(notes_on_unread_settings(scenario_.system, features_of_platform(scenario_, result)),
                      std::back_inserter(result.notes));
    return result;
  }

 private:
  std::uint64_t bytes_from(std::uint64_t address) const override {
    if (address / kRegionBytes >= regions_.size()) return 0;
    const std::uint64_t bytes = regions_[index(owner_of(address))].bytes;
    return bytes - std::min(bytes, offset_of(address));
  }

  void submit(DeviceId initiator, MemoryRequest request, Time time) override {
    if (!watchdog_.watch(request, time)) return;
    MemoryNode& node = nodes_[index(initiator)];
    node.enter(time, [&node, request = std::move(request)](Time now) { node.agent.submit(request, now); });
  }

  std::size_t debug(bool writes, std::uint64_t address, std::span<std::uint8_t> data) override {
    if (writes) {
      for (MemoryNode& cpu :
           std::ranges::subrange(nodes_.begin() + scenario_.system.topology.gpu_count(), nodes_.end())) {
        for (std::uint64_t line = line_of(address); line < address + data.size(); line += kLineBytes)
          cpu.cache.give_up(line);
      }
    }
    return nodes_[index(owner_of(address))].home.store().debug({writes, offset_of(address), data});
  }

  Scenario scenario_;
  Fabric fabric_;
  AccessWatchdog watchdog_;
  std::vector<std::string> names_;
  std::vector<Region> regions_;
  std::deque<MemoryNode> nodes_;
};

Platform::Platform(const sc_core::sc_module_name& name, const PlatformConfig& config)
    : sc_module(name), model_(std::make_unique<Model>(config)) {}

Platform::~Platform() = default;

Platform::TargetSocket& Platform::target_socket(const std::string& endpoint) {
  return model_->node(endpoint).entry.socket;
}

Platform::InitiatorSocket& Platform::memory_socket(const std::string& endpoint, Calls calls) {
  MemoryNode& node = model_->node(endpoint);
  node.outside.blocks = calls == Calls::Blocking;
  return node.outside.socket;
}

void Platform::end_of_elaboration() { model_->use_bound_memories(); }

const std::vector<Region>& Platform::address_map() const { return model_->regions(); }
const Region& Platform::region(const std::string& endpoint) const {
  return model_->regions()[model_->find(endpoint)];
}
Result Platform::result() { return model_->result(); }

}  // namespace nvlsim
