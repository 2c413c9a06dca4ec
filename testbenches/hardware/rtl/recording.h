// What a bench has driven and expected, for a waveform viewer or for another simulator.
#pragma once

#include <optional>

#include "nvlsim/base/core/files.h"
#include "nvlsim/hardware/rtl/block.h"

namespace nvlsim::test {

/// By the position of the pin.
using Expectations = std::vector<std::optional<Uint128>>;

class Recording {
 public:
  explicit Recording(Block& block) : block_(block) {}

  /// Writes NAME_tb.sv, a bench that replays and checks NAME.vectors, and from now on fills that file.
  void export_to(const std::string& folder, const std::string& name);
  /// One cycle, once the block has settled.
  void add(const Expectations& expected);
  void close();

  /// The last cycles as NAME.vcd, with the model's outputs beside the block's. Returns the whole path.
  std::string write_waveform(const std::string& name) const;

 private:
  static constexpr std::size_t kKeptCycles = 2048;

  struct Cycle {
    std::basic_string<std::uint8_t> pins;
    Expectations expected;
  };

  Block& block_;
  std::vector<Cycle> recent_{kKeptCycles};
  std::size_t cycles_ = 0;
  std::optional<DraftFile> vectors_;
};

}  // namespace nvlsim::test
