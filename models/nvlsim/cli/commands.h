// One function, and one file, for each command.
#pragma once

#include "nvlsim/cli/command.h"

namespace nvlsim {

void add_systems_command(Command program);
void add_topo_command(Command program);
void add_trace_command(Command program);

}  // namespace nvlsim
