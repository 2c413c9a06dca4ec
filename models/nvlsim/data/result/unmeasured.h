#pragma once

#include "nvlsim/data/result/result.h"

namespace nvlsim {

/// Takes out of a result the figures that its level does not measure. The first release stored them as 0.
void drop_unmeasured(Result& result);

}  // namespace nvlsim
