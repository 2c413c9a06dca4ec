// The SystemC kernel's time and reports, in the model's terms.
#pragma once

#include <string>
#include <systemc>

#include "nvlsim/base/core/time.h"

namespace nvlsim {

inline Time kernel_time() {
  return static_cast<Time>(sc_core::sc_get_curr_simcontext()->time_stamp().value());
}
/// The time that a TLM call with this delay stands for.
inline Time after(const sc_core::sc_time& delay) { return kernel_time() + static_cast<Time>(delay.value()); }
inline sc_core::sc_time until(Time time) { return sc_core::sc_time::from_value(time - kernel_time()); }

/// The message type of an InputError that has become an SC_REPORT_ERROR.
constexpr const char* kBadInputReport = "/nvlsim/input";

inline void report_bad_input(const std::string& text) { SC_REPORT_ERROR(kBadInputReport, text.c_str()); }

}  // namespace nvlsim
