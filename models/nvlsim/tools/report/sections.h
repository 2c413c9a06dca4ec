// The parts of a report. Each leaves out the figures for which it has nothing.
#pragma once

#include <span>

#include "nvlsim/tools/report/link_health.h"
#include "nvlsim/tools/report/page.h"
#include "nvlsim/tools/report/study_table.h"

namespace nvlsim::report {

struct Run {
  std::string name;
  Result result;
};

/// All runs together: side by side, where the bandwidth went, bandwidth against size, latency against load.
Section runs_section(std::span<const Run> runs);
/// One run's fabric, links, FEC histogram, counters over time and events.
Section run_section(const Run& run);
/// What --why found, and the jobs, operations and flows that were slowest.
std::vector<Figure> flow_figures(const Result& result);
std::vector<Figure> job_figures(const Result& result);
std::string job_finding(const Result& result);
std::vector<Figure> time_figures(const Result& result, const std::vector<Link>& ailing);

struct StudyReport {
  std::string finding;
  Section section;
};
StudyReport sweep_report(const StudyTable& table);
StudyReport campaign_report(const StudyTable& table);

}  // namespace nvlsim::report
