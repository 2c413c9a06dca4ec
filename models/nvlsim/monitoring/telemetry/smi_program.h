// nvidia-smi's command line, as far as it concerns NVLink.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim {

constexpr std::string_view kSmiUsage =
    "nvlink -s|-e|-ec|-R|-gt d|-gt r [-i GPU] [-l LINK], -L, topo -m, -q or --query-gpu=FIELDS";

struct SmiOutput {
  std::string text;
  bool is_layout_assumed = false;
};

/// Throws InputError for what it does not know.
SmiOutput run_smi(const Host& host, std::size_t reading, const std::vector<std::string>& arguments);

}  // namespace nvlsim
