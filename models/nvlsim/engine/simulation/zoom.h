// A zoom takes two runs. The first gives the result. The second goes the same way as far as the stretch,
// which it shows to the probes as packets, so that nothing of the result depends on it.
#pragma once

#include <optional>

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

Scenario without_zoom(Scenario scenario);

/// The second run, given the first one's result. None if there is no such stretch. Either way it adds one
/// note, the result's last, which says what the zoom shows.
std::optional<Scenario> zoomed_run(Scenario scenario, Result& result);
/// Only its time and its ports.
std::optional<Scenario> aim_zoom(Scenario scenario, Result& result);

}  // namespace nvlsim
