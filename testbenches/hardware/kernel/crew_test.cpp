#include "nvlsim/hardware/kernel/crew.h"

#include <gmock/gmock.h>

#include <latch>

namespace nvlsim::test {
namespace {

TEST(Crew, RunsEachTaskOnceOnAnyNumberOfItsThreads) {
  Crew crew(5);
  for (std::size_t round = 0; round < 2000; ++round) {
    std::vector<int> runs(round % 23);
    crew.run(runs.size(), 1 + static_cast<int>(round % 5), [&](std::size_t task) { ++runs[task]; });
    ASSERT_THAT(runs, testing::Each(1));
  }
}

TEST(Crew, RunsTasksAtOnceEvenAfterItsThreadsHaveGoneToSleep) {
  Crew crew(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::latch all_begun(3);
  crew.run(3, 3, [&](std::size_t) { all_begun.arrive_and_wait(); });
  EXPECT_TRUE(all_begun.try_wait());
}

TEST(Crew, PutsOffWhatMustRunAloneAndKeepsEachTasksOrder) {
  Crew crew(3);
  std::vector<std::string> done(6);
  crew.run(done.size(), 3, [&](std::size_t task) {
    for (const char letter : {'a', 'b'}) when_alone([&done, task, letter] { done[task] += letter; });
  });
  when_alone([&] { done[0] += '!'; });
  crew.catch_up();
  EXPECT_THAT(done, testing::ElementsAre("!ab", "ab", "ab", "ab", "ab", "ab"));
}

TEST(Crew, ThrowsWhatTheLowestTaskToFailHasThrownAndGoesOn) {
  Crew crew(4);
  const auto fail_from_three = [](std::size_t task) {
    if (task >= 3) throw std::runtime_error(std::to_string(task));
  };
  for (int round = 0; round < 100; ++round) {
    EXPECT_THAT([&] { crew.run(16, 4, fail_from_three); }, testing::ThrowsMessage<std::runtime_error>("3"));
    crew.run(3, 4, fail_from_three);
  }
}

}  // namespace
}  // namespace nvlsim::test
