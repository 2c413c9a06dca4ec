// The SystemC kernel's time and reports, in the model's terms.
#pragma once

#include <string>
#include <systemc>

#include "nvlsim/base/core/input_error.h"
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

/// Turns such a report back, for code that runs the kernel.
template <class Run>
auto with_kernel_errors(Run run) {
  try {
    return run();
  } catch (const sc_core::sc_report& report) {
    if (std::string_view(report.get_msg_type()) == kBadInputReport) throw InputError("{}", report.get_msg());
    throw;
  }
}

}  // namespace nvlsim
