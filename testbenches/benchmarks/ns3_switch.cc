// The yardstick for the packet level: ns-3 moving packets through one switch. Every host sends 272-byte
// packets, a header flit and 256 bytes, to random others at half the rate of its 400 Gb/s link. There is no
// stack above the links, and no credits, replay or arbitration, so ns-3 has the easier job.
//
// scripts/benchmark.sh builds and runs it. It prints the number of packets delivered.
#include <ns3/command-line.h>
#include <ns3/node-container.h>
#include <ns3/point-to-point-helper.h>
#include <ns3/simulator.h>
#include <ns3/string.h>

#include <array>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

namespace {

constexpr int kHosts = 72;
constexpr int kPacketBytes = 272;
constexpr int kPacketSpacingPs = 2 * kPacketBytes * 8 * 1000 / 400;
/// The links take only protocols that PPP has a number for.
constexpr std::uint16_t kIpv4 = 0x0800;

class SwitchedHosts {
 public:
  SwitchedHosts() {
    ns3::PointToPointHelper cable;
    cable.DisableFlowControl();
    cable.SetChannelAttribute("Delay", ns3::StringValue("100ns"));
    cable.SetDeviceAttribute("DataRate", ns3::StringValue("400Gbps"));
    const auto switch_node = ns3::CreateObject<ns3::Node>();
    for (int host = 0; host < kHosts; ++host) {
      const ns3::NetDeviceContainer ports = cable.Install(switch_node, ns3::CreateObject<ns3::Node>());
      const Link& link = links_.emplace_back(Link{ports.Get(0), ports.Get(1)});
      link.switch_port->SetReceiveCallback(ns3::MakeCallback(&SwitchedHosts::at_switch, this));
      link.host_port->SetReceiveCallback(ns3::MakeCallback(&SwitchedHosts::at_host, this));
      ns3::Simulator::Schedule(ns3::PicoSeconds(host), &SwitchedHosts::send_from, this, host);
    }
  }

  std::int64_t delivered() const { return delivered_; }

 private:
  using Port = ns3::Ptr<ns3::NetDevice>;
  using Packet = ns3::Ptr<const ns3::Packet>;

  struct Link {
    Port switch_port;
    Port host_port;
  };

  static bool send(const Port& port, ns3::Ptr<ns3::Packet> packet) {
    return port->Send(packet, port->GetBroadcast(), kIpv4);
  }

  /// A packet's first byte names its target.
  void send_from(int host) {
    const int target = (host + distance_(random_)) % kHosts;
    const std::array<std::uint8_t, kPacketBytes> content{static_cast<std::uint8_t>(target)};
    send(links_[host].host_port, ns3::Create<ns3::Packet>(content.data(), kPacketBytes));
    ns3::Simulator::Schedule(ns3::PicoSeconds(kPacketSpacingPs), &SwitchedHosts::send_from, this, host);
  }

  bool at_switch(Port /*input*/, Packet packet, std::uint16_t /*protocol*/, const ns3::Address& /*from*/) {
    std::uint8_t target = 0;
    packet->CopyData(&target, sizeof target);
    return send(links_[target].switch_port, packet->Copy());
  }

  bool at_host(Port /*input*/, Packet /*packet*/, std::uint16_t /*protocol*/, const ns3::Address& /*from*/) {
    ++delivered_;
    return true;
  }

  std::vector<Link> links_;
  std::mt19937 random_;
  std::uniform_int_distribution<int> distance_{1, kHosts - 1};
  std::int64_t delivered_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  ns3::Time::SetResolution(ns3::Time::PS);
  ns3::Time duration = ns3::MicroSeconds(75);
  ns3::CommandLine command_line;
  command_line.AddValue("duration", "The simulated time", duration);
  command_line.Parse(argc, argv);

  SwitchedHosts network;
  ns3::Simulator::Stop(duration);
  ns3::Simulator::Run();
  std::cout << network.delivered() << '\n';
}
