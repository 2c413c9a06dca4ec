// Lists of ranks, devices, ports or ids, and their text: "0-3,8".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

/// 0 to `count` - 1.
std::vector<int> first_numbers(int count);

/// Numbers from 0 up, in the order typed: "0-3,8", "4 0". Nothing if `text` is no such list. Throws
/// InputError for more than `most`.
std::optional<std::vector<int>> numbers_in(std::string_view text, int most);

/// In their order. Those past `most_ranges` are only counted.
std::string as_ranges(const std::vector<int>& numbers, std::string_view separator = ",",
                      std::size_t most_ranges = SIZE_MAX);

}  // namespace nvlsim
