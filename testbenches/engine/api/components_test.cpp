#include "nvlsim/components.h"

#include <gmock/gmock.h>
#include <tlm_utils/peq_with_get.h>

#include <deque>
#include <iostream>
#include <set>
#include <thread>

#include "nvlsim/data/result/result.h"
#include "nvlsim/random.h"
#include "support/own_kernel.h"

namespace nvlsim::test {
namespace {

using components::Terminal;
using sc_core::SC_NS;
using sc_core::sc_start;
using sc_core::sc_time;
using sc_core::sc_time_stamp;

/// Lets a test do anything to a batch. It is passed on if that returns true.
class Meddler final : public sc_core::sc_module, private WireTarget {
 public:
  using Action = std::function<bool(FrameBatch&, sc_time&)>;

  Meddler(const sc_core::sc_module_name& name, Action action) : sc_module(name), action_(std::move(action)) {
    input.bind(*this);
  }

  WireInput input{"input"};
  WireOutput output{"output"};

 private:
  tlm::tlm_sync_enum nb_transport_fw(FrameBatch& batch, tlm::tlm_phase& /*phase*/, sc_time& delay) override {
    return action_(batch, delay) ? output.send(batch, delay) : tlm::TLM_COMPLETED;
  }

  Action action_;
};

/// Two terminals, with a meddler on the way from the first.
struct OneLink {
  explicit OneLink(Meddler::Action action, const components::Setup& setup = {.system = "pair"})
      : a("a", setup, 0),
        b("b", setup, 1),
        meddler("meddler", std::move(action)),
        there("there", setup, meddler.output, b.port().input()),
        back("back", setup, b.port().output(), a.port().input()) {
    a.port().output().bind(meddler.input);
  }

  /// Returns how long the last packet took, and expects all in order.
  sc_time send(int packets) {
    sc_time sent;
    sc_time took;
    sc_core::sc_spawn([&] {
      a.wait_until_up();
      b.wait_until_up();
      sc_core::wait(1, sc_core::SC_US);
      for (int n = 0; n < packets; ++n) a.send({.peer = 1, .tag = static_cast<std::uint16_t>(n)});
      sent = sc_time_stamp();
    });
    sc_core::sc_spawn([&] {
      for (;; ++received) {
        EXPECT_EQ(b.receive().tag, received);
        took = sc_time_stamp() - sent;
      }
    });
    sc_start();
    return took;
  }

  Terminal a;
  Terminal b;
  Meddler meddler;
  components::Lanes there;
  components::Lanes back;
  int received = 0;
};

bool leave_alone(FrameBatch& /*batch*/, sc_time& /*delay*/) { return true; }

std::string report_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const sc_core::sc_report& report) {
    return std::string(report.get_msg_type()) + ": " + report.get_msg();
  }
  return "no report";
}

void print_modules(const sc_core::sc_object& parent, const std::string& indent, std::string& text) {
  for (const sc_core::sc_object* child : parent.get_child_objects()) {
    if (dynamic_cast<const sc_core::sc_module*>(child) == nullptr) continue;
    text += indent + child->basename() + "\n";
    print_modules(*child, indent + "  ", text);
  }
}

TEST(Components, NestAsTheDesignDrawsThem) {
  with_own_kernel([] {
    components::Fabric fabric("nvlink", {.system = "crossbar", .settings = {"topology.gpus=2"}}, "all_reduce",
                              1024);
    sc_start();
    std::string hierarchy;
    print_modules(fabric, "", hierarchy);
    std::cout << hierarchy << std::flush;
    EXPECT_EQ(hierarchy, R"(fabric
  fabric_manager
  gpu0
    link0
      tx
      rx
    packetizer
    generator
  gpu1
    link0
      tx
      rx
    packetizer
    generator
  switch0
    port0
      tx
      rx
    port1
      tx
      rx
    sharp
    crossbar
  lanes_from_gpu0_link0
  lanes_from_gpu1_link0
  lanes_from_switch0_port0
  lanes_from_switch0_port1
)");
  });
}

TEST(Components, EveryPacketCrossesItsSocketAndTheResultIsThatOfARun) {
  const RunSetup setup{.system = "hgx-a100", .settings = {"link.ber=1e-9"}, .fidelity = "packet"};
  const RunResult plain = run_collective(setup, "all_reduce", 1 << 20);
  with_own_kernel([&] {
    components::Fabric fabric("nvlink", setup, "all_reduce", 1 << 20);
    const std::vector<PortRecord> ports = result_from_json(plain.json()).ports;
    std::deque<Meddler> taps;
    Count flits = 0;
    for (const PortRecord& port : ports) {
      Meddler& tap = taps.emplace_back(sc_core::sc_gen_unique_name("tap"), [&](FrameBatch& batch, sc_time&) {
        for (std::size_t n = 0; n < batch.size(); ++n) flits += batch[n].flits;
        return true;
      });
      fabric.splice(port.id, tap.input, tap.output);
    }
    sc_start();
    const Result result = result_from_json(fabric.result().json());
    EXPECT_EQ(fabric.result().sim_time_us(), plain.sim_time_us());
    for (const PortRecord& port : result.ports) {
      const PortCounts& counts = port.truth.values;
      flits -= counts.raw_tx_bytes / 16 + counts.replayed_flits_tx + counts.control_flits_tx;
    }
    EXPECT_EQ(flits, 0);
  });
}

TEST(Components, TheCallsDelayIsWhenTheFirstFrameLeavesAndAddingToItDelaysThePackets) {
  for (const int added_ns : {0, 30}) {
    with_own_kernel([=] {
      sc_time left;
      OneLink link([&](FrameBatch& batch, sc_time& delay) {
        if (batch[0].kind == FrameBatch::Kind::Packet) left = sc_time_stamp() + delay;
        delay += sc_time(added_ns, SC_NS);
        return true;
      });
      sc_time arrived;
      sc_core::sc_spawn([&] {
        link.a.wait_until_up();
        link.a.send({.peer = 1});
        link.b.receive();
        arrived = sc_time_stamp();
      });
      sc_start();
      // link.latency, the 17 flits, and the one with their CRC.
      EXPECT_NEAR((arrived - left) / sc_time(1, SC_NS), 50 + 18 * 0.64 + added_ns, 0.002);
      EXPECT_EQ(link.a.port().count("replays_tx"), 0);
    });
  }
}

TEST(Components, ALinkDeliversOnceAndInOrderWhateverAModuleDoesToItsBatches) {
  for (int seed = 1; seed <= 12; ++seed) {
    with_own_kernel([=] {
      Random random(seed, "meddling");
      Meddler* self = nullptr;
      OneLink link(
          [&](FrameBatch& batch, sc_time& delay) {
            const std::size_t frame = random.below(static_cast<std::uint32_t>(batch.size()));
            switch (random.below(150)) {
              case 0: return false;
              case 1: batch.drop(frame); break;
              case 2: delay += sc_time(random.below(300), SC_NS); break;
              case 3: {
                FrameBatch copy = batch;
                self->output.send(copy, delay);
                break;
              }
              case 4:
                if (batch[frame].flits > 0) batch.flip_bit(frame, static_cast<int>(random.below(128)));
                break;
              default: break;
            }
            return true;
          },
          {.system = "pair", .settings = {"link.generation=" + std::to_string(3 + seed % 3)}});
      self = &link.meddler;
      link.send(3000);
      EXPECT_EQ(link.received, 3000) << seed;
      EXPECT_GT(link.a.port().count("replays_tx") + link.a.port().count("plr_retries"), 0) << seed;
    });
  }
}

TEST(Components, ABatchMayBeKeptAndPassedOnFromAProcess) {
  for (const char* level : {"packet", "bit"}) {
    with_own_kernel([=] {
      components::Fabric fabric("nvlink", {.system = "pair", .fidelity = level}, "all_reduce", 1 << 16);
      tlm_utils::peq_with_get<FrameBatch> kept("kept");
      std::deque<FrameBatch> copies;
      Meddler meddler("meddler", [&](FrameBatch& batch, sc_time& delay) {
        kept.notify(copies.emplace_back(batch), delay + sc_time(7, SC_NS));
        return false;
      });
      fabric.splice("gpu0.link0", meddler.input, meddler.output);
      sc_core::sc_spawn([&] {
        for (;; sc_core::wait(kept.get_event())) {
          while (FrameBatch* batch = kept.get_next_transaction())
            meddler.output.send(*batch, sc_core::SC_ZERO_TIME);
        }
      });
      sc_start();
      EXPECT_TRUE(fabric.result().succeeded());
      EXPECT_EQ(fabric.port("gpu0.link0").count("replays_tx"), 0);
    });
  }
}

TEST(Components, SignalsFollowThePortToThePicosecond) {
  with_own_kernel([] {
    sc_time left;
    OneLink link([&](FrameBatch& batch, sc_time& delay) {
      if (batch[0].kind == FrameBatch::Kind::Packet) left = sc_time_stamp() + delay;
      return true;
    });
    const components::LinkSignals& signals = link.a.port().signals();
    std::vector<unsigned> depths;
    sc_core::sc_spawn([&] {
      sc_core::wait(signals.replay_flits.value_changed_event());
      EXPECT_NEAR((sc_time_stamp() / left), 1, 1e-12);
      EXPECT_EQ(signals.data_credits_in_use.read(), 16);
      for (;; sc_core::wait(signals.replay_flits.value_changed_event()))
        depths.push_back(signals.replay_flits);
    });
    link.send(1);
    EXPECT_THAT(depths, testing::ElementsAre(17, 0));
    EXPECT_EQ(signals.header_credits_in_use.read(), 0);
    EXPECT_EQ(signals.active_lanes.read(), 4);
    EXPECT_EQ(signals.state.read(), 7);
  });
}

TEST(Components, SplicedModulesStayOnTheKernelsThreadUnlessTheFabricMayUseOthers) {
  const RunSetup setup{.system = "hgx-a100", .fidelity = "packet", .threads = 1};
  const RunResult plain = run_collective(setup, "all_reduce", 1 << 18);
  for (const bool uses_threads : {false, true}) {
    with_own_kernel([&] {
      components::Fabric fabric("nvlink", setup, "all_reduce", 1 << 18);
      std::set<std::thread::id> callers;
      Meddler tap("tap", [&](FrameBatch&, sc_time&) {
        callers.insert(std::this_thread::get_id());
        return true;
      });
      fabric.splice("gpu7.link11", tap.input, tap.output);
      if (uses_threads) fabric.use_threads(3);
      sc_start();
      EXPECT_EQ(fabric.result().sim_time_us(), plain.sim_time_us());
      EXPECT_TRUE(uses_threads || callers == std::set{std::this_thread::get_id()});
    });
  }
}

TEST(Components, ADeadLinkAndAFailedJobAreWarnings) {
  with_own_kernel([] {
    components::Fabric fabric("nvlink", {.system = "pair"}, "all_reduce", 1 << 16);
    Meddler meddler("meddler", [](FrameBatch& batch, sc_time&) {
      for (std::size_t n = 0; n < batch.size(); ++n) {
        if (batch[n].kind == FrameBatch::Kind::Packet) batch.drop(n);
      }
      return true;
    });
    fabric.splice("gpu0.link0", meddler.input, meddler.output);
    sc_start();
    EXPECT_FALSE(fabric.result().succeeded());
    EXPECT_EQ(sc_core::sc_report_handler::get_count("/nvlsim/link"), 2);
    EXPECT_EQ(sc_core::sc_report_handler::get_count("/nvlsim/job"), 1);
  });
}

TEST(Components, BadInputAndMisuseAreErrors) {
  using testing::HasSubstr;
  with_own_kernel([] {
    EXPECT_THAT(report_of([] { Terminal("t", {.system = "pair", .settings = {"link.lanes=3"}}, 0); }),
                HasSubstr("/nvlsim/input: "));
  });
  with_own_kernel([] {
    EXPECT_THAT(report_of([] { components::Switch("s", {.system = "pair"}); }),
                HasSubstr("pair has no switch0"));
  });
  with_own_kernel([] {
    components::Fabric fabric("nvlink", {.system = "pair"}, "all_reduce", 1024);
    EXPECT_THAT(report_of([&] { fabric.port("gpu0.link0.rx"); }), HasSubstr("is not one port"));
    EXPECT_THAT(report_of([&] { fabric.port("gpu0.link0").count("replay_tx"); }), HasSubstr("replays_tx"));
    EXPECT_THAT(report_of([&] { fabric.result(); }), HasSubstr("has not ended"));
    sc_start();
    EXPECT_THAT(report_of([&] { fabric.port("gpu0.link0").signals(); }), HasSubstr("before sc_start()"));
  });
  with_own_kernel([] {
    OneLink link(leave_alone);
    EXPECT_THAT(report_of([&] { link.a.receive(); }), HasSubstr("SC_THREAD"));
    sc_core::sc_spawn([&] { link.a.send({.peer = 1, .bytes = 200}); });
    EXPECT_THAT(report_of([] { sc_start(); }), HasSubstr("a message has 200 bytes"));
  });
  with_own_kernel([] {
    Terminal a("a", {.system = "pair"}, 0);
    Terminal b("b", {.system = "pair"}, 1);
    a.port().output().bind(b.port().input());
    EXPECT_THAT(report_of([] { sc_start(); }), HasSubstr("as Lanes add"));
  });
}

}  // namespace
}  // namespace nvlsim::test
