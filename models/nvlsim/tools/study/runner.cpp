#include "nvlsim/tools/study/runner.h"

#include "nvlsim/base/core/parallel.h"

namespace nvlsim {

StudyRow kept_row(const Study& study, std::int64_t number, WorkFolder& folder) {
  return make_row(study, number, [&](const Arguments& arguments) { return folder.find(arguments); });
}

std::vector<std::int64_t> pending_points(const Study& study, WorkFolder& folder) {
  std::vector<std::int64_t> pending;
  for (std::int64_t number = 0, count = count_points(study); number < count; ++number) {
    if (!kept_row(study, number, folder).record.ran()) pending.push_back(number);
  }
  return pending;
}

void run_points(const Study& study, const std::vector<std::int64_t>& numbers, WorkFolder& folder, int jobs,
                const StudyProgress& on_progress) {
  std::mutex mutex;
  double done = 0;
  for_each_in_parallel(numbers.size(), jobs, [&](std::size_t n) {
    make_row(study, numbers[n], [&](const Arguments& arguments) { return folder.run(arguments); });
    const std::scoped_lock lock(mutex);
    on_progress(++done / static_cast<double>(numbers.size()));
  });
}

}  // namespace nvlsim
