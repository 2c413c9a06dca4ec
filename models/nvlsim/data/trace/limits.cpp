#include "nvlsim/data/trace/limits.h"

#include <cmath>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {

int as_rank(std::int64_t number) {
  if (number < 0 || number >= kMostRanks) {
    throw InputError("found rank {}; expected 0 to {}", number, kMostRanks - 1);
  }
  return static_cast<int>(number);
}

int as_rank_count(std::int64_t number) {
  if (number < 1 || number > kMostRanks)
    throw InputError("found {} ranks; expected 1 to {}", number, kMostRanks);
  return static_cast<int>(number);
}

std::int64_t as_size(std::int64_t bytes) { return size_product(bytes, 1); }

std::int64_t size_product(std::int64_t count, std::int64_t bytes_each) {
  std::int64_t bytes = 0;
  if (count < 0 || bytes_each < 0 || __builtin_mul_overflow(count, bytes_each, &bytes) ||
      bytes > kLargestSize) {
    throw InputError("found a size of {} x {}; expected 0 to {}", count, bytes_each,
                     exact_size(kLargestSize));
  }
  return bytes;
}

std::int64_t size_sum(std::int64_t total, std::int64_t bytes) {
  if (__builtin_add_overflow(total, bytes, &total)) throw InputError("the sizes add up to more than 8 EiB");
  return total;
}

Time duration_of(double count, Time unit) {
  if (std::isnan(count) || count < 0 || count > in_units(kLongestTime, unit)) {
    throw InputError("found a time of {} x {}; expected 0 to {}h", count, exact_time(unit),
                     kLongestTime / kHour);
  }
  return std::llround(count * static_cast<double>(unit));
}

void require_split_count(std::int64_t splits) {
  if (splits > kMostTableEntries)
    throw InputError("the uneven collectives have more splits in all than the limit of {}",
                     kMostTableEntries);
}

void require_step_count(std::int64_t steps) {
  if (steps > kMostSteps) {
    throw InputError(
        "the trace has more than the limit of {} operations and compute gaps, counted over all ranks",
        kMostSteps);
  }
}

}  // namespace nvlsim
