#include "nvlsim/engine/sampled/arrival_curve.h"

#include <gtest/gtest.h>

namespace nvlsim::test {
namespace {

/// Pieces of 1000 bytes, whose kernel could send one in 10 ns, over a path of 400 ns each way.
class Curve : public testing::Test {
 protected:
  static constexpr Time kUntil = 20 * kMicrosecond;

  /// Piece n arrives at `delay` + (n + 1) * `period`.
  ArrivalCurve straight(Time delay, Time period) const {
    ArrivalCurve curve(stream);
    for (Time time = delay + period; time <= kUntil; time += period) {
      curve.add_arrival(DeviceId{1}, time);
      if (time + 400'000 <= kUntil) curve.add_answer(time + 400'000);
    }
    return curve;
  }

  TransferGraph graph{.members = {DeviceId{0}, DeviceId{1}}};
  Transfer transfer{.bytes = 1 << 30, .chunk_bytes = 1 << 20, .pace = {.send_ps = 10, .piece_bytes = 1000}};
  MeasurementRequest::Stream stream{&graph, &transfer, {0.1, 400'000, 800'000}, false};
};

TEST_F(Curve, AStreamThatKeepsUpHasItsKernelsRateAndItsOwnDelays) {
  const StreamService service = straight(550'000, 10'000).summary({.until = kUntil}).steady;
  EXPECT_EQ(service.bytes_per_ps, 0.1);
  EXPECT_NEAR(service.arrival_ps, 550'000, 1);
  EXPECT_NEAR(service.answer_ps, 950'000, 1);
}

TEST_F(Curve, ANewcomerKeepsTheWaitBehindOthers) {
  const ArrivalCurve curve = straight(3'000'000, 50'000);
  const StreamService service = curve.summary({.until = kUntil, .found_queues = true}).steady;
  EXPECT_NEAR(service.bytes_per_ps, 0.02, 1e-9);
  EXPECT_NEAR(service.arrival_ps, 3'000'000, 1);
  EXPECT_LT(curve.summary({.until = kUntil}).steady.arrival_ps, 420'000);
}

TEST_F(Curve, EmptyBuffersSpeedUpAShortRepeatAlone) {
  transfer.bytes = 200'000;
  ArrivalCurve curve(stream);
  for (Time piece = 1; piece <= 450; ++piece)
    curve.add_arrival(DeviceId{1}, 400'000 + std::max(piece * 10'000, piece * 50'000 - 2'000'000));
  const Measurement::Stream measured = curve.summary({.until = kUntil});
  EXPECT_NEAR(measured.steady.bytes_per_ps, 0.02, 1e-9);
  EXPECT_NEAR(200'000 / measured.cold_bytes_per_ps + measured.steady.arrival_ps, 8'400'000, 10);
}

TEST_F(Curve, AStarvedStreamIsNoFasterThanWhatArrived) {
  EXPECT_LT(straight(0, 15 * kMicrosecond).summary({.until = kUntil}).steady.bytes_per_ps, 2000 / 19e6);
}

TEST_F(Curve, AMulticastHasArrivedWhenItsLastCopyHas) {
  transfer.kind = TransferKind::Multicast;
  ArrivalCurve curve(stream);
  curve.add_arrival(DeviceId{0}, 100);
  curve.add_arrival(DeviceId{0}, 200);
  curve.add_arrival(DeviceId{1}, 500);
  EXPECT_EQ(curve.pieces_by(499), 0);
  EXPECT_EQ(curve.pieces_by(kUntil), 1);
}

}  // namespace
}  // namespace nvlsim::test
