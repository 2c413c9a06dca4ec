#pragma once

#include "hardware/bare_port.h"
#include "nvlsim/base/topology/gangs.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/hardware/nvswitch/crossbar.h"
#include "nvlsim/hardware/nvswitch/narrow_port_mask.h"

namespace nvlsim::test {

/// A switch's core with four ports, of which port n leads to GPU n. A flit takes 1 ns, and the latency is
/// 100.
class SwitchBench {
 public:
  static constexpr int kPorts = 4;
  static constexpr Time kLatency = 100 * kNanosecond;

  explicit SwitchBench(std::vector<std::string> settings = {}, int output_flits = 1000)
      : system_(system_with(std::move(settings))),
        routes_(system_.topology),
        config_{.parameters = system_.parameters.values().nvswitch,
                .groups = groups_,
                .link_flit_ps = kNanosecond,
                .device = DeviceId{kPorts},
                .endpoints = kPorts,
                .gangs = gangs_of(system_.topology, system_.topology.devices[kPorts]),
                .is_trunk = std::vector<bool>(kPorts),
                .random = Random(1, "bench")},
        ports(kPorts, output_flits),
        outputs_(ports.all, kMaxPacketFlits),
        sharp(sc_core::sc_gen_unique_name("sharp"), config_, ports.all, outputs_),
        crossbar(sc_core::sc_gen_unique_name("crossbar"), config_, ports.all, outputs_, sharp) {
    crossbar.use_routes(routes_);
    sharp.use_routes(routes_);
  }

  /// Of 256 bytes, which is 17 flits where it has data.
  static Packet packet(Opcode opcode, int source, int target) {
    Packet made{
        .source = static_cast<DeviceId>(source), .target = static_cast<DeviceId>(target), .opcode = opcode};
    made.set_span(0, kMaxPayloadBytes);
    return made;
  }

  /// Its header comes in at `ns`, and the rest at the link's rate.
  void arrive(int input, const Packet& packet, Time ns) {
    ports[input].buffers.arrivals.push(
        {ns * kNanosecond, (ns + packet.wire_flits()) * kNanosecond, ArrivalKind::Head, packet});
  }
  void write(int input, int output, Time ns) { arrive(input, packet(Opcode::Write, input, output), ns); }

  void run_until(Time ns) {
    crossbar.run(std::exchange(now_, ns * kNanosecond), ns * kNanosecond,
                 PortMask::from(0) - PortMask::from(kPorts));
  }

  /// When the output's packets were granted, in ns.
  std::vector<Time> grants_ns(int output) {
    std::vector<Time> times;
    for (const Outgoing& sent : ports[output].drain(now_))
      times.push_back((sent.ready - kLatency) / kNanosecond);
    return times;
  }
  void reroute() { sharp.use_routes(routes_); }

 private:
  static System system_with(std::vector<std::string> settings) {
    settings.insert(settings.end(), {"topology.gpus=4", "switch.latency=100ns"});
    return load_resolved_system("crossbar", settings);
  }

  System system_;
  Routes routes_;
  MulticastGroups groups_{{DeviceId{0}, DeviceId{1}, DeviceId{2}}};
  SwitchConfig config_;
  Time now_ = 0;

 public:
  BarePorts ports;

 private:
  OutputBuffers<NarrowPortMask> outputs_;

 public:
  SharpUnit<NarrowPortMask> sharp;
  Crossbar<NarrowPortMask> crossbar;
};

}  // namespace nvlsim::test
