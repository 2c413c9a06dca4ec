// A system as a few counts and wiring rules, and the graph that they unfold into.
//
//   const Topology topology = build_topology({.layout = {.gpus = 72, .switches = 18},
//                                             .wires = {{.from = "gpu*", .to = "switch*"}}});
#pragma once

#include <string>
#include <vector>

#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

constexpr int kMaxSwitches = 1024;

struct Layout {
  int gpus = 0;
  int cpus = 0;
  int switches = 0;
  int nodes = 1;              // they share the GPUs and CPUs evenly
  int racks = 1;              // they share the nodes evenly
  int switches_per_tray = 0;  // 0 if the switches are not in trays
  bool pcie = false;          // PCIe joins all GPUs and CPUs, so NVLink need not
  bool forwarding = false;    // GPUs pass on each other's packets
};

/// Either joins each device of `from` ("gpu0-7") to each of `to` on their lowest free ports, or joins the
/// ports that they list ("gpu0.link2,3 gpu1.link0-1") one by one.
struct WireRule {
  std::string from;
  std::string to;
  double links = 1;  // for each pair of devices; 4.5 is 5 and 4 by turns
  int planes = 1;    // only devices whose positions agree modulo this are joined
  int repeat = 1;    // each time on the devices that follow: gpu0 to gpu1, then gpu2 to gpu3
  bool c2c = false;
  /// In place of `to`: the devices of `from` fill a grid of these sides, the first fastest, and neighbours
  /// are joined.
  std::vector<int> grid;
  bool wraps = false;  // the grid is a torus
  std::string where;   // for messages
  int wire = 0;        // as LinkClass has it
};

enum class PathChoice : std::uint8_t { Auto, UpDown, Shortest };

struct Blueprint {
  Layout layout;
  std::vector<WireRule> wires;
  PathChoice paths = PathChoice::Auto;  // Auto is up*/down* if that takes every shortest path
  std::optional<int> vc_sets;           // none for as many as the paths need
  std::string where;                    // for messages
};

/// Adds PCIe, with a host CPU if there is none, wherever two GPUs share no NVLink route. Throws InputError
/// for a port that is used twice, a part that is not connected to the rest, or a size past the limits.
Topology build_topology(const Blueprint& blueprint);

}  // namespace nvlsim
