#include "nvlsim/hardware/rtl/rtl_limits.h"

#include <set>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/place.h"
#include "nvlsim/data/faults/schedule.h"

namespace nvlsim {
namespace {

/// nvl_pkg::CrcPolynomial.
constexpr std::int64_t kRtlPolynomial = 0x3C260A7;

void check_rtl_link(const LinkParameters& link) {
  require_nvlink_format(link, "the RTL");
  if (link.virtual_channels != kVcs || link.framing.max_payload_bytes != kMaxPayloadBytes) {
    throw InputError("the RTL is built for link.virtual_channels {} and link.max_payload_bytes {}", kVcs,
                     kMaxPayloadBytes);
  }
  if (link.crc_polynomial != kRtlPolynomial) {
    throw InputError("the RTL's CRC is built for 0x{:X}, and link.crc.polynomial is 0x{:X}", kRtlPolynomial,
                     link.crc_polynomial);
  }
  if (link.monitor.errors > 0)
    throw InputError("the RTL has no error-rate monitor, and link.monitor.errors is {}", link.monitor.errors);
}

}  // namespace

std::vector<PortId> find_rtl_ports(const Topology& topology, const std::vector<std::string>& places) {
  std::set<PortId> ports;
  for (const std::string& name : places) {
    const Place place = with_context("--rtl", [&] { return find_place(topology, name); });
    if (!place.rx || !place.tx || place.lane)
      throw InputError("--rtl: '{}' is part of a port; expected a whole one, such as gpu0.link0",
                       printable(name));
    ports.insert(place.ports.begin(), place.ports.end());
  }
  return {ports.begin(), ports.end()};
}

void check_rtl(const Scenario& scenario) {
  if (scenario.rtl_ports.empty()) return;
  with_context("--rtl", [&] {
    for (const PortId port : scenario.rtl_ports) check_rtl_link(scenario.link(port));
    if (std::holds_alternative<Soak>(scenario.work))
      throw InputError("the RTL takes real flits, and a burn-in runs at the flow level, which has none");
    if (scenario.fidelity != Fidelity::Bit) {
      throw InputError("the RTL takes real flits, and the {} level has none; use --fidelity bit or auto",
                       fidelity_names()[index(scenario.fidelity)]);
    }
    const FaultSchedule schedule(scenario.faults, scenario.system.topology, scenario.parameters(),
                                 scenario.seed);
    for (const PortId port : scenario.rtl_ports) {
      if (!schedule.heat(port)) continue;
      throw InputError(
          "{} is RTL, and does not follow the heat of its lanes (seating, cable, cooling); give it a ber",
          scenario.system.topology[port].name);
    }
  });
}

}  // namespace nvlsim
