#include "hardware/rtl/lockstep.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim::test {
namespace {

std::int64_t from_environment(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : with_context(name, [&] { return parse_integer(text); });
}

}  // namespace

std::int64_t rtl_cycles() { return from_environment("NVLSIM_RTL_CYCLES", kDefaultRtlCycles); }
std::uint64_t rtl_seed() { return from_environment("NVLSIM_RTL_SEED", 1); }

Lockstep::Lockstep(BlockPtr block)
    : random(rtl_seed(), block->module()),
      block_(std::move(block)),
      name_(testing::UnitTest::GetInstance()->current_test_info()->name()),
      expected_(block_->pins().size()),
      recording_(*block_),
      points_(name_),
      last_cycle_(rtl_cycles()) {
  if (const char* folder = std::getenv("NVLSIM_RTL_EXPORT")) recording_.export_to(folder, name_);
}

std::size_t Lockstep::position_of(const char* name) {
  const auto [known, is_new] = positions_.try_emplace(name);
  if (is_new) known->second = &block_->pin(name) - block_->pins().data();
  return known->second;
}

std::int64_t Lockstep::begin_episode() {
  for (Pin& each : block_->pins()) {
    if (each.is_input()) each.clear();
  }
  // Many settings in a short run; in a long one, also episodes in which every total wraps.
  return 1 + random.below(static_cast<std::uint32_t>(std::min<std::int64_t>(last_cycle_ / 8, 100'000)));
}

void Lockstep::reset() {
  end_cycle();
  drive("rst_ni", 1);
}

void Lockstep::end_cycle() {
  block_->settle();
  recording_.add(expected_);
  for (std::size_t n = 0; n < expected_.size(); ++n) {
    if (!expected_[n]) continue;
    const Pin& output = block_->pins()[n];
    if (output.get() != *expected_[n])
      fail(fmt::format("{} is {:#x}; the model has {:#x}", output.name(), output.get(), *expected_[n]));
    expected_[n].reset();
  }
  block_->tick();
  if (block_->has_failed_an_assertion()) fail("an assertion failed");
  ++cycle_;
}

void Lockstep::fail(const std::string& what) {
  if (std::exchange(has_failed_, true)) return;
  ADD_FAILURE() << fmt::format("seed {}, cycle {} of {}: {}\nwaveform: {}", rtl_seed(), cycle_, last_cycle_,
                               what, recording_.write_waveform(name_));
}

void Lockstep::finish() {
  recording_.close();
  if (has_failed_ || last_cycle_ < kDefaultRtlCycles) return;
  fmt::print("{}", points_.report());
  EXPECT_EQ(points_.missed(), 0) << "the stimulus missed a test point";
}

}  // namespace nvlsim::test
