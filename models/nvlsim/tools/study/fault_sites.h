#pragma once

#include <string>

#include "nvlsim/tools/study/arguments.h"

namespace nvlsim {

/// One of the places that `pattern` covers in the system that `arguments` name, all equally likely. Each `*`
/// or list becomes one number: gpu*.link0-3.rx gives gpu5.link2.rx, and switch_tray* gives switch_tray4.
/// A pattern or a system that is wrong leaves the pattern as it is, for the point itself to refuse.
std::string draw_site(const Arguments& arguments, const std::string& pattern, double quantile);

}  // namespace nvlsim
