// The fabric manager's part in a job that outlives its failures.
#include "nvlsim/engine/fabric/fabric_manager.h"

namespace nvlsim {

void FabricManager::supervise(TimedDevice& host, FailureListener on_failure) {
  job_host_ = &host;
  on_failure_ = std::move(on_failure);
}

void FabricManager::forget_lost_gpu() {
  lost_gpu_.reset();
  lost_at_ = kNever;
}

void FabricManager::tell_of_failure(const Setback& failure, Time now) {
  forget_lost_gpu();
  job_host_->post(now + latency_, 0, [this, failure](Time then) { on_failure_(failure, then); });
}

std::optional<Setback> FabricManager::obstacle(Time now) const {
  const auto because_of = [&](std::string reason, std::span<const PortId> ports) {
    return Setback{std::move(reason), log_.causes_of_condition(ports, now).text()};
  };
  if (!dead_gpus_.empty()) {
    const Device& gpu = topology_[*dead_gpus_.begin()];
    return because_of(gpu.name + " is lost", gpu.ports);
  }
  if (policy_.on_startup_failure == StartupPolicy::Abort && !dead_links_.empty())
    return because_of("a link is down, and fabric.on_startup_failure is abort, not drop_link", dead_links_);
  if (const std::optional<DeviceId> gpu = job_.isolated_gpu()) {
    std::vector<PortId> down;
    std::ranges::copy_if(topology_[*gpu].ports, std::back_inserter(down), [&](PortId port) {
      return known_links_[index(link_of(port))].service_state != ServiceState::InService;
    });
    return because_of(topology_[*gpu].name + " can reach no other GPU", down.empty() ? dead_links_ : down);
  }
  return std::nullopt;
}

void FabricManager::ask_to_start(Time now, Admission answer) {
  post(now + latency_, 0, [this](Time then) {
    for (const PortId link : std::vector(dead_links_)) {
      if (known_links_[index(link)].service_state != ServiceState::Dead) continue;
      switch (policy_.on_startup_failure) {
        case StartupPolicy::DropLink: policies_.add(Decision::StartedWithout, link, then); break;
        case StartupPolicy::Abort: policies_.add(Decision::NotStarted, link, then); break;
        default: leave_out_with(link, then);
      }
    }
  });
  // Behind the routes that this brings.
  post(now + 2 * latency_, 0, [this, answer = std::move(answer)](Time then) {
    const std::optional<Setback> found = obstacle(then);
    if (!found) forget_lost_gpu();
    job_host_->post(then + latency_, 0, [answer, found](Time later) { answer(found, later); });
  });
}

void FabricManager::ask_to_drain(PortId port, Time now) {
  post(now + latency_, 0, [this, port](Time then) {
    KnownLink& link = known_links_[index(link_of(port))];
    if (link.service_state != ServiceState::InService) return;
    link.repair = Repair::None;
    set_service_state(port, ServiceState::Dead, then);
    command(port, LinkState::Fault, then);
  });
}

void FabricManager::tell_of_replacement(PortId port, Time now) {
  post(now + latency_ + policy_.return_delay, 0, [this, port](Time then) {
    on_repair({&port, 1}, Repair::OfLanes, then);
  });
}

}  // namespace nvlsim
