#pragma once

#include <string>

namespace nvlsim {

/// Which counters move, at which end, for which fault: Markdown tables, from a short simulation for each row.
std::string counter_moves(int generation);

}  // namespace nvlsim
