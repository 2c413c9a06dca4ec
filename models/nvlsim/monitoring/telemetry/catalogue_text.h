// The catalogue for a reader: `counters list`, as text or Markdown, and `counters explain`.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "nvlsim/monitoring/telemetry/catalogue.h"

namespace nvlsim {

/// The parameters of generations 1, 2 and so on, which decide where a counter exists and how wide it is.
using Generations = std::span<const Parameters>;

/// All that is known of a counter, by heading. Every counter has the same headings; a text may be empty.
using CounterFacts = std::vector<std::pair<std::string_view, std::string>>;
CounterFacts facts_about(const Counter& row, Generations generations);

std::string list_counters(Generations generations);
/// With the counts of a result's `ports` after them.
std::string counters_as_markdown(Generations generations);

/// The values that any tool knows by this name: one lane's or bin's, or all of a counter's. Throws
/// InputError.
std::vector<CounterSlot> slots_called(std::string_view name);

/// Takes the catalogue's name, a result's, a tool's label or name, or an id of NVML or DCGM. Throws
/// InputError.
std::string explain_counter(std::string_view name, Generations generations);

}  // namespace nvlsim
