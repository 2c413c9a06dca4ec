#include "nvlsim/tools/report/time_axis.h"

#include <fmt/core.h>

namespace nvlsim::report {

TimeAxis::TimeAxis(const Result& result) {
  constexpr std::size_t kMostMarks = 60;
  for (const auto& [unit, name] :
       {std::pair(kMicrosecond, "us"), {kMillisecond, "ms"}, {kSecond, "s"}, {kHour, "h"}}) {
    if (result.sim_time < 3 * unit) break;
    unit_ = unit;
    unit_name_ = name;
  }
  // Where they are too many, the faults come before their repairs.
  for (const std::string_view kind : {"injected", "drained", "repaired", "replaced"}) {
    for (const Event& event : result.events) {
      if (event.kind != kind || (kind != "injected" && marks_.size() >= kMostMarks) ||
          marks_.size() >= 4 * kMostMarks)
        continue;
      const std::string what(kind == "injected" ? event.injected_kind() : kind);
      marks_.push_back({x_of(std::max<Time>(0, event.time)), what + " " + event.place});
    }
  }
  std::ranges::stable_sort(marks_, {}, &Tick::value);
}

Figure TimeAxis::figure(std::string id, std::string title, Axis y, std::vector<Line> lines) const {
  return {std::move(id), std::move(title),
          marks_.empty() ? "" : "Dashed lines mark where faults were injected and repaired.",
          Plot{{fmt::format("time ({})", unit_name_)}, std::move(y), std::move(lines), marks_}};
}

}  // namespace nvlsim::report
