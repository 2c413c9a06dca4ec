// The machine behind a result, as far as its ports tell.
#pragma once

#include <set>

#include "nvlsim/data/result/result.h"
#include "nvlsim/monitoring/telemetry/snapshot.h"

namespace nvlsim {

/// Its GPUs with their hosts, and its NVLinks. Port n is `result.ports[n]`. Throws InputError.
Topology nvlink_topology_of(const Result& result);

/// The numbers of one node's GPUs, or else of all. Throws InputError.
std::vector<int> gpus_seen(const Topology& topology, std::optional<std::int64_t> node);

PortName name_of(const Topology& topology, PortId port);

/// One end or both of each link that an `injected` event's fault is on.
std::set<PortName> ports_struck_by(const Event& injected, const Topology& topology);

}  // namespace nvlsim
