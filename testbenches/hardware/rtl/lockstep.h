// Runs a block beside its C++ twin. A twin draws one cycle's stimulus, steps the model with it, and says what
// the block's outputs must be before that cycle's clock edge. It never looks at the block, so a run can be
// replayed in any other simulator.
//
//   struct Twin {
//     explicit Twin(Lockstep& bench);   // drives the settings, which hold until the next reset
//     void step();                      // bench.drive("flit_i", ...); bench.expect("flit_o", ...);
//   };
//   Lockstep(verilated::scrambler()).run<Twin>();
//
// NVLSIM_RTL_CYCLES and NVLSIM_RTL_SEED choose the run; NVLSIM_RTL_EXPORT names a folder for its vectors.
#pragma once

#include <unordered_map>

#include "hardware/rtl/recording.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/hardware/link/test_points.h"

namespace nvlsim::test {

/// Enough for every bench to reach its test points.
constexpr std::int64_t kDefaultRtlCycles = 20'000;

std::int64_t rtl_cycles();
std::uint64_t rtl_seed();

class Lockstep {
 public:
  explicit Lockstep(BlockPtr block);

  /// In episodes, each with a reset and a twin of its own. The first mismatch fails the test and ends the
  /// run.
  template <class Twin, class... Arguments>
  void run(Arguments&&... arguments) {
    while (is_running()) {
      std::int64_t cycles = begin_episode();
      Twin twin(*this, arguments...);
      for (reset(); cycles > 0 && is_running(); --cycles) {
        twin.step();
        end_cycle();
      }
    }
    finish();
  }

  /// Names are string literals. An input holds its value until it is driven again.
  Pin& pin(const char* name) { return block_->pins()[position_of(name)]; }
  void drive(const char* name, Uint128 value) { pin(name).set(value); }
  /// An output that is not named in a cycle may be anything.
  void expect(const char* name, Uint128 value) { expected_[position_of(name)] = value; }
  /// The run fails unless it reaches each test point that is declared for its bench.
  void reach(const char* point, bool is_reached) { points_.reach(point, is_reached); }

  bool chance(double probability) { return random.chance(probability); }
  int between(int least, int most) { return least + static_cast<int>(random.below(most - least + 1)); }
  Random random;

 private:
  bool is_running() const { return cycle_ < last_cycle_ && !has_failed_; }
  std::size_t position_of(const char* name);
  std::int64_t begin_episode();
  void reset();
  void end_cycle();
  void fail(const std::string& what);
  void finish();

  BlockPtr block_;
  std::string name_;
  Expectations expected_;
  Recording recording_;
  std::unordered_map<const char*, std::size_t> positions_;
  TestPoints points_;
  std::int64_t cycle_ = 0;
  std::int64_t last_cycle_;
  bool has_failed_ = false;
};

}  // namespace nvlsim::test
