#pragma once

#include "nvlsim/tools/study/study.h"
#include "nvlsim/tools/study/work_folder.h"

namespace nvlsim {

/// Has the command itself check the study's values, with --dry-run, and throws InputError for one that it
/// accepts in no company. A value that is wrong only beside certain others is left for those points to
/// refuse. The cost follows the number of values, not that of points. Returns each note that the command
/// gave, once.
std::vector<std::string> check_points(const Study& study, WorkFolder& folder, int jobs);

}  // namespace nvlsim
