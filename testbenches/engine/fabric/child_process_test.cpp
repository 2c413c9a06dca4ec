#include "nvlsim/engine/simulation/child_process.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <array>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/parallel.h"

namespace nvlsim::test {
namespace {

/// Lets one child wait for another.
class Baton {
 public:
  Baton() { EXPECT_EQ(pipe(ends_.data()), 0); }
  ~Baton() { std::ranges::for_each(ends_, close); }

  bool pass() const { return write(ends_[1], "", 1) == 1; }
  bool await() const {
    char byte = 0;
    return read(ends_[0], &byte, 1) == 1;
  }

 private:
  std::array<int, 2> ends_{};
};

TEST(Children, TheLastBeginsWhileTheFirstStillRunsAndTheirTextsKeepTheirOrder) {
  const Baton baton;
  const int budget = std::exchange(thread_budget(), 6);
  const std::vector<std::string> texts = run_in_children(4, 2, [&](std::size_t n) {
    if ((n == 0 && !baton.await()) || (n == 3 && !baton.pass())) return std::string("no baton");
    return fmt::format("{} on {} threads", n, thread_budget());
  });
  thread_budget() = budget;
  EXPECT_THAT(texts,
              testing::ElementsAre("0 on 3 threads", "1 on 3 threads", "2 on 3 threads", "3 on 3 threads"));
}

TEST(Children, TheFailureIsThatOfAPlainLoopAndEndsTheLaterOnes) {
  const Baton baton;
  const auto work = [&](std::size_t n) -> std::string {
    if (n == 2) pause();
    if (n == 0 && baton.await()) usleep(20'000);
    if (n == 1) baton.pass();
    throw InputError("number {}", n);
  };
  EXPECT_THAT([&] { run_in_children(9, 3, work); },
              testing::ThrowsMessage<InputError>(testing::StrEq("number 0")));
}

}  // namespace
}  // namespace nvlsim::test
