#include <gmock/gmock.h>

#include "hardware/bare_port.h"
#include "nvlsim/hardware/kernel/device.h"
#include "support/own_kernel.h"

namespace nvlsim::test {
namespace {

constexpr Time kStep = 50 * kNanosecond;

/// Passes a ball to its partner, which takes exactly one step, and notes when it had it.
class BallPort final : public BarePort {
 public:
  explicit BallPort(Schedulable& wakeup) : BarePort(1), wakeup_(wakeup) {}

  void throw_in(Time arrival) {
    EXPECT_GE(arrival, has_run_until_) << "the port has run past this arrival";
    arrival_ = arrival;
    wakeup_.schedule_wakeup(arrival);
  }
  Time next_due() override { return arrival_; }
  void advance(Time end) override {
    has_run_until_ = end;
    if (arrival_ >= end) return;
    catches.push_back(std::exchange(arrival_, kNever));
    if (catches.size() < 50) partner->throw_in(catches.back() + kStep);
  }

  BallPort* partner = nullptr;
  std::vector<Time> catches;

 private:
  Schedulable& wakeup_;
  Time arrival_ = kNever;
  Time has_run_until_ = 0;
};

BallPort& ball_port(const TimedDevice& device) { return static_cast<BallPort&>(*device.ports()[0]); }

TEST(Timebase, NeitherEndOfALinkOutrunsTheOtherInAnyWindow) {
  for (const auto& [window, is_paired] : {std::pair(kStep, false), {kStep, true}, {2 * kStep, true}}) {
    with_own_kernel([length = window, pairs = is_paired] {
      Timebase timebase(kStep, length);
      const PortPlan plan{1,
                          [](LocalPort, Schedulable& wakeup) { return std::make_unique<BallPort>(wakeup); }};
      TimedDevice left("left", timebase, plan);
      TimedDevice right("right", timebase, plan);
      if (pairs) Timebase::pair(left.timed_port(0), right.timed_port(0));
      ball_port(left).partner = &ball_port(right);
      ball_port(right).partner = &ball_port(left);
      ball_port(left).throw_in(7);
      sc_core::sc_start();
      ASSERT_EQ(ball_port(left).catches.size(), 50);
      EXPECT_EQ(ball_port(left).catches.back(), 7 + 98 * kStep);
    });
  }
}

TEST(Timebase, RunsTasksByTimeThenSenderAndSleepsBetweenThem) {
  with_own_kernel([] {
    Timebase timebase(kStep, 2 * kStep);
    TimedDevice device("device", timebase);
    std::string order;
    for (const auto& [time, sender, letter] :
         {std::tuple(kHour, 0, 'd'), {Time{5}, 2, 'b'}, {Time{5}, 2, 'c'}, {Time{5}, 1, 'a'}})
      device.post(time, sender, [&order, name = letter](Time) { order += name; });
    sc_core::sc_start();
    EXPECT_EQ(order, "abcd");
    EXPECT_EQ(kernel_time(), kHour);
    EXPECT_LT(sc_core::sc_delta_count(), 8);
  });
}

TEST(Timebase, DeliversMessagesInOrderOnceTheSendersWindowIsOver) {
  with_own_kernel([] {
    Timebase timebase(kStep, kStep);
    TimedDevice device("device", timebase);
    std::string order;
    for (const Time time : {Time{1}, kStep - 1, kStep}) {
      device.post(time, 0, [&](Time) {
        order += "task ";
        device.send_message([&] { order += "message "; });
      });
    }
    sc_core::sc_start();
    EXPECT_EQ(order, "task task message message task message ");
  });
}

TEST(Timebase, PausesAndStopsToThePicosecondWithinAWindow) {
  with_own_kernel([] {
    Timebase timebase(kStep, 2 * kStep);
    TimedDevice device("device", timebase);
    std::vector<Time> ran;
    for (const Time time : {119, 120, 139, 140}) device.post(time, 0, [&](Time now) { ran.push_back(now); });
    timebase.pause = 120;
    timebase.stop = 140;
    timebase.on_pause = [&] { ran.push_back(-std::exchange(timebase.pause, kNever)); };
    sc_core::sc_start();
    EXPECT_THAT(ran, testing::ElementsAre(119, -120, 120, 139));
  });
}

}  // namespace
}  // namespace nvlsim::test
