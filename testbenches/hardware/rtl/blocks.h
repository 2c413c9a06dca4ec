// The blocks of CMakeLists.txt.
#pragma once

#include "nvlsim/hardware/rtl/block.h"

namespace nvlsim::verilated {

BlockPtr crc_generator();
BlockPtr crc_checker();
BlockPtr crc8_checker();
BlockPtr scrambler();
BlockPtr rs_encoder();
BlockPtr rs_syndrome();
BlockPtr ecc_encoder();
BlockPtr ecc_decoder();
BlockPtr striper();
BlockPtr unstriper();
BlockPtr deskew();
BlockPtr replay_buffer();
BlockPtr credit_gate();
BlockPtr credit_reporter();
BlockPtr transmitter();
BlockPtr receiver();
BlockPtr training();
BlockPtr counter_bank();
BlockPtr rr_arbiter();
BlockPtr islip_arbiter();
BlockPtr rr_matcher();
BlockPtr port();

}  // namespace nvlsim::verilated
