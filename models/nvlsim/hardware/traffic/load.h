// What a load is: a share of the rate of a GPU's links, headers included.
#pragma once

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// The flits that a GPU's NVLinks, or else its PCIe link, can send in a picosecond when healthy.
double flits_per_ps(const System& system, DeviceId gpu);
/// A load of 1 in the scenario's traffic.
double full_flits_per_ps(const Scenario& scenario, int gpu);
/// What packets of so many flits in all count for in a load: their data, and the link's headers.
double flits_of_load(const Parameters& parameters, Count packets, Count buffer_flits);

/// Only a short write can be masked, so a longer one is rounded up to whole sectors.
Packet posted_write(DeviceId source, int payload_bytes);
/// The mean time between two of the flow's packets.
double packet_interval_ps(const Scenario& scenario, const TrafficFlow& flow);
double offered_gbytes_per_s(const Scenario& scenario, const TrafficFlow& flow);
/// Of all the scenario's synthetic traffic, roughly.
double packets_per_ps(const Scenario& scenario);

}  // namespace nvlsim
