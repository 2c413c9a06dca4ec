// The `ports` of a result's JSON.
#pragma once

#include "nvlsim/data/result/json_pieces.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

/// As text, since a large fabric has too many to go through a tree.
std::string port_text(const PortRecord& port);
PortRecord read_port(const Json& json);

/// Parts of 0 are left out.
Json wire_use_json(const WireUse& use);

}  // namespace nvlsim
