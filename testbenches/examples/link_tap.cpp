// link_tap.cpp: your own module between two ports. It counts an all-reduce's packets, and drops one.
#include <nvlsim/components.h>

#include <iostream>

using nvlsim::FrameBatch;
using nvlsim::components::Fabric;

class Tap : public sc_core::sc_module, private nvlsim::WireTarget {
 public:
  nvlsim::WireInput input{"input"};
  nvlsim::WireOutput output{"output"};
  std::uint64_t packets = 0;

  Tap(const sc_core::sc_module_name& name, std::uint64_t packet_to_drop)
      : sc_module(name), packet_to_drop_(packet_to_drop) {
    input.bind(*this);
  }

 private:
  tlm::tlm_sync_enum nb_transport_fw(FrameBatch& batch, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& delay) override {
    for (std::size_t frame = 0; frame < batch.size(); ++frame) {
      if (batch[frame].kind == FrameBatch::Kind::Packet && ++packets == packet_to_drop_) batch.drop(frame);
    }
    return output.send(batch, delay);
  }

  std::uint64_t packet_to_drop_;
};

/// Two GPUs with one link between them, and a tap on the way from gpu0.
struct Experiment : sc_core::sc_module {
  Fabric fabric{"nvlink", {.system = "pair"}, "all_reduce", 1 << 20};
  Tap tap;
  nvlsim::components::Port& sender = fabric.port("gpu0.link0");

  Experiment(const sc_core::sc_module_name& name, std::uint64_t packet_to_drop)
      : sc_module(name), tap("tap", packet_to_drop) {
    fabric.splice("gpu0.link0", tap.input, tap.output);
  }

  void show() {
    std::cout << name() << ": the tap saw " << tap.packets << " packets, and the port sent "
              << sender.count("packets_tx") << " with " << sender.count("replays_tx") << " replays, in "
              << fabric.result().sim_time_us() << " us\n";
  }
};

int sc_main(int /*argc*/, char** /*argv*/) {
  Experiment clean("clean", 0);
  Experiment lossy("lossy", 1000);
  sc_core::sc_trace_file* waves = sc_core::sc_create_vcd_trace_file("link_tap");
  waves->set_time_unit(1, sc_core::SC_PS);
  sc_trace(waves, lossy.sender.signals(), "gpu0.link0");

  sc_core::sc_start();
  sc_core::sc_close_vcd_trace_file(waves);
  clean.show();
  lossy.show();
  const bool saw_all = clean.tap.packets == clean.sender.count("packets_tx");
  const bool replayed = lossy.sender.count("replays_tx") == 1 && lossy.fabric.result().succeeded();
  return saw_all && replayed ? 0 : 1;
}
