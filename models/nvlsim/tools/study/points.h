// From a study to its points. A point is made from its number when it is wanted, so none is ever kept.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "nvlsim/tools/study/arguments.h"
#include "nvlsim/tools/study/study.h"

namespace nvlsim {

/// Where a point lies in its study.
struct Coordinates {
  std::int64_t listed = 0;
  std::vector<std::int64_t> variables;  // a position in each series
  std::int64_t sample = 0;
  std::int64_t seed = 0;
  std::int64_t searched = 0;
  /// Draws, by name, that are held at a quantile.
  std::map<std::string, double> held;
};

struct StudyPoint {
  std::vector<std::string> varied;  // as Study::varied_keys()
  std::string seed;
  std::vector<std::string> fault_kinds;
  std::vector<std::string> fault_targets;
  Arguments arguments;
};

/// Throws InputError above kMostPoints.
std::int64_t count_points(const Study& study);
/// Seeds change fastest, then samples, then the series from the last to the first, then listed points.
Coordinates coordinates_of(const Study& study, std::int64_t number);
StudyPoint point_at(const Study& study, const Coordinates& coordinates);

/// The names in Coordinates::held. That of a variable is its key.
std::string name_of_fault_pick(int slot);
std::string name_of_fault_draw(int slot, const std::string& key);
/// A quantile at which a campaign picks this pattern.
double quantile_of_fault(const Study& study, std::size_t pattern);

}  // namespace nvlsim
