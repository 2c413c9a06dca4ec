// The model's parameters, packed as the settings of rtl_stubs/nvl_pkg.sv, and its counters by address.
#pragma once

#include "nvlsim/base/core/counters.h"
#include "nvlsim/hardware/kernel/stall.h"
#include "nvlsim/hardware/link/link_config.h"
#include "nvlsim/hardware/rtl/block.h"

namespace nvlsim {

// Each throws InputError if the pin is not as wide as its struct.
void set_tx_settings(Pin& pin, const LinkParameters& link, VcWeights weights, LineFormat format);
void set_training_settings(Pin& pin, const LinkParameters& link, std::uint8_t rate_step);
void set_power_settings(Pin& pin, const LinkParameters& link);

/// Reads every address of a link layer's counter bank, which takes no clock.
PortCounts read_counters(Block& link_layer);
Stall read_open_stall(Block& link_layer);

}  // namespace nvlsim
