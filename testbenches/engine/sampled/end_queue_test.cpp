#include "nvlsim/engine/sampled/end_queue.h"

#include <gtest/gtest.h>

#include "nvlsim/base/core/random.h"

namespace nvlsim::test {
namespace {

TEST(EndQueue, GivesTheEarliestEndAndThenTheLowestSerialHoweverTheyMove) {
  std::vector<Stream> streams(50);
  std::vector<Time> ends(streams.size(), kNever);
  for (std::size_t n = 0; n < streams.size(); ++n) streams[n].serial = n + 1;
  Random random(1, "ends");
  EndQueue queue;
  for (int step = 0; step < 5000; ++step) {
    const auto moved = random.chance(0.3) ? std::ranges::min_element(ends) - ends.begin() : random.below(50);
    ends[moved] = random.chance(0.3) ? kNever : Time{random.below(40)};
    queue.set_end(streams[moved], ends[moved]);
    const auto earliest = std::ranges::min_element(ends);
    ASSERT_EQ(queue.first_end(), *earliest);
    ASSERT_TRUE(*earliest == kNever || &queue.first() == &streams[earliest - ends.begin()]);
  }
}

}  // namespace
}  // namespace nvlsim::test
