// Devices, ports and the wiring between them, as a plain graph.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/core/ids.h"

namespace nvlsim {

enum class DeviceKind : std::uint8_t { Gpu, Cpu, NvSwitch, PcieSwitch };
/// A trunk is an NVLink between two switches.
enum class LinkKind : std::uint8_t { NvLink, Trunk, C2c, Pcie };

constexpr bool is_endpoint(DeviceKind kind) { return kind == DeviceKind::Gpu || kind == DeviceKind::Cpu; }
constexpr bool is_nvlink(LinkKind kind) { return kind == LinkKind::NvLink || kind == LinkKind::Trunk; }

struct Device {
  DeviceKind kind;
  std::string name;           // "gpu3", "cpu0", "switch2", "pcie_switch0"
  int number;                 // the number in the name
  std::vector<PortId> ports;  // the wired ones, by LocalPort
  std::optional<int> node;    // the host or compute tray
  std::optional<int> switch_tray;
  int rack = 0;
};

struct Port {
  std::string name;  // "gpu3.link7", "switch2.port40", "gpu3.c2c0", "gpu3.pcie0"
  int number;        // the number at the end of the name
  DeviceId device;
  LocalPort local;
  PortId peer;
  LinkKind kind;
  std::uint16_t link_class = 0;
};

/// Ports of one class have the same link parameters.
struct LinkClass {
  int wire;  // the number, from 1, of the rule that has keys of its own for them; else 0
  LinkKind kind;
  bool leads_to_switch;

  bool operator==(const LinkClass&) const = default;
};

struct Topology {
  std::vector<Device> devices;  // GPUs, then CPUs, then switches
  std::vector<Port> ports;      // by device, then by LocalPort
  std::vector<LinkClass> link_classes;
  bool gpus_forward = false;
  bool takes_shortest_paths = false;  // or else up*/down*
  bool copies_form_trees = true;      // see multicast.h
  int vc_sets = 2;                    // pairs of virtual channels that routes may use

  const Device& operator[](DeviceId id) const { return devices[index(id)]; }
  const Port& operator[](PortId id) const { return ports[index(id)]; }

  /// The device at the far end of a port's link.
  DeviceId across(PortId port) const { return (*this)[(*this)[port].peer].device; }

  bool forwards(DeviceId id) const {
    return !is_endpoint((*this)[id].kind) || (gpus_forward && (*this)[id].kind == DeviceKind::Gpu);
  }

  int count(DeviceKind kind) const;
  /// Links, not ports: each counts once.
  int count(LinkKind kind) const;
  int gpu_count() const { return count(DeviceKind::Gpu); }
  int endpoint_count() const { return count(DeviceKind::Gpu) + count(DeviceKind::Cpu); }
  /// The GPUs that one host sees. Throws InputError if there is no such node.
  std::vector<int> gpus_of_node(std::int64_t node) const;
};

/// The letters in the name of a device ("gpu") and of one of its ports ("link").
std::string_view device_stem(DeviceKind kind);
std::string_view port_stem(DeviceKind device, LinkKind link);

}  // namespace nvlsim
