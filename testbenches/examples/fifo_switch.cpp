// fifo_switch.cpp: one switch under your own sources. FIFO queues let it carry 0.59 of its ports' rate.
#include <nvlsim/components.h>

#include <cmath>
#include <deque>
#include <iomanip>
#include <iostream>
#include <random>

using namespace nvlsim::components;
using sc_core::sc_time;

constexpr int kPorts = 48;

/// Always has a packet for a random port, and takes whatever comes.
class Host : public sc_core::sc_module {
 public:
  int received = 0;

  SC_HAS_PROCESS(Host);
  Host(const sc_core::sc_module_name& name, const Setup& setup, int number, Port& switch_port)
      : sc_module(name),
        terminal_("terminal", setup, number),
        up_("up", setup, terminal_.port().output(), switch_port.input()),
        down_("down", setup, switch_port.output(), terminal_.port().input()),
        random_(number) {
    SC_THREAD(source);
    SC_THREAD(sink);
  }

 private:
  void source() {
    terminal_.wait_until_up();
    for (;;) terminal_.send({.peer = static_cast<int>(random_() % kPorts), .bytes = 256});
  }

  void sink() {
    for (;; ++received) terminal_.receive();
  }

  Terminal terminal_;
  Lanes up_;
  Lanes down_;
  std::mt19937 random_;
};

int sc_main(int /*argc*/, char** /*argv*/) {
  const sc_time packet_time(10.88, sc_core::SC_NS);  // 17 flits at 25 GB/s
  const Setup setup{.system = "crossbar",
                    .settings = {"topology.gpus=" + std::to_string(kPorts), "switch.queueing=fifo"}};
  Switch nvswitch("nvswitch", setup);
  std::deque<Host> hosts;
  for (int port = 0; port < nvswitch.ports(); ++port)
    hosts.emplace_back(sc_core::sc_gen_unique_name("host"), setup, port, nvswitch.port(port));

  // The links have to train, and the queues to fill.
  sc_core::sc_start(sc_core::SC_ZERO_TIME);
  while (hosts.front().received < 200) sc_core::sc_start(sc_core::sc_time_to_pending_activity());
  for (Host& host : hosts) host.received = 0;
  constexpr int kPacketTimes = 3000;
  sc_core::sc_start(kPacketTimes * packet_time);

  double load = 0;
  for (const Host& host : hosts) load += static_cast<double>(host.received) / kPacketTimes / kPorts;
  std::cout << "Accepted load: " << std::setprecision(2) << load << "\n";
  return std::abs(load - 0.59) < 0.005 ? 0 : 1;
}
