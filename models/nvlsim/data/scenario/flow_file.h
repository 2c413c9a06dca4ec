// The user's own traffic, as a CSV of source,target,load,payload,burst,start,duration,end.
#pragma once

#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// Fills in the flows and the notes. A row without a payload takes the traffic's. Throws InputError.
void read_flow_file(const std::string& path, const System& system, SyntheticTraffic& traffic);

/// Of one packet on this link. Throws InputError.
int parse_payload(std::string_view text, const LinkParameters& link);

}  // namespace nvlsim
