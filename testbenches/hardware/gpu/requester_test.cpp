#include "nvlsim/hardware/gpu/requester.h"

#include <gmock/gmock.h>

#include <numeric>

#include "hardware/bare_port.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim::test {
namespace {

/// GPU 0's requester, with one link to GPU 1. The test answers for that GPU.
class RequesterBench : public AccessListener, private DeliveryObserver, private ErrorListener {
 public:
  explicit RequesterBench(const std::vector<std::string>& settings = {}, int output_flits = 1000)
      : system_(load_resolved_system("pair", settings)),
        routes_(system_.topology),
        config_{.parameters = system_.parameters.values().gpu,
                .groups = groups_,
                .id = DeviceId{0},
                .endpoints = 2,
                .invents_data = false,
                .random = Random(1, "bench"),
                .observer = *this,
                .errors = *this},
        ports_(1, output_flits),
        log_(config_.id, groups_, *this),
        outbox(config_, ports_.all, *this),
        requester(config_, outbox, log_) {
    outbox.use_routes(routes_, 0);
  }

  void submit(Opcode opcode, std::uint64_t address, std::int64_t bytes, std::uint8_t* data = nullptr) {
    requester.submit({.opcode = opcode,
                      .target = DeviceId{1},
                      .address = address,
                      .bytes = bytes,
                      .packet_bytes = kMaxPayloadBytes,
                      .data = data,
                      .listener = this,
                      .cookie = ++submitted_},
                     0);
  }
  std::vector<Packet> sent(Time now = 0) {
    std::vector<Packet> packets;
    for (const Outgoing& outgoing : ports_[0].drain(now)) packets.push_back(outgoing.packet);
    return packets;
  }
  void answer_writes(std::uint32_t served, Time now = 0) {
    Packet response{.source = DeviceId{1}, .opcode = Opcode::Response};
    WriteCount{served, -1}.write(response);
    requester.on_response(response, now);
  }

  std::vector<std::uint64_t> done;  // the accesses, counted from 1

 private:
  void on_access_done(std::uint64_t cookie, Time /*now*/) override { done.push_back(cookie); }
  void take(DeviceId /*endpoint*/, DeliveryRecords& records) override { records.clear(); }
  void on_unreachable(DeviceId /*from*/, DeviceId /*target*/, Time /*now*/) override { ADD_FAILURE(); }
  void on_timeout(DeviceId /*from*/, std::optional<DeviceId> /*target*/, Time /*now*/) override {
    ADD_FAILURE();
  }
  void on_poison(DeviceId /*at*/, Time /*now*/) override { ADD_FAILURE(); }

  System system_;
  Routes routes_;
  MulticastGroups groups_;
  EndpointConfig config_;
  BarePorts ports_;
  DeliveryLog log_;
  std::uint64_t submitted_ = 0;

 public:
  Outbox outbox;
  Requester requester;
};

template <class Field>
std::vector<int> fields(const std::vector<Packet>& packets, Field field) {
  std::vector<int> values(packets.size());
  std::ranges::transform(packets, values.begin(), field);
  return values;
}

TEST(Requester, CutsAtBoundariesAndAsksForOneResponse) {
  RequesterBench bench;
  bench.submit(Opcode::Write, 100, 600);
  const std::vector<Packet> packets = bench.sent();
  // A packet with byte enables is at most 128 bytes long.
  EXPECT_EQ(fields(packets, &Packet::bytes), (std::vector{28, 128, 256, 128, 60}));
  EXPECT_EQ(fields(packets, &Packet::has_byte_enables), (std::vector{1, 0, 0, 0, 1}));
  EXPECT_EQ(fields(packets, &Packet::tag), (std::vector{0, 1, 2, 3, 4}));
  EXPECT_EQ(fields(packets, &Packet::wants_response), (std::vector{0, 0, 0, 0, 1}));
  bench.answer_writes(4);
  EXPECT_TRUE(bench.done.empty());
  bench.answer_writes(5);
  EXPECT_THAT(bench.done, testing::ElementsAre(1));
}

TEST(Requester, KeepsToItsWindowAndIgnoresAStaleResponse) {
  RequesterBench bench({"gpu.max_outstanding=4"});
  bench.submit(Opcode::Write, 0, 4096);
  EXPECT_EQ(fields(bench.sent(), &Packet::wants_response), (std::vector{0, 0, 0, 1}));
  bench.answer_writes(2, 50);
  EXPECT_EQ(fields(bench.sent(), &Packet::tag), (std::vector{4, 5}));
  bench.answer_writes(1, 70);
  EXPECT_TRUE(bench.sent().empty());
  EXPECT_EQ(bench.requester.oldest_request().since, 50);
}

TEST(Requester, WaitsForRoomInTheOutputBuffer) {
  RequesterBench bench({}, 2 * 17);
  bench.submit(Opcode::Write, 0, 1024);
  EXPECT_EQ(bench.outbox.next_due(), kNever);
  EXPECT_EQ(bench.sent(500).size(), 2);
  ASSERT_EQ(bench.outbox.next_due(), 500);
  bench.outbox.resume_senders(500);
  EXPECT_EQ(fields(bench.sent(), &Packet::tag), (std::vector{2, 3}));
}

TEST(Requester, ReadsFinishInOrderAndOnlyTheUnansweredAreReissued) {
  RequesterBench bench;
  std::array<std::uint8_t, 8> data{};
  bench.submit(Opcode::Read, 2, 4, data.data());
  bench.submit(Opcode::Read, 260, 4, &data[4]);
  const std::vector<Packet> reads = bench.sent();
  const auto answer = [&](const Packet& read) {
    Packet response = answer_to(read);
    response.payload = new Payload;
    std::iota(response.payload->bytes.begin(), response.payload->bytes.end(), 0);
    bench.requester.on_response(response, 0);
  };
  answer(reads.at(1));
  EXPECT_TRUE(bench.done.empty());
  bench.requester.reissue(0);
  EXPECT_EQ(fields(bench.sent(), &Packet::tag), std::vector{0});
  answer(reads.at(0));
  EXPECT_THAT(bench.done, testing::ElementsAre(1, 2));
  EXPECT_THAT(data, testing::ElementsAre(2, 3, 4, 5, 4, 5, 6, 7));
}

}  // namespace
}  // namespace nvlsim::test
