#pragma once

#include <map>
#include <vector>

#include "nvlsim/base/protocol/spray.h"
#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

/// For each port of the device, its place among those that lead to the same neighbour.
inline std::vector<Gang> gangs_of(const Topology& topology, const Device& device) {
  std::vector<Gang> gangs(device.ports.size());
  std::map<DeviceId, LocalPort> sizes;
  for (const PortId port : device.ports)
    gangs[topology[port].local].position = sizes[topology.across(port)]++;
  for (const PortId port : device.ports) gangs[topology[port].local].size = sizes[topology.across(port)];
  return gangs;
}

}  // namespace nvlsim
