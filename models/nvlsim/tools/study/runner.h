// Runs a study on this machine.
#pragma once

#include <functional>
#include <vector>

#include "nvlsim/tools/study/row.h"
#include "nvlsim/tools/study/work_folder.h"

namespace nvlsim {

using StudyProgress = std::function<void(double share)>;

/// The row as the folder has it now.
StudyRow kept_row(const Study& study, std::int64_t number, WorkFolder& folder);
/// The points that have yet to run, ascending.
std::vector<std::int64_t> pending_points(const Study& study, WorkFolder& folder);

/// Runs `jobs` points at a time. One that fails, is refused or crashes is recorded, and the rest go on.
void run_points(const Study& study, const std::vector<std::int64_t>& numbers, WorkFolder& folder, int jobs,
                const StudyProgress& on_progress);

}  // namespace nvlsim
