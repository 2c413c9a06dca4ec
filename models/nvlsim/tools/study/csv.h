// A study's table, line by line. No cell starts as a spreadsheet's formula does.
#pragma once

#include "nvlsim/tools/study/row.h"

namespace nvlsim {

std::string csv_header(const Study& study);
std::string csv_line(const Study& study, const StudyRow& row);
/// Whether a table has this column whatever its study varies. Case does not matter.
bool is_fixed_column(std::string_view name);

}  // namespace nvlsim
