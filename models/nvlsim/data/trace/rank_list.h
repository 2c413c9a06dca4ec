#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nvlsim {

/// "0-7", "0 4" or "0-3,8-11", in the order given. Throws InputError, also for a rank that comes twice.
std::vector<int> parse_ranks(std::string_view text);
void require_distinct(std::vector<int> ranks);
/// "rank 3", "ranks 0-3, 8", cut short if it is long.
std::string ranks_text(std::vector<int> ranks);

/// `count` ranks from `first` on, `stride` apart.
std::vector<int> rank_range(int count, int first = 0, int stride = 1);
/// The group of `rank` along one axis of a regular grid: `count` ranks that lie `stride` apart.
std::vector<int> grid_group(int rank, int count, int stride);
std::optional<int> position_of(int rank, const std::vector<int>& members);

/// The number that follows "rank" in a file's name, or else ends it: "rank-3.json.gz", "step.3.et",
/// "_dump_3".
std::optional<int> rank_in_file_name(std::string_view path);

}  // namespace nvlsim
