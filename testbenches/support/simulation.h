// Whole simulations for tests, described as briefly as on the command line.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/engine/simulation/simulate.h"

namespace nvlsim::test {

struct Rig {
  std::string system;
  std::vector<std::string> settings;
  std::string faults;  // the text of a fault file
  Fidelity fidelity = Fidelity::Packet;
  std::uint64_t seed = 1;
  Protocol protocol = Protocol::Simple;
};

/// One table of a fault file. `rest` holds its other lines.
std::string fault(std::string_view kind, std::string_view target, std::string_view rest = "");
std::string ber_fault(std::string_view target, double ber);

Scenario scenario_of(const Rig& rig);
Result run_traffic(const Rig& rig, const SyntheticTraffic& traffic);
/// gpu0 writes to gpu1 as fast as it can.
Result run_stream(const Rig& rig, Time duration, int payload_bytes = 256);
/// Among all the GPUs, or the first `gpus`.
Result run_collective(const Rig& rig, Collective collective, Algorithm algorithm = Algorithm::Ring,
                      int gpus = 0);
Result run_trace(const Rig& rig, const std::string& path);

const PortRecord& port(const Result& result, std::string_view id);
const PortCounts& truth(const Result& result, std::string_view id);
/// Over the NVLink ports whose names start so.
PortCounts total(const Result& result, std::string_view prefix = "");

/// The result without what may differ between two runs that should agree: the host, the level and the
/// parameters.
std::string comparable(Result result);

}  // namespace nvlsim::test
