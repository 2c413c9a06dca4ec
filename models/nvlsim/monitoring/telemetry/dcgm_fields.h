// The spellings of DCGM's fields. Version 4.6.0 renamed most of them and kept the catalogue's names as
// aliases, and `dcgmi dmon` has short names of its own.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "nvlsim/monitoring/telemetry/catalogue.h"

namespace nvlsim {

struct DcgmField {
  CounterSlot slot;
  bool is_older;            // the counter's older total
  std::optional<int> link;  // for a field that holds one link's count
};

/// By any of its names, in any letter case, and with DCGM's prefix unless it is dmon's.
std::optional<DcgmField> dcgm_field_named(std::string_view name);

/// With its name in dmon.
std::optional<std::pair<DcgmField, std::string>> dcgm_field_numbered(int id);

/// The names of a counter's fields since 4.6.0, and in dmon. Empty where it has none.
std::string renamed_fields_text(const Counter& row);
std::string dmon_columns_text(const Counter& row);

}  // namespace nvlsim
