// A point with what became of it: one row of the study's table.
#pragma once

#include <functional>
#include <string>

#include "nvlsim/tools/study/points.h"
#include "nvlsim/tools/study/record.h"

namespace nvlsim {

struct StudyRow {
  std::int64_t number;
  StudyPoint point;
  RunRecord record;
  bool target_met = false;  // of a search, whose row is that of the value found
};

/// Runs a command, or only looks it up.
using RecordSource = std::function<RunRecord(const Arguments&)>;

/// A search asks `source` for one record after another, and gives up at one that did not run.
StudyRow make_row(const Study& study, std::int64_t number, const RecordSource& source);

}  // namespace nvlsim
