// One function, and one file, for each command.
#pragma once

#include "nvlsim/cli/command.h"

namespace nvlsim {}  // namespace nvlsim
