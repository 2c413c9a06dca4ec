#include "nvlsim/fabric/fabric_manager.h"

#include <fmt/core.h>

#include "nvlsim/core/text.h"

namespace nvlsim {
namespace {

/// Sorts after every port and endpoint among the tasks of one instant.
constexpr std::uint32_t kManager = ~std::uint32_t{0};
constexpr std::size_t kMostEvents = 100'000;
constexpr std::size_t kMostNamedLinks = 4;

}  // namespace

class FabricManager::PortWatch final : public LinkMonitor {
 public:
  PortWatch(FabricManager& manager, PortId port) : manager_(manager), port_(port) {}

  void on_change(const ManagedEnd& end, const StateChange& change) override {
    using enum LinkState;
    if (!SetOf{Active, SingleLane, Recovery, Sleep, Fault}.has(change.to)) return;
    manager_.post(change.time + manager_.latency_, static_cast<std::uint32_t>(port_),
                  [this, change, format = end.format(), &link = end.parameters()](Time now) {
                    manager_.on_change(port_, change, format, link, now);
                  });
  }

 private:
  FabricManager& manager_;
  PortId port_;
};

FabricManager::FabricManager(const sc_core::sc_module_name& name, Timebase& timebase,
                             const Scenario& scenario)
    : TimedDevice(name, timebase),
      scenario_(scenario),
      topology_(scenario.system.topology),
      timebase_(timebase),
      latency_(scenario.parameters().fabric.control_latency),
      trained_(topology_.ports.size()) {
  routes_.emplace_back(topology_);
}

void FabricManager::manage(TimedDevice& device) {
  devices_.push_back(&device);
  device.use_routes(healthy_routes(), 0);
}

void FabricManager::watch(PortId port, ManagedEnd& end) {
  end.watch_states(*watches_.emplace_back(std::make_shared<PortWatch>(*this, port)));
  ++untrained_;
}

void FabricManager::start_of_simulation() {
  if (untrained_ == 0) post(0, kManager, [this](Time now) { start_job(now); });
}

void FabricManager::report_unreachable(DeviceId from, DeviceId target, Time now) {
  fail(now, fmt::format("{} cannot reach {}", topology_[from].name, topology_[target].name));
}

std::string FabricManager::dead_links() const {
  std::vector<std::string> names;
  for (const PortId port : std::span(dead_ports_).first(std::min(kMostNamedLinks, dead_ports_.size()))) {
    names.push_back(fmt::format("{} to {}", topology_[port].name, topology_[topology_[port].peer].name));
  }
  if (dead_ports_.size() > names.size())
    names.push_back(fmt::format("{} more", dead_ports_.size() - names.size()));
  return join(names, ", ");
}

std::vector<Event> FabricManager::events(Time start, Time now) const {
  std::vector<Event> events;
  for (const Fault& fault : scenario_.faults) {
    const bool struck = fault.at == kBoot || fault.at <= std::min(end_, now) - start_;
    if (struck)
      events.push_back(
          {fault.at == kBoot ? 0 : start_ + fault.at, fault.target, "injected", describe(fault)});
  }
  std::ranges::copy_if(events_, std::back_inserter(events),
                       [&](const Event& event) { return event.time <= now; });
  for (Event& event : events) event.time -= start;
  std::ranges::stable_sort(events, {}, &Event::time);
  return events;
}

void FabricManager::on_change(PortId port, const StateChange& change, LineFormat format,
                              const LinkParameters& link, Time now) {
  const bool settles =
      !trained_[index(port)] && (change.to == LinkState::Active || change.to == LinkState::Fault);
  const std::string_view state = name_of(change.to, link.training.states);
  if (change.to != LinkState::Active) {
    const bool by_partner = change.trigger <= Trigger::GiveUp;
    log(change.time, topology_[port].name, state,
        fmt::format("{}{}", by_partner ? "the partner sent " : "", name_of(change.trigger)));
  } else if (!settles || format != full_format(link)) {
    log(change.time, topology_[port].name, state,
        fmt::format("{} of {} lanes at {} Gb/s", format.width(), link.lanes, lane_rate_gbps(link, format)));
  }
  if (change.to == LinkState::Fault) on_link_failure(port, now);
  if (!settles) return;
  trained_[index(port)] = true;
  if (--untrained_ == 0) start_job(now);
}

void FabricManager::on_link_failure(PortId port, Time now) {
  const PortId first_end = std::min(port, topology_[port].peer);
  if (std::ranges::find(dead_ports_, first_end) != dead_ports_.end()) return;
  dead_ports_.push_back(first_end);
  if (scenario_.parameters().fabric.on_link_failure == LinkFailurePolicy::Abort) {
    return fail(now, "a link failed, and fabric.on_link_failure is abort");
  }
  // Links that fail together share one new set of routes.
  if (!std::exchange(routes_are_stale_, true))
    post(now, kManager, [this](Time then) { publish_routes(then); });
}

void FabricManager::start_job(Time now) {
  // A whole microsecond, and after any routes that this instant brings.
  start_ = (now + 2 * latency_) / kMicrosecond * kMicrosecond + kMicrosecond;
  for (const auto& action : start_actions_) action(start_);
}

void FabricManager::publish_routes(Time now) {
  routes_are_stale_ = false;
  const Routes& routes = routes_.emplace_back(topology_, dead_ports_);
  for (TimedDevice* device : devices_) {
    device->post(now + latency_, kManager,
                 [device, &routes](Time then) { device->use_routes(routes, then); });
  }
  log(now + latency_, "fabric", "reroute", "without " + dead_links());
}

void FabricManager::conclude(Time time, std::optional<std::string> failure) {
  if (std::tie(time, failure) >= std::tie(end_, failure_)) return;
  end_ = time;
  failure_ = std::move(failure);
  // News of what happened up to the end is still on its way.
  timebase_.stop = time + 2 * latency_;
}

void FabricManager::log(Time time, std::string place, std::string_view kind, std::string detail) {
  if (events_.size() < kMostEvents)
    events_.push_back({time, std::move(place), std::string(kind), std::move(detail)});
  if (events_.size() == kMostEvents)
    events_.push_back({time, "fabric", "log_full", "later events are left out"});
}

}  // namespace nvlsim
