#include <gtest/gtest.h>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/lockstep.h"
#include "hardware/rtl/stimulus.h"
#include "nvlsim/base/core/parameter_set.h"
#include "nvlsim/data/result/port_counters.h"

namespace nvlsim::test {
namespace {

/// The bank's default widths are those of a first-generation NVSwitch, and of a short throughput counter.
class CounterBankTwin {
 public:
  explicit CounterBankTwin(Lockstep& bench) : bench_(bench) {
    port_.counters = ParameterSet().values().counters;
    port_.counters.throughput_bits = 20;
  }

  void step() {
    const int address = bench_.between(0, kCounters.size() - 1);
    const Count shown = software_view(truth_, port_).values.*kCounters[address];
    bench_.drive("address_i", address);
    bench_.expect("value_o", shown);
    bench_.reach("a counter that sticks", address == 2 && shown < truth_.*kCounters[address]);
    bench_.reach("a counter that wraps", address == 3 && shown < truth_.*kCounters[address]);

    unsigned cleared = 0;
    for (std::size_t n = 0; n < kCounters.size(); ++n) {
      const int bits = bench_.chance(0.002) ? bench_.between(1, 40) : bench_.between(0, 2 + 3 * n);
      const Count increment = bench_.random() & highest_count(bits);
      const bool clears = bench_.chance(0.005);
      cleared |= unsigned{clears} << n;
      truth_.*kCounters[n] = (clears ? 0 : truth_.*kCounters[n]) + increment;
      bench_.pin("increments_i").set_bits(64 * n, 64, increment);
    }
    bench_.drive("clear_i", cleared);
  }

 private:
  static constexpr std::array kCounters{&PortCounts::replays_tx, &PortCounts::recoveries_failed,
                                        &PortCounts::crc_flit_errors, &PortCounts::data_tx_bytes};

  Lockstep& bench_;
  PortTraits port_{.link = &default_link(), .on_switch = true};
  PortCounts truth_{};
};

TEST(RtlLockstep, counter_bank) { Lockstep(verilated::counter_bank()).run<CounterBankTwin>(); }

}  // namespace
}  // namespace nvlsim::test
