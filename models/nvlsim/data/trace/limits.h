// What the readers refuse, quickly. docs/traces.md states the same figures.
#pragma once

#include <cstdint>

#include "nvlsim/base/core/time.h"

namespace nvlsim {

#ifdef NVLSIM_FUZZING
constexpr int kLimitShift = 10;  // a fuzzer would spend its time on inputs that are large, but legal
#else
constexpr int kLimitShift = 0;
#endif

constexpr std::int64_t kLargestTraceBytes = 32LL << 30;    // one file, after decompression
constexpr std::int64_t kLargestRecordBytes = 256LL << 20;  // a record or line, or a file that is read whole
constexpr std::int64_t kLargestExpansion = 500;            // traces shrink 10 to 40 times, gzip bombs 1000
constexpr int kDeepestArchive = 3;
constexpr int kDeepestNesting = 64;  // of JSON
/// In one JSON record or pickle.
constexpr std::int64_t kMostRecordValues = 1LL << (23 - kLimitShift);
constexpr int kMostRanks = 1 << (18 - kLimitShift);
constexpr int kMostReplayedRanks = 1 << 12;
/// Operations and compute gaps, over all ranks.
constexpr std::int64_t kMostSteps = 1LL << (24 - kLimitShift);
/// The members of all groups; the splits of all uneven collectives.
constexpr std::int64_t kMostTableEntries = 1LL << (27 - kLimitShift);

/// Numbers from a file, and arithmetic on them. Each throws InputError for one that is negative or past its
/// limit.
int as_rank(std::int64_t number);
int as_rank_count(std::int64_t number);
std::int64_t as_size(std::int64_t bytes);
std::int64_t size_product(std::int64_t count, std::int64_t bytes_each);
std::int64_t size_sum(std::int64_t total, std::int64_t bytes);
Time duration_of(double count, Time unit);
void require_step_count(std::int64_t steps);
void require_split_count(std::int64_t splits);

}  // namespace nvlsim
