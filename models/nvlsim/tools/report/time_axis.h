// What the plots against a run's time share.
#pragma once

#include "nvlsim/data/result/result.h"
#include "nvlsim/tools/report/page.h"

namespace nvlsim::report {

class TimeAxis {
 public:
  explicit TimeAxis(const Result& result);

  double x_of(Time time) const { return in_units(time, unit_); }
  /// With the faults marked.
  Figure figure(std::string id, std::string title, Axis y, std::vector<Line> lines) const;

 private:
  Time unit_ = kNanosecond;
  const char* unit_name_ = "ns";
  std::vector<Tick> marks_;
};

}  // namespace nvlsim::report
