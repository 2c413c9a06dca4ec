// Which machine: --system, --set and --plugin.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/engine/simulation/policies.h"
#include "nvlsim/tools/cli/command.h"
#include "nvlsim/tools/cli/plugins.h"
#include "nvlsim/tools/study/arguments.h"

namespace nvlsim {

struct SystemOptions {
  std::string system = kDefaultSystem;
  std::vector<std::string> settings;
  std::vector<std::string> plugins;

  void declare(Command& command) {
    command.option("--system", "NAME|FILE", system,
                   "A preset, a TOML file or pasted `nvidia-smi topo -m` output");
    command.repeated_option("--set", "KEY=VALUE", settings,
                            "Override a parameter; `nvlsim params` lists them");
    command.repeated_option("--plugin", "FILE.so", plugins, "Load your own policies, for --set to select");
  }

  void load_plugins() const { std::ranges::for_each(plugins, load_plugin); }

  /// With every `auto` resolved.
  System load() const {
    load_plugins();
    System loaded = load_resolved_system(system, settings);
    check_policy_names(loaded.parameters.values());
    return loaded;
  }
};

}  // namespace nvlsim
