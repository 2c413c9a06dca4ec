// A machine to simulate: its wiring and every parameter. docs/systems.md has the presets and the file format.
//
//   const System system = load_system("crossbar", {"topology.gpus=72"});
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "nvlsim/base/core/parameter_set.h"
#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

/// The link.* keys that a [[wire]] sets for its own links.
struct WireSettings {
  std::string where;
  std::map<std::string, std::string> texts;  // by key, as the table spells it
};

struct System {
  std::string name;
  std::string description;
  std::string gpu_model;    // as nvidia-smi names it
  ParameterSet parameters;  // `auto` values are still kAuto
  ParameterSet as_set;      // the same, kept when those have been resolved
  Topology topology;
  std::vector<std::string> notes;     // what had to be assumed, for the user to see
  std::set<std::string> user_keys;    // of the parameters that the user has set
  std::map<int, WireSettings> wires;  // by LinkClass::wire

  /// Once every `auto` is resolved.
  const LinkParameters& link(PortId port) const {
    return parameters.values().links[topology[port].link_class];
  }
};

/// The system's parameters, with a wire's own keys on top.
ParameterSet parameters_on(const System& system, int wire);
inline LinkParameters link_as_set(const System& system, int wire) {
  return parameters_on(system, wire).values().link;
}
/// That of the system, and each wire's.
std::vector<LinkParameters> links_as_set(const System& system);

/// Reads a preset, a TOML file or pasted `nvidia-smi topo -m` output. Each of these overrides those before
/// it: the defaults, the link generation's preset, its family's calibration, the link protocol's preset, the
/// system's preset, a file that extends it, and `settings` ("KEY=VALUE"). Throws InputError, also for a key
/// of a part that this system lacks.
System load_system(const std::string& name_or_file, const std::vector<std::string>& settings = {});

/// The family of GPUs whose calibration a system takes, "nvlink4" or without NVLink "pcie5", and then any
/// that overrides a part of it.
std::vector<std::string> calibrations_of(const System& system);

}  // namespace nvlsim
