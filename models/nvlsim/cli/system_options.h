// Which machine: --system and --set.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/cli/command.h"
#include "nvlsim/core/input_error.h"
#include "nvlsim/nvswitch/arbiter.h"
#include "nvlsim/scenario/scenario.h"

namespace nvlsim {

struct SystemOptions {
  std::string system = "hgx-h100";
  std::vector<std::string> settings;

  void declare(Command& command) {
    command.option("--system", "NAME|FILE", system,
                   "A preset, a TOML file or pasted `nvidia-smi topo -m` output");
    command.repeated_option("--set", "KEY=VALUE", settings,
                            "Override a parameter; `nvlsim params` lists them");
  }

  /// With every `auto` resolved.
  System load() const {
    System loaded = load_resolved_system(system, settings);
    require_known_arbiter(loaded.parameters.values().nvswitch.arbiter);
    return loaded;
  }
};

}  // namespace nvlsim
