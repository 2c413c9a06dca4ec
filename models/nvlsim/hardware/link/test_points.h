// The behaviours of a link that a bench should bring about, and a tally of those that it has.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <vector>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {

struct TestPoint {
  std::string_view benches;  // that have to reach it; `partner` is any that uses the DPI package's
  std::string_view name;
};

// clang-format off
constexpr auto kTestPoints = std::to_array<TestPoint>({
  {"crc_checker crc8_checker",  "a failed CRC"},
  {"crc_checker crc8_checker",  "a good CRC"},
  {"striper unstriper",         "a single lane"},
  {"deskew",                    "all lanes found"},
  {"deskew",                    "a live lane not found"},
  {"rs_encoder",                "a whole codeword"},
  {"rs_encoder",                "a restart within a codeword"},
  {"rs_syndrome",               "an intact codeword"},
  {"rs_syndrome",               "a correctable codeword"},
  {"rs_syndrome",               "an uncorrectable codeword"},
  {"ecc_decoder",               "a corrected word"},
  {"ecc_decoder",               "an uncorrectable word"},
  {"replay_buffer",             "a full buffer"},
  {"replay_buffer",             "an ACK beyond the replay"},
  {"credit_gate",               "no credits at all"},
  {"transmitter",               "a replay"},
  {"transmitter",               "a stomp"},
  {"transmitter",               "a credit stall"},
  {"transmitter",               "a full replay buffer"},
  {"transmitter",               "stuck on replays"},
  {"transmitter",               "stuck on polls"},
  {"transmitter",               "a recovery during a replay"},
  {"transmitter",               "a NACK sent"},
  {"transmitter",               "a NACK heard within a packet"},
  {"transmitter",               "a retry that waits for its codeword"},
  {"transmitter",               "an ACK without its credits"},
  {"receiver",                  "a duplicate"},
  {"receiver",                  "a rejected packet"},
  {"receiver",                  "nonsense with a good CRC"},
  {"receiver",                  "a rejected codeword in a body"},
  {"training phy_manager",      "too many recoveries"},
  {"training phy_manager",      "too many attempts at bring-up"},
  {"counter_bank",              "a counter that sticks"},
  {"counter_bank",              "a counter that wraps"},
  {"islip_arbiter rr_matcher",  "every port matched"},
  {"partner",                   "a replay"},
  {"partner",                   "a duplicate"},
  {"partner",                   "a lost marker"},
  {"partner",                   "a packet replayed twice"},
  {"partner",                   "a replay across a wrap"},
  {"partner",                   "an ACK lost at a wrap"},
  {"partner",                   "a recovery during a replay"},
  {"partner",                   "a replay at the end of a recovery"},
  {"partner",                   "all credits in use"},
  {"partner",                   "a damaged packet sent"},
});
// clang-format on

class TestPoints {
 public:
  explicit TestPoints(std::string_view bench) {
    for (const auto& [benches, name] : kTestPoints) {
      if (std::ranges::count(split(benches, ' '), bench) > 0) tallies_.push_back({name});
    }
  }

  void reach(std::string_view name, bool is_reached) {
    const auto tally = std::ranges::find(tallies_, name, &Tally::name);
    if (tally == tallies_.end())
      throw std::logic_error(fmt::format("the test point '{}' is not declared", name));
    tally->times += is_reached ? 1 : 0;
  }

  int missed() const { return static_cast<int>(std::ranges::count(tallies_, 0, &Tally::times)); }
  /// A line for each, with how often it was reached.
  std::string report() const {
    std::string text;
    for (const auto& [name, times] : tallies_)
      text += fmt::format("{:>10}  {}\n", times > 0 ? std::to_string(times) : "MISSED", name);
    return text;
  }

 private:
  struct Tally {
    std::string_view name;
    Count times = 0;
  };

  std::vector<Tally> tallies_;
};

}  // namespace nvlsim
