#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "nvlsim/engine/simulation/child_process.h"

namespace nvlsim::test {

/// A kernel elaborates only once, so `test` runs in a process of its own.
inline void with_own_kernel(const std::function<void()>& test) {
  const std::string verdict = run_in_child([&] {
    test();
    return testing::Test::HasFailure() ? "failed" : "passed";
  });
  EXPECT_EQ(verdict, "passed");
}

}  // namespace nvlsim::test
