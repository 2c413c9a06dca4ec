// A machine to simulate: its wiring and every parameter. docs/systems.md has the presets and the file format.
//
//   const System system = load_system("crossbar", {"topology.gpus=72"});
#pragma once

#include <set>
#include <string>
#include <vector>

#include "nvlsim/base/core/parameter_set.h"
#include "nvlsim/base/topology/topology.h"

namespace nvlsim {

struct System {
  std::string name;
  std::string description;
  std::string gpu_model;    // as nvidia-smi names it
  ParameterSet parameters;  // `auto` values are still kAuto
  Topology topology;
  std::vector<std::string> notes;   // what had to be assumed, for the user to see
  std::set<std::string> user_keys;  // of the parameters that the user has set
};

/// Reads a preset, a TOML file or pasted `nvidia-smi topo -m` output. Each of these overrides those before
/// it: the defaults, the link generation's preset, its family's calibration, the system's preset, a file that
/// extends it, and `settings` ("KEY=VALUE"). Throws InputError, also for a key of a part that this
/// system lacks.
System load_system(const std::string& name_or_file, const std::vector<std::string>& settings = {});

/// The GPUs whose calibration a system takes: "nvlink4", or "pcie5" if it has no NVLink.
std::string family_of(const System& system);

}  // namespace nvlsim
