// What the sockets refuse, how they end accesses in a failed fabric, and the checker that watches them.
#include "hardware/memory/platform_bench.h"
#include "nvlsim/base/core/text.h"
#include "support/refusal.h"

namespace nvlsim::test {
namespace {

using testing::HasSubstr;
using tlm::TLM_READ_COMMAND;
using tlm::TLM_WRITE_COMMAND;

TEST(RemoteMemory, WhatCannotBeServedIsRefusedAndTheFabricGoesOn) {
  for (const Calls calls : {Calls::Blocking, Calls::NonBlocking}) {
    on_bench(
        {.system = "gh200-quad", .memory_bytes = 4096},
        R"({kind = "link_down", target = "gpu3.link*", at = "boot"})", [&](Bench& bench) {
          Initiator& gpu = bench.initiator("gpu0", calls);
          const auto status = [&](Transaction&& transaction,
                                  const std::function<void(Transaction&)>& change = {}) {
            if (change) change(transaction);
            return gpu.run(transaction);
          };
          const auto atomic = [](Transaction& transaction) { transaction.make_atomic(1); };
          const std::uint64_t peer = bench.base("gpu1");
          bench.spawn([&] {
            for (const std::uint64_t address :
                 {bench.base("cpu1"), bench.base("gpu3"), peer + 4096, peer + 4089, ~std::uint64_t{3}}) {
              EXPECT_EQ(status({TLM_READ_COMMAND, address, Bytes(8)}), tlm::TLM_ADDRESS_ERROR_RESPONSE);
              EXPECT_EQ(status({TLM_WRITE_COMMAND, address, Bytes(8)}), tlm::TLM_ADDRESS_ERROR_RESPONSE);
            }
            EXPECT_EQ(
                status({TLM_READ_COMMAND, peer, Bytes(8)}, [](auto& read) { read.set_streaming_width(4); }),
                tlm::TLM_BURST_ERROR_RESPONSE);
            EXPECT_EQ(status({TLM_READ_COMMAND, peer, Bytes(2)}, atomic), tlm::TLM_BURST_ERROR_RESPONSE);
            EXPECT_EQ(status({TLM_READ_COMMAND, peer + 4, Bytes(8)}, atomic),
                      tlm::TLM_ADDRESS_ERROR_RESPONSE);
            EXPECT_EQ(status({TLM_WRITE_COMMAND, peer, Bytes(8)}, atomic), tlm::TLM_COMMAND_ERROR_RESPONSE);
            EXPECT_EQ(status({TLM_READ_COMMAND, peer, Bytes(8), {0xFF, 0}}, atomic),
                      tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
            EXPECT_EQ(status({tlm::TLM_IGNORE_COMMAND, peer, {}}), tlm::TLM_OK_RESPONSE);
            EXPECT_EQ(gpu.debug(TLM_WRITE_COMMAND, peer + 4088, Bytes(20, 1)).size(), 8);
            EXPECT_EQ(gpu.load(peer + 4088), 0x0101010101010101);
          });
          bench.run_to_success();
        });
  }
}

/// Reads until a read fails, which must be for the fabric's sake, as must the next.
void expect_failure(Bench& bench, const std::string& reason) {
  for (const auto& [from, calls] : {std::pair("gpu0", Calls::Blocking), {"gpu1", Calls::NonBlocking}}) {
    bench.spawn([&, &gpu = bench.initiator(from, calls), owner = calls == Calls::Blocking ? "gpu1" : "gpu0"] {
      const auto read = [&](std::uint64_t offset) {
        Transaction transaction(TLM_READ_COMMAND, bench.base(owner) + offset, Bytes(256));
        return gpu.run(transaction);
      };
      tlm::tlm_response_status status = tlm::TLM_OK_RESPONSE;
      for (std::uint64_t offset = 0; status == tlm::TLM_OK_RESPONSE; offset += 256) status = read(offset);
      EXPECT_EQ(status, tlm::TLM_GENERIC_ERROR_RESPONSE);
      EXPECT_EQ(read(0), tlm::TLM_GENERIC_ERROR_RESPONSE);
    });
  }
  EXPECT_THAT(bench.run().failure.value_or("none"), HasSubstr(reason));
}

TEST(RemoteMemory, AccessesEndWithAnErrorWhenTheFabricFails) {
  const std::string cut = R"({kind = "link_down", target = "gpu0.link0", at = "5us"})";
  on_bench({.system = "pair"}, cut, [](Bench& bench) { expect_failure(bench, "a link failed"); });
  on_bench({.system = "pair", .settings = {"fabric.on_link_failure=reroute"}}, cut,
           [](Bench& bench) { expect_failure(bench, "cannot reach"); });
  on_bench({.system = "pair", .settings = {"fabric.on_startup_failure=abort"}},
           R"({kind = "link_down", target = "gpu0.link0", at = "boot"})",
           [](Bench& bench) { expect_failure(bench, "abort"); });
  on_bench({.system = "pair", .access_timeout = 20 * kMicrosecond}, cut,
           [](Bench& bench) { expect_failure(bench, "no answer within 20"); });
  on_bench({.system = "pair"}, "", [](Bench& bench) {
    bench.memory("gpu1", 1024, Calls::NonBlocking);
    expect_failure(bench, "gpu1's memory answered an access at 0x4");
  });
}

TEST(RemoteMemory, ABadConfigurationIsRefusedByName) {
  const auto refusal_of = [](const PlatformConfig& config) {
    return refusal([&] { run_in_child([&] { return Platform("nvlink", config).region("gpu2").owner; }); });
  };
  EXPECT_THAT(refusal_of({.system = "pair"}), HasSubstr("unknown endpoint 'gpu2'"));
  EXPECT_THAT(refusal_of({.fidelity = "bits"}), HasSubstr("did you mean 'bit'"));
  EXPECT_THAT(refusal_of({.memory_bytes = 100}), HasSubstr("memory_bytes is 100"));
  EXPECT_THAT(refusal_of({.cpu_cache_bytes = 64}), HasSubstr("cpu_cache_bytes is 64"));
}

/// Stands on both sides of a checker, and does there whatever a test says.
class Culprit final : public sc_core::sc_module,
                      private tlm::tlm_fw_transport_if<>,
                      private tlm::tlm_bw_transport_if<> {
 public:
  explicit Culprit(const sc_core::sc_module_name& name) : sc_module(name) {
    initiator.bind(*this);
    target_.bind(*this);
    initiator.bind(checker.from_initiator);
    checker.to_target.bind(target_);
  }

  void forward(Transaction& transaction, tlm::tlm_phase phase, sc_core::sc_time delay = {}) {
    initiator->nb_transport_fw(transaction, phase, delay);
  }
  void backward(Transaction& transaction, tlm::tlm_phase phase, sc_core::sc_time delay = {}) {
    target_->nb_transport_bw(transaction, phase, delay);
  }
  void request(Transaction& transaction) { forward(transaction, tlm::BEGIN_REQ); }
  void respond(Transaction& transaction) {
    transaction.set_response_status(tlm::TLM_OK_RESPONSE);
    backward(transaction, tlm::BEGIN_RESP);
  }
  void complete(Transaction& transaction) {
    request(transaction);
    respond(transaction);
    forward(transaction, tlm::END_RESP);
  }

  BaseProtocolChecker checker{"checker"};
  tlm::tlm_initiator_socket<> initiator{"initiator"};
  Transaction first{tlm::TLM_WRITE_COMMAND, 0, Bytes(4)};
  Transaction second{tlm::TLM_READ_COMMAND, 0, Bytes(4), {0xFF, 0}};
  sc_core::sc_time added_delay;

 private:
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& delay) override {
    delay += added_delay;
    return tlm::TLM_ACCEPTED;
  }
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& /*delay*/) override {
    return tlm::TLM_ACCEPTED;
  }
  void b_transport(tlm::tlm_generic_payload& /*payload*/, sc_core::sc_time& /*delay*/) override {}
  unsigned transport_dbg(tlm::tlm_generic_payload& payload) override { return payload.get_data_length() + 1; }
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& /*dmi*/) override {
    return false;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*first*/, sc_dt::uint64 /*last*/) override {}

  tlm::tlm_target_socket<> target_{"target"};
};

/// `deed` runs outside any thread.
std::string rules_broken_by(void (*deed)(Culprit&)) {
  return run_in_child([&] {
    Culprit culprit("culprit");
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
    deed(culprit);
    const std::set<std::string> rules = culprit.checker.broken_rules();
    return join({rules.begin(), rules.end()}, "; ");
  });
}

TEST(BaseProtocolChecker, FiresForEachRuleAndNotOtherwise) {
  using enum tlm::tlm_phase_enum;
  EXPECT_EQ(rules_broken_by([](Culprit& c) { c.complete(c.first), c.complete(c.second); }), "");
  // clang-format off
  const std::vector<std::pair<const char*, void (*)(Culprit&)>> cases{
    {"every transaction ends", [](Culprit& c) { c.request(c.first); }},
    {"one transaction at a time", [](Culprit& c) { c.request(c.first), c.request(c.first); }},
    {"response cleared", [](Culprit& c) { c.complete(c.first), c.complete(c.first); }},
    {"streaming width", [](Culprit& c) { c.first.set_streaming_width(0), c.complete(c.first); }},
    {"0 or 0xff", [](Culprit& c) { c.second.enables[0] = 1, c.complete(c.second); }},
    {"memory manager", [](Culprit& c) { c.first.set_mm(nullptr), c.complete(c.first); }},
    {"has a status", [](Culprit& c) { c.request(c.first), c.backward(c.first, BEGIN_RESP); }},
    {"attributes", [](Culprit& c) { c.request(c.first), c.first.set_data_length(2), c.respond(c.first); }},
    {"only the bytes read", [](Culprit& c) { c.request(c.first), c.first.data[0] = 1, c.respond(c.first); }},
    {"only the bytes read", [](Culprit& c) { c.request(c.second), c.second.data[3] = 1, c.respond(c.second); }},
    {"never goes back", [](Culprit& c) { c.forward(c.first, BEGIN_REQ, ns(5)), c.respond(c.first); }},
    {"in order", [](Culprit& c) { c.request(c.first), c.forward(c.first, END_RESP); }},
    {"direction", [](Culprit& c) { c.request(c.first), c.forward(c.first, END_REQ); }},
    {"one request", [](Culprit& c) { c.request(c.first), c.request(c.second); }},
    {"one request", [](Culprit& c) { c.request(c.first), c.backward(c.first, END_REQ, ns(5)), c.request(c.second); }},
    {"one response", [](Culprit& c) { c.request(c.first), c.respond(c.first), c.complete(c.second); }},
    {"changes nothing", [](Culprit& c) { c.added_delay = ns(1), c.request(c.first); }},
    {"only a thread", [](Culprit& c) { c.initiator->b_transport(c.first, c.added_delay); }},
    {"debug access", [](Culprit& c) { c.initiator->transport_dbg(c.first); }},
  };
  // clang-format on
  for (const auto& [rule, deed] : cases) EXPECT_THAT(rules_broken_by(deed), HasSubstr(rule));
}

}  // namespace
}  // namespace nvlsim::test
