#include "nvlsim/hardware/nvswitch/nvswitch.h"

#include "nvlsim/hardware/nvswitch/crossbar.h"
#include "nvlsim/hardware/nvswitch/narrow_port_mask.h"

namespace nvlsim {

/// A crossbar spends its time on masks of ports, so a small switch has narrow ones.
class NvSwitch::Core {
 public:
  virtual ~Core() = default;
  virtual void use_routes(const Routes& routes) = 0;
  virtual Time run(Time start, Time end, const PortMask& fed_inputs) = 0;
  virtual void count_stalls(int input, Time now, PortCounts& counts) const = 0;
};

template <class Mask>
class NvSwitch::CoreOf final : public Core {
 public:
  CoreOf(const SwitchConfig& config, std::span<DevicePort* const> ports)
      : outputs_(ports, config.longest_packet_flits),
        sharp_("sharp", config, ports, outputs_),
        crossbar_("crossbar", config, ports, outputs_, sharp_) {}

  void use_routes(const Routes& routes) override {
    crossbar_.use_routes(routes);
    sharp_.use_routes(routes);
  }
  Time run(Time start, Time end, const PortMask& fed_inputs) override {
    return crossbar_.run(start, end, fed_inputs);
  }
  void count_stalls(int input, Time now, PortCounts& counts) const override {
    crossbar_.count_stalls(input, now, counts);
  }

 private:
  OutputBuffers<Mask> outputs_;
  SharpUnit<Mask> sharp_;
  Crossbar<Mask> crossbar_;
};

NvSwitch::NvSwitch(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& ports,
                   const SwitchConfig& config)
    : TimedDevice(name, timebase, ports) {
  if (ports.count <= NarrowPortMask::kPorts && arbiters().is_built_in(config.parameters.arbiter)) {
    core_ = std::make_unique<CoreOf<NarrowPortMask>>(config, ports_);
  } else {
    core_ = std::make_unique<CoreOf<PortMask>>(config, ports_);
  }
}

NvSwitch::~NvSwitch() = default;

void NvSwitch::use_routes(const Routes& routes, Time /*now*/) { core_->use_routes(routes); }

void NvSwitch::count_stalls(int input, Time now, PortCounts& counts) const {
  core_->count_stalls(input, now, counts);
}

Time NvSwitch::run_core(Time end) {
  const Time start = wakeup_time_;
  while (next_task() < end) {
    core_->run(start, next_task(), active_ports_);
    run_next_task();
  }
  return std::min(core_->run(start, end, active_ports_), next_task());
}

}  // namespace nvlsim
