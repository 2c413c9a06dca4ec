// The lines of a log of nccl-tests that are not rows: what each is, and what it says of its run.
#pragma once

#include "nvlsim/tools/validation/nccl_tests_log.h"

namespace nvlsim {

/// In the order in which a run prints them.
enum class LogPart : std::uint8_t { Version, Start, Settings, Ranks, Columns, Rows, Check, Average, End };

using LogWords = std::vector<std::string_view>;

/// Whether or not the line has kept its '#'. Never Rows.
std::optional<LogPart> log_part_of(const LogWords& words);
void read_log_part(LogPart part, const LogWords& words, NcclTestsHeader& header);
std::optional<int> rank_listed_in(const LogWords& words);

/// A line that NCCL prints under NCCL_DEBUG.
bool is_nccl_message(std::string_view line);
void read_nccl_message(const LogWords& words, NcclTestsHeader& header);

/// Any other line may be a command or a heading.
std::set<std::string> tests_mentioned_in(const LogWords& words);
/// Leaves `header` alone unless the words start a program of nccl-tests.
void read_command(const LogWords& words, NcclTestsHeader& header);
bool ends_in_ellipsis(const LogWords& words);

/// By nccl-tests, its launcher or bench.
bool reports_failure(std::string_view line);

}  // namespace nvlsim
