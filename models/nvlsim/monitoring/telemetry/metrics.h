// Counters for Prometheus and for spreadsheets.
#pragma once

#include <cstdint>
#include <string>

#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim {

/// What dcgm-exporter would serve with every NVLink field turned on. An unsupported field has no series.
std::string format_exporter(const Snapshot& snapshot);

/// The same series at every reading up to `last`. The workload starts at `epoch_s`, in Unix time.
std::string format_openmetrics(const Host& host, std::size_t last, std::int64_t epoch_s);

/// A row for each port at every reading up to `last`. An unsupported counter has an empty cell.
std::string format_counter_csv(const Host& host, std::size_t last);

}  // namespace nvlsim
