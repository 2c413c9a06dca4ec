// A result on its way from the simulation's process to its parent. The ports go as they lie in memory,
// since parsing them would take longer than a small simulation does.
#pragma once

#include "nvlsim/data/result/result.h"

namespace nvlsim {

std::string pack(const Result& result);
/// Gives what result_from_json() would have made of to_json(), and leaves what follows it.
Result unpack(std::string_view& packed);

/// Without `ports` and `host_ports`, and back again.
std::string to_json_without_ports(const Result& result);
Result result_with_ports(std::string_view json, std::vector<PortRecord> ports,
                         std::vector<PortRecord> host_ports);

}  // namespace nvlsim
