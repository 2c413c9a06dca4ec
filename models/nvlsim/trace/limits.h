// What the readers refuse, quickly. docs/traces.md states the same figures.
#pragma once

#include <cstdint>

namespace nvlsim {

constexpr std::int64_t kLargestTraceBytes = 32LL << 30;    // one file, after decompression
constexpr std::int64_t kLargestRecordBytes = 256LL << 20;  // a record or line, or a file that is read whole
constexpr std::int64_t kLargestExpansion = 500;            // traces shrink 10 to 40 times, gzip bombs 1000
constexpr int kDeepestArchive = 3;
constexpr int kDeepestNesting = 64;                    // of JSON
constexpr std::int64_t kMostRecordValues = 1LL << 23;  // in one JSON record or pickle
constexpr int kMostRanks = 1 << 18;                    // in a job
constexpr int kMostReplayedRanks = 1 << 12;
constexpr std::int64_t kMostSteps = 1LL << 24;         // operations and compute gaps, over all ranks
constexpr std::int64_t kMostTableEntries = 1LL << 27;  // the members of all groups; all all-to-all splits

}  // namespace nvlsim
