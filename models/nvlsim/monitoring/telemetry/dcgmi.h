// The tables of dcgmi.
#pragma once

#include <string>

#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

constexpr const char* kDcgmiErrorsTitle = "NVLINK Error Counts";
constexpr const char* kDcgmiHealthTitle = "Health Monitor Report";

/// The two columns of one of dcgmi's tables.
using DcgmiRows = std::vector<std::pair<std::string, std::string>>;

/// -s
std::string format_dcgmi_status(const Snapshot& snapshot);
/// What -e shows: a block for each link, or on generation 5 one for the GPU.
struct DcgmiBlock {
  std::string title;
  DcgmiRows rows;
};
std::vector<DcgmiBlock> dcgmi_error_blocks(const DeviceReading& gpu);
/// A table of two columns, 80 wide.
std::string format_dcgmi_table(const std::vector<std::string>& heading, const DcgmiRows& rows);
/// -e -g N
std::string format_dcgmi_errors(const DeviceReading& gpu);
/// The status, then each GPU's errors.
std::string format_dcgmi(const Snapshot& snapshot);

}  // namespace nvlsim
