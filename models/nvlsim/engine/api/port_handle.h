// What the modules of <nvlsim/components.h> have in common.
#pragma once

#include <functional>
#include <memory>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/components.h"
#include "nvlsim/engine/probes/signal_probe.h"
#include "nvlsim/hardware/link/nvlink_port.h"

namespace nvlsim::components {

/// Runs `action`, and makes an InputError an SC_REPORT_ERROR.
template <class Action>
decltype(auto) reporting(Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    report_bad_input(error.what());
    // The user's handler may not throw, and there is nothing to return.
    throw;
  }
}

/// Throws InputError once the simulation has begun.
void require_elaboration(std::string_view action);

class PortHandle final : public Port, private LinkMonitor {
 public:
  using Counts = std::function<PortCounts()>;

  PortHandle(NvLinkPort& port, Counts counts);

  WireOutput& output() override { return port_.output(); }
  WireInput& input() override { return port_.input(); }
  const LinkSignals& signals() override;
  std::uint64_t count(const std::string& name) override;

 private:
  void on_change(const ManagedEnd& end, const StateChange& change) override;

  NvLinkPort& port_;
  Counts counts_;
  std::unique_ptr<SignalProbe> probe_;
};

}  // namespace nvlsim::components
