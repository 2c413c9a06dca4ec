// How a sweep's points lie in a plot: which key is the x axis, and which rows make each curve.
#pragma once

#include "nvlsim/tools/report/page.h"
#include "nvlsim/tools/report/study_table.h"

namespace nvlsim::report {

/// A number, a time in ns or a size in bytes; none for other text.
std::optional<double> magnitude_of(std::string_view text);

/// "link.latency 50ns, load 0.5"
std::string setting_of(const StudyTable& table, std::size_t row, const std::vector<std::string>& keys);

/// One varied key, and where each of its values lies on an axis.
struct SweepKey {
  SweepKey(const StudyTable& table, std::string key);
  Axis axis() const;

  std::string name;
  std::map<std::string_view, double> places;
  bool is_numeric;
};

struct SweepLayout {
  struct Curve {
    std::string label;
    std::map<double, std::vector<std::size_t>> rows;  // by x; those at one x are repeats
  };

  explicit SweepLayout(const StudyTable& table);

  SweepKey x;
  std::string searched;                 // the key whose value a search has found
  bool is_scattered = false;            // by a key that was drawn at random
  std::vector<std::string> curve_keys;  // a curve's label has their values
  std::vector<Curve> curves;
  std::size_t completed = 0;  // rows, and only those are on a curve
};

}  // namespace nvlsim::report
