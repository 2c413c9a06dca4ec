#include "nvlsim/engine/fabric/fabric_manager.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

/// Sorts after every port and endpoint among the tasks of one instant.
constexpr std::uint32_t kManager = ~std::uint32_t{0};
constexpr std::size_t kMostNamedLinks = 4;
/// Each recovery has to be simulated, and a marginal link could have millions in three days.
constexpr int kLongRunRecoveryBudget = 1000;
/// Heat is logged with each power of ten that it moves a lane's BER by, from this one up.
constexpr int kLowestLoggedDecade = -9;

}  // namespace

class FabricManager::PortWatch final : public LinkMonitor {
 public:
  PortWatch(FabricManager& manager, PortId port) : manager_(manager), port_(port) {}

  void on_change(const ManagedEnd& end, const StateChange& change) override {
    using enum LinkState;
    if (!SetOf{Active, SingleLane, Recovery, Sleep, Fault}.has(change.to)) return;
    tell(change.time,
         [this, change, format = end.format()](Time now) { manager_.on_change(port_, change, format, now); });
  }

  void on_heat(const HeatReading& reading, Time now) override {
    const double ber = std::ranges::max(reading.bers);
    const auto decade = static_cast<int>(std::max(kLowestLoggedDecade - 1.0, std::floor(std::log10(ber))));
    if (decade == std::exchange(heat_decade_, decade)) return;
    note(now, "heat",
         fmt::format("{:.0f} C, margin {:.1f} dB, BER {:.1e}", reading.celsius, reading.margin_db, ber), 0);
  }

  void on_alarm(Count errors, Time now) override {
    const Time window = manager_.scenario_.link(port_).monitor.window;
    note(now, "error_rate", fmt::format("{} errors in {}", errors, readable_time(window)), window);
  }

 private:
  void tell(Time time, Task task) {
    manager_.post(time + manager_.latency_, static_cast<std::uint32_t>(port_), std::move(task));
  }
  void note(Time time, const char* kind, const std::string& detail, Time span) {
    tell(time, [=, this](Time /*now*/) { manager_.log_.add_at_port(time, port_, kind, detail, span); });
  }

  FabricManager& manager_;
  PortId port_;
  int heat_decade_ = kLowestLoggedDecade - 1;
};

FabricManager::FabricManager(const sc_core::sc_module_name& name, Timebase& timebase,
                             const Scenario& scenario, EventLog& log)
    : TimedDevice(name, timebase),
      scenario_(scenario),
      topology_(scenario.system.topology),
      policy_(scenario.parameters().fabric),
      timebase_(timebase),
      latency_(policy_.control_latency),
      recovery_budget_(policy_.recovery_budget == 0 && (std::holds_alternative<Soak>(scenario.work) ||
                                                        std::holds_alternative<LongJob>(scenario.work))
                           ? kLongRunRecoveryBudget
                           : policy_.recovery_budget),
      healthy_routes_(topology_),
      known_ports_(topology_.ports.size()),
      known_links_(topology_.ports.size()),
      job_(scenario),
      log_(log),
      policies_(scenario.system) {
  job_.use_routes(healthy_routes_);
}

void FabricManager::manage(TimedDevice& device) {
  devices_.push_back(&device);
  device.use_routes(healthy_routes_, 0);
}

void FabricManager::watch(PortId port, ManagedEnd& end) {
  known_ports_[index(port)].end = &end;
  end.watch_states(*watches_.emplace_back(std::make_shared<PortWatch>(*this, port)));
  ++untrained_;
}

void FabricManager::expect_end_after(Time time) {
  const Time timeout = scenario_.parameters().gpu.request_timeout;
  post(time + timeout, kManager, [this, timeout](Time now) {
    fail(now,
         fmt::format("packets were still missing {} after the last was offered", readable_time(timeout)));
  });
}

void FabricManager::post_gpu_loss(DeviceId gpu, Time at) {
  post(at, kManager, [this, gpu](Time now) { on_gpu_loss(gpu, now); });
}

void FabricManager::post_gpu_return(DeviceId gpu, Time at) {
  post(at, kManager, [this, gpu](Time now) {
    dead_gpus_.extract(gpu);
    fail_for_lost_gpu(now);
  });
}

void FabricManager::post_repair(std::span<const PortId> ports, Repair repair, Time at) {
  post(at + policy_.return_delay, kManager,
       [this, ports, repair](Time now) { on_repair(ports, repair, now); });
}

void FabricManager::on_port_failure(PortId port, const std::string& reason, Time now) {
  post(now + latency_, static_cast<std::uint32_t>(port),
       [this, reason, now](Time /*then*/) { fail(now, reason); });
}

void FabricManager::finish(Time time) {
  finished_at_ = std::min(finished_at_, time);
  if (on_failure_ || !fail_for_lost_gpu(time)) conclude(time, std::nullopt, {});
}

void FabricManager::on_unreachable(DeviceId from, DeviceId target, Time now) {
  conclude(now, fmt::format("{} cannot reach {}", topology_[from].name, topology_[target].name),
           {.near = {from, target}});
}

void FabricManager::on_timeout(DeviceId from, std::optional<DeviceId> target, Time now) {
  first_timeout_ = std::min(first_timeout_, now);
  fail(now, fmt::format("{} had no answer from {} for {}", topology_[from].name,
                        target ? topology_[*target].name : "its group",
                        readable_time(scenario_.parameters().gpu.request_timeout)));
}

void FabricManager::on_poison(DeviceId at, Time now) {
  conclude(now, fmt::format("{} received poisoned data", topology_[at].name), {.kind = FaultKind::Poison});
}

std::string FabricManager::circumstances() const {
  std::string text = dead_links_.empty() ? "" : "; in FAULT: " + name_links(dead_links_);
  const Causes causes = log_.causes_of_failure(failure_scope_, end_);
  return causes.empty() ? text : text + "; caused by " + causes.text();
}

std::vector<Event> FabricManager::events(Time start, Time now) const {
  std::vector<Event> events = log_.events(start, end_, now);
  if (failure_) {
    events.insert(std::ranges::upper_bound(events, end_ - start, {}, &Event::time),
                  {end_ - start, "fabric", "job_failed", *failure_,
                   log_.causes_of_failure(failure_scope_, end_).text()});
  }
  return events;
}

std::optional<FabricManager::Expiry> FabricManager::fatal_expiry() const {
  if (first_link_failure_ < start_ && first_link_failure_ <= end_)
    return Expiry{{"link.training.detect_timeout", "link.training.lock_timeout"}, "links do not train"};
  if (first_link_failure_ <= end_)
    return Expiry{{"link.replay.timeout", "link.replay.limit"}, "links die before their ACKs can arrive"};
  if (first_timeout_ <= end_) return Expiry{{"gpu.request_timeout"}, "requests time out"};
  return std::nullopt;
}

std::string FabricManager::name_links(std::span<const PortId> links) const {
  std::vector<std::string> names;
  for (const PortId port : links.first(std::min(kMostNamedLinks, links.size())))
    names.push_back(fmt::format("{} to {}", topology_[port].name, topology_[topology_[port].peer].name));
  if (links.size() > names.size()) names.push_back(fmt::format("{} more", links.size() - names.size()));
  return join(names, ", ");
}

void FabricManager::start_of_simulation() {
  // A plan may date from before links came back.
  if (const CollectiveWork* work = scenario_.collectives(); work != nullptr && work->planned_without)
    post(0, kManager, [this](Time now) { publish_routes(now); });
  if (untrained_ == 0) post(0, kManager, [this](Time now) { start_job(now); });
}

void FabricManager::start_job(Time now) {
  // A whole microsecond, and after any routes that this instant brings.
  start_ = (now + 2 * latency_) / kMicrosecond * kMicrosecond + kMicrosecond;
  log_.set_workload_start(start_);
  send_message([this] {
    for (const auto& action : start_actions_) action(start_);
  });
}

void FabricManager::on_repair(std::span<const PortId> ports, Repair repair, Time now) {
  for (const PortId port : ports) {
    KnownLink& link = known_links_[index(link_of(port))];
    if (policy_.on_repair == RepairPolicy::Restore) {
      link.repair = std::max(link.repair, repair);
    } else if (link.service_state == ServiceState::Dead ||
               (repair == Repair::OfLanes && known_ports_[index(port)].is_narrow)) {
      decide(Decision::LeftDown, port, now);
    }
  }
  for (const PortId port : ports) restore_if_repaired(link_of(port), now);
}

void FabricManager::on_change(PortId port, const StateChange& change, LineFormat format, Time now) {
  using enum LinkState;
  KnownPort& known = known_ports_[index(port)];
  KnownLink& link = known_links_[index(link_of(port))];
  log_.add_change(port, change, format, known.end->parameters());
  if (change.time <= link.restarted_at) return;
  const bool was_up = std::exchange(known.is_up, change.to != Recovery && change.to != Fault);

  if (change.to == Active) {
    on_active(port, format, now);
  } else if (change.to == Fault) {
    on_fault(port, change, now);
  } else if (change.to == Recovery && was_up && port == link_of(port) && recovery_budget_ > 0 &&
             ++link.recoveries > recovery_budget_) {
    decide(Decision::GivenUpOverBudget, port, now);
    command(port, Fault, now);
  }
  if (SetOf{Active, Fault}.has(change.to) && !std::exchange(known.has_trained, true) && --untrained_ == 0)
    start_job(now);
}

void FabricManager::on_active(PortId port, LineFormat format, Time now) {
  KnownPort& known = known_ports_[index(port)];
  known.is_narrow = format.width() < known.end->parameters().lanes;
  if (known.is_narrow) decide(Decision::Narrowed, port, now);
  if (format.rate_step > 0) decide(Decision::Slowed, port, now);
  restore_if_repaired(link_of(port), now);
}

void FabricManager::on_fault(PortId port, const StateChange& change, Time now) {
  first_link_failure_ = std::min(first_link_failure_, now);
  if (change.trigger == Trigger::ErrorRate) decide(Decision::GivenUpOnAlarm, port, now);
  if (change.trigger == Trigger::Exhausted && log_.has_bad_lane(port, change.time) &&
      scenario_.link(port).on_lane_failure == LaneFailurePolicy::LinkDown)
    decide(Decision::NotNarrowed, port, now);
  if (start_ == kNever) return degrade_start(port, now);
  post(now + policy_.detection_delay, static_cast<std::uint32_t>(port),
       [this, port, failed_at = change.time](Time then) { on_link_failure(port, failed_at, then); });
}

void FabricManager::on_link_failure(PortId port, Time failed_at, Time now) {
  const KnownLink& link = known_links_[index(link_of(port))];
  if (failed_at <= link.restarted_at || link.service_state == ServiceState::LeftOut) return;
  const bool hits_job = link.service_state == ServiceState::InService && job_.depends_on(port);
  set_service_state(port, ServiceState::Dead, now);
  if (hits_job && policy_.on_link_failure == LinkFailurePolicy::Abort) {
    has_aborted_ = !on_failure_;
    decide(has_aborted_ ? Decision::Aborted : Decision::Restarted, port, now);
    FailureScope scope{.near = {topology_[port].device, topology_.across(port)}};
    // Its neighbours may have been dead for days.
    if (on_failure_) scope.link = port;
    conclude(now, "a link failed, and fabric.on_link_failure is abort, not reroute", std::move(scope));
    if (has_aborted_) return;
  } else if (hits_job) {
    decide(Decision::Rerouted, port, now);
  }
  restore_if_repaired(link_of(port), now);
}

void FabricManager::degrade_start(PortId port, Time now) {
  if (known_links_[index(link_of(port))].service_state != ServiceState::InService) return;
  set_service_state(port, ServiceState::Dead, now);
  const StartupPolicy policy = policy_.on_startup_failure;
  if (policy == StartupPolicy::Abort) {
    policies_.add(Decision::NotStarted, link_of(port), now);
    return conclude(now, "a link did not train, and fabric.on_startup_failure is abort, not drop_link",
                    {.near = {topology_[port].device, topology_.across(port)}});
  }
  if (policy == StartupPolicy::DropLink) return decide(Decision::StartedWithout, port, now);
  leave_out_with(link_of(port), now);
}

/// A job that can restart gets the others back when this link returns.
void FabricManager::leave_out_with(PortId link, Time now) {
  policies_.add(Decision::LeftOut, link, now);
  const DeviceKind dropped =
      policy_.on_startup_failure == StartupPolicy::DropGpu ? DeviceKind::Gpu : DeviceKind::NvSwitch;
  for (const DeviceId device : {topology_[link].device, topology_.across(link)}) {
    if (topology_[device].kind != dropped) continue;
    for (const PortId port : topology_[device].ports) {
      KnownLink& other = known_links_[index(link_of(port))];
      if (!is_nvlink(topology_[port].kind) || (on_failure_ && other.service_state != ServiceState::InService))
        continue;
      other.left_out_with = link;
      set_service_state(port, ServiceState::LeftOut, now);
      command(port, LinkState::Fault, now);
    }
  }
}

/// Restarts or widens a link that has been repaired, and takes one that has trained again back into service.
void FabricManager::restore_if_repaired(PortId link, Time now) {
  KnownLink& known = known_links_[index(link)];
  const std::array ends{link, topology_[link].peer};
  KnownPort& near = known_ports_[index(ends[0])];
  KnownPort& far = known_ports_[index(ends[1])];
  if (known.service_state == ServiceState::Dead && known.repair != Repair::None) {
    known = {.service_state = ServiceState::Restarting, .restarted_at = now + latency_};
    near.is_up = far.is_up = false;
    command(link, LinkState::Off, now);
    decide(Decision::Restored, link, now);
    log_.add_response(now + latency_, topology_[link].name, "restart", "after a repair", ends);
  }
  if (!near.is_up || !far.is_up) return;
  if (known.service_state == ServiceState::Restarting) on_return(link, now);
  if (std::exchange(known.repair, Repair::None) == Repair::OfLanes && near.is_narrow) {
    command(link, LinkState::Recovery, now);
    decide(Decision::Restored, link, now);
  }
}

void FabricManager::on_return(PortId link, Time now) {
  set_service_state(link, ServiceState::InService, now);
  if (!on_failure_) return;
  for (const DeviceId device : {topology_[link].device, topology_.across(link)}) {
    dead_gpus_.erase(device);
    for (const PortId port : topology_[device].ports) {
      KnownLink& other = known_links_[index(link_of(port))];
      if (other.left_out_with != link) continue;
      other = {.service_state = ServiceState::Dead, .repair = Repair::Some};
      restore_if_repaired(link_of(port), now);
    }
  }
}

void FabricManager::decide(Decision decision, PortId port, Time now) {
  if (job_.depends_on(port)) policies_.add(decision, link_of(port), now);
}

void FabricManager::set_service_state(PortId port, ServiceState service_state, Time now) {
  const PortId link = link_of(port);
  const bool was_in_service =
      std::exchange(known_links_[index(link)].service_state, service_state) == ServiceState::InService;
  if (was_in_service == (service_state == ServiceState::InService)) return;
  was_in_service ? dead_links_.push_back(link) : static_cast<void>(std::erase(dead_links_, link));
  // Links that fail together share one new set of routes.
  if (unpublished_.empty()) post(now, kManager, [this](Time then) { publish_routes(then); });
  unpublished_.push_back(port);
}

/// To both ends of the port's link.
void FabricManager::command(PortId port, LinkState state, Time now) {
  for (const PortId end : {port, topology_[port].peer}) {
    known_ports_[index(end)].end->command(state, now + latency_);
    devices_[index(topology_[end].device)]->timed_port(topology_[end].local).schedule_wakeup(now + latency_);
  }
}

void FabricManager::publish_routes(Time now) {
  if (has_aborted_) return;
  // By then every device has the new ones, or the run is over.
  if (!later_routes_.empty())
    post(now + 4 * latency_, kManager, [this](Time /*then*/) { later_routes_.pop_front(); });
  if (now < start_) {
    const CollectiveWork* work = scenario_.collectives();
    absent_links_ = work != nullptr ? work->planned_without.value_or(dead_links_) : dead_links_;
  }
  const Routes& routes = later_routes_.emplace_back(topology_, dead_links_, absent_links_);
  job_.use_routes(routes);
  for (TimedDevice* device : devices_)
    device->post(now + latency_, kManager,
                 [device, &routes](Time then) { device->use_routes(routes, then); });
  log_.add_response(now + latency_, "fabric", "reroute",
                    dead_links_.empty() ? "with every link" : "without " + name_links(dead_links_),
                    std::exchange(unpublished_, {}));
}

Routes FabricManager::starting_routes() const {
  return absent_links_.empty() ? healthy_routes_ : Routes(topology_, absent_links_, absent_links_);
}

void FabricManager::on_gpu_loss(DeviceId gpu, Time now) {
  if (!job_.holds(gpu)) return;
  dead_gpus_.insert(gpu);
  if (lost_gpu_) return;
  lost_gpu_ = gpu;
  lost_at_ = now;
  // Devices run a window in any order, so the job's end may have been reported before this.
  if (finished_at_ == kNever || finished_at_ < now) return;
  if (!failure_) end_ = kNever;
  fail_for_lost_gpu(finished_at_);
}

/// A GPU that has died has lost its part of the job, whether or not anybody has missed it yet.
bool FabricManager::fail_for_lost_gpu(Time time) {
  if (lost_at_ > time) return false;
  conclude(time, topology_[*lost_gpu_].name + " was lost", {.kind = FaultKind::GpuDown});
  return true;
}

void FabricManager::conclude(Time time, std::optional<std::string> failure, FailureScope scope) {
  if (failure && on_failure_)
    return tell_of_failure({*failure, log_.causes_of_failure(scope, time).text()}, time);
  if (std::tie(time, failure) >= std::tie(end_, failure_)) return;
  end_ = time;
  failure_ = std::move(failure);
  failure_scope_ = std::move(scope);
  // News of what happened up to the end is still on its way.
  timebase_.stop = time + 2 * latency_;
}

}  // namespace nvlsim
