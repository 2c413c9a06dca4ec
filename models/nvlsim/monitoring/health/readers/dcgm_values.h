// What DCGM's fields and incidents say, whether dcgmi or the exporter prints them.
#pragma once

#include <string_view>

#include "nvlsim/monitoring/health/readers/draft.h"

namespace nvlsim {

struct DcgmValue {
  PortName place;
  std::string_view field;  // by any of its names
  std::string_view text;
  bool is_sample;  // one of a time series
};

/// False for temperatures, clocks and the like.
bool concerns_links(std::string_view field);
/// For a field that does.
void store_dcgm_value(PasteDraft& draft, const DcgmValue& value);
/// `kind` is the counter that holds the last such Xid or SXid.
void log_dcgm_code(PasteDraft& draft, PortName place, CounterId kind, Count code);

/// What DCGM's health check found. `system` is what it watched: "NVLINK", "Thermal system".
StatusReport dcgm_incident(std::optional<PortName> place, std::string_view system, Severity severity,
                           std::string_view message);

}  // namespace nvlsim
