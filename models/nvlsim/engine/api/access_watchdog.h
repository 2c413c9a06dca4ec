#pragma once

#include <fmt/core.h>

#include <map>

#include "nvlsim/base/core/units.h"
#include "nvlsim/engine/fabric/fabric.h"
#include "nvlsim/hardware/memory/remote_memory.h"

namespace nvlsim {

/// Holds the open accesses, and ends them when the fabric has failed or one of them has taken too long.
class AccessWatchdog final : public sc_core::sc_module {
 public:
  AccessWatchdog(const sc_core::sc_module_name& name, Fabric& fabric, Time period, Time timeout)
      : sc_module(name), fabric_(fabric), period_(period), timeout_(timeout) {
    SC_METHOD(look);
    sensitive << alarm_;
    fabric.manager().on_start([this](Time /*start*/) { look_in(period_); });
  }

  /// False, with the request ended, if the fabric has stopped.
  bool watch(MemoryRequest& request, Time time) {
    if (fabric_has_stopped()) {
      request.done(Outcome::FabricFailed, time);
      return false;
    }
    const auto entry = open_.emplace(time, std::move(request.done));
    request.done = [this, entry](Outcome outcome, Time then) {
      last_completion_ = std::max(last_completion_, then);
      open_.extract(entry).mapped()(outcome, then);
      look_in(period_);
    };
    look_in(period_);
    return true;
  }

  Time last_completion() const { return last_completion_; }

 private:
  SC_HAS_PROCESS(AccessWatchdog);

  /// From then on no device runs, so none touches an initiator's data.
  bool fabric_has_stopped() { return kernel_time() >= fabric_.timebase().stop; }
  void look_in(Time delay) { alarm_.notify(sc_core::sc_time::from_value(delay)); }

  void look() {
    if (open_.empty()) return;
    const Time now = kernel_time();
    if (fabric_has_stopped()) {
      for (auto& [time, done] : std::exchange(open_, {})) done(Outcome::FabricFailed, std::max(now, time));
      return;
    }
    FabricManager& manager = fabric_.manager();
    const Time oldest = open_.begin()->first;
    const Time since = manager.start_time() == kNever ? oldest : std::max(oldest, manager.start_time());
    if (manager.start_time() != kNever && now - since >= timeout_) {
      manager.fail(now, fmt::format("an access got no answer within {}", readable_time(timeout_)));
    }
    // Ever more seldom, so that a long wait costs few events.
    constexpr int kLooksPerWait = 8;
    look_in(manager.failure() ? fabric_.timebase().stop - now
                              : std::max({period_, (now - since) / kLooksPerWait, since - now}));
  }

  Fabric& fabric_;
  Time period_;
  Time timeout_;
  std::multimap<Time, std::function<void(Outcome, Time)>> open_;  // by the time of entry
  Time last_completion_ = 0;
  sc_core::sc_event alarm_;
};

}  // namespace nvlsim
