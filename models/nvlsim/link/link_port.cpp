#include "nvlsim/link/link_port.h"

namespace nvlsim {

LinkPort::LinkPort(const sc_core::sc_module_name& name, const LinkConfig& config, Lanes& inbound)
    : sc_module(name), DevicePort(config.output_buffer_flits), end_(config, buffers, inbound.channel()) {}

void LinkPort::advance(Time end) {
  end_.advance(end);
  output_.flush(end_.wire());
}

PortStatus LinkPort::status(Time now) {
  const LinkParameters& link = end_.parameters();
  const bool up = kCarriesTraffic.has(end_.state());
  return {.state = std::string(name_of(end_.state(), link.training.states)),
          .active_lanes = up ? end_.format().width() : 0,
          .lane_rate_gbps = up ? lane_rate_gbps(link, end_.format()) : 0,
          .counts = end_.counts(now)};
}

}  // namespace nvlsim
