#include "nvlsim/base/topology/topology.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/input_error.h"

namespace nvlsim {

int Topology::count(DeviceKind kind) const {
  return static_cast<int>(std::ranges::count(devices, kind, &Device::kind));
}

int Topology::count(LinkKind kind) const {
  return static_cast<int>(std::ranges::count(ports, kind, &Port::kind) / 2);
}

std::vector<int> Topology::gpus_of_node(std::int64_t node) const {
  std::vector<int> gpus;
  for (const Device& device : devices) {
    if (device.kind == DeviceKind::Gpu && device.node == node) gpus.push_back(device.number);
  }
  if (gpus.empty()) {
    throw InputError("there is no node {}; expected 0 to {}", node,
                     devices[gpu_count() - 1].node.value_or(0));
  }
  return gpus;
}

std::string_view device_stem(DeviceKind kind) {
  constexpr std::array<std::string_view, 4> kStems{"gpu", "cpu", "switch", "pcie_switch"};
  return kStems[index(kind)];
}

std::string_view port_stem(DeviceKind device, LinkKind link) {
  constexpr std::array<std::string_view, 4> kStems{"link", "link", "c2c", "pcie"};
  return is_endpoint(device) ? kStems[index(link)] : "port";
}

}  // namespace nvlsim
