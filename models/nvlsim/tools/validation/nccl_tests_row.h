// One row of the table of nccl-tests. Its columns differ between versions:
//   size count type [redop] [root]   time algbw busbw #wrong [...]   time algbw busbw #wrong [...]
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

/// What busbw over algbw may have been before the two were rounded.
struct BusFactor {
  double least = 0;
  double most = 0;

  bool allows(double factor) const { return factor >= least && factor <= most; }
  bool is_possible() const { return least <= most; }
  BusFactor narrowed_by(const BusFactor& other) const;
};

struct NcclTestsRow {
  std::int64_t size_bytes = 0;
  std::string type;
  std::string reduction;  // empty for none
  std::optional<int> root;
  /// The size over that of `count` elements: the number of GPUs where each has a part, and else 1.
  std::optional<int> parts;

  double time_us = 0;  // out of place
  BusFactor bus_factor;
  bool has_wrong_elements = false;
  /// None if nothing was checked. The all-to-all and sendrecv tests check only their out-of-place results.
  std::optional<bool> checks_in_place;
};

enum class BusRule : std::uint8_t { TwiceOthersShare, OthersShare, One };
enum class Reduces : std::uint8_t { No, Yes, Either };

/// How a test's rows look.
struct TestShape {
  std::string_view name;
  BusRule rule;
  Reduces reduces;
  bool has_root;

  double bus_factor(int gpus) const {
    const double others_share = 1 - 1.0 / gpus;
    return rule == BusRule::One ? 1 : others_share * (rule == BusRule::TwiceOthersShare ? 2 : 1);
  }
  bool suits(const NcclTestsRow& row) const {
    return has_root == row.root.has_value() &&
           reduces != (row.reduction.empty() ? Reduces::Yes : Reduces::No) &&
           (rule == BusRule::OthersShare || row.parts.value_or(1) == 1);
  }
};

/// sendrecv prints a reduction that it does not use. hypercube counts its bandwidths as all_gather once did.
inline constexpr auto kTestShapes = std::to_array<TestShape>({
    {"all_reduce", BusRule::TwiceOthersShare, Reduces::Yes, false},
    {"all_gather", BusRule::OthersShare, Reduces::No, false},
    {"reduce_scatter", BusRule::OthersShare, Reduces::Yes, false},
    {"alltoall", BusRule::OthersShare, Reduces::No, false},
    {"broadcast", BusRule::One, Reduces::No, true},
    {"reduce", BusRule::One, Reduces::Yes, true},
    {"sendrecv", BusRule::One, Reduces::Either, false},
    {"gather", BusRule::OthersShare, Reduces::No, true},
    {"scatter", BusRule::OthersShare, Reduces::No, true},
    {"alltoallv", BusRule::OthersShare, Reduces::No, false},
    {"hypercube", BusRule::OthersShare, Reduces::No, false},
});

/// None if the words hold no whole row, or if its time does not give its bandwidth.
std::optional<NcclTestsRow> read_nccl_tests_row(std::span<const std::string_view> words);

/// The columns before the time, or nothing if the words begin no row. nccl-tests prints them before it
/// measures, so other output may come between them and the rest.
std::vector<std::string> nccl_tests_row_start(std::span<const std::string_view> words);

}  // namespace nvlsim
