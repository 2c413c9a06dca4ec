// The installed Platform, for code within the project, which may look inside its Result.
#pragma once

#include <nvlsim/platform.h>

#include "nvlsim/data/result/result.h"
