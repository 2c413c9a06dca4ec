#include "nvlsim/tools/report/report.h"

#include <algorithm>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/report/finding.h"
#include "nvlsim/tools/report/sections.h"
#include "nvlsim/tools/report/wording.h"

namespace nvlsim::report {
namespace {

/// Of more runs, only these get a finding and a section of their own.
constexpr std::size_t kMostDetailedRuns = 4;

/// The file's own name, unless another has it too.
std::string short_name(const std::string& path, const std::vector<std::string>& paths) {
  const auto last_part = [](const std::string& whole) { return whole.substr(whole.rfind('/') + 1); };
  return printable(std::ranges::count(paths, last_part(path), last_part) == 1 ? last_part(path) : path);
}

/// Only runs that did the same collectives can be compared by their times.
std::optional<Finding> comparison(const std::vector<Run>& runs) {
  const auto work_of = [](const Result& result) {
    std::vector<std::tuple<std::string, std::int64_t, int>> work;
    work.reserve(result.collectives.size());
    for (const CollectiveRecord& record : result.collectives)
      work.emplace_back(record.op, record.size_bytes, record.gpus);
    std::ranges::sort(work);
    return work;
  };
  const auto is_comparable = [&](const Run& run) {
    return !run.result.failure && run.result.sim_time > 0 && !run.result.collectives.empty() &&
           work_of(run.result) == work_of(runs[0].result);
  };
  if (runs.size() < 2 || !std::ranges::all_of(runs, is_comparable)) return std::nullopt;
  const auto [fastest, slowest] =
      std::ranges::minmax_element(runs, {}, [](const Run& run) { return run.result.sim_time; });
  return Finding{
      "", fmt::format("{} took {} times as long as {}: {} against {}.", slowest->name,
                      rounded(in_units(slowest->result.sim_time, fastest->result.sim_time)), fastest->name,
                      readable_time(slowest->result.sim_time), readable_time(fastest->result.sim_time))};
}

class PageMaker {
 public:
  explicit PageMaker(const std::vector<std::string>& paths) : paths_(paths) {}

  void add(const std::string& path) {
    std::string text = read_file(path, kLargestResultBytes);
    const std::string name = short_name(path, paths_);
    with_context(printable(path), [&] {
      const auto is_result = [&] { return trim(text).starts_with('{'); };
      if (!is_result()) text = without_markup(text);
      if (is_result()) return add_run({name, result_from_json(text)});
      if (!StudyTable::recognises(text)) {
        throw InputError("found {}; expected a result, or the CSV of a sweep or a campaign",
                         text.empty() ? "nothing" : in_quotes(text));
      }
      add_study(name, StudyTable(text));
    });
  }

  Page finish() {
    if (const std::optional<Finding> compared = comparison(runs_))
      page_.findings.insert(page_.findings.begin(), *compared);
    if (!runs_.empty()) page_.sections.insert(page_.sections.begin(), runs_section(runs_));
    page_.title = "nvlsim report: " +
                  (paths_.size() == 1 ? short_name(paths_[0], paths_) : counted(paths_.size(), "file"));
    return std::move(page_);
  }

 private:
  std::string subject(const std::string& name) const { return paths_.size() == 1 ? "" : name; }

  void add_study(const std::string& name, const StudyTable& table) {
    StudyReport study = table.has("outcome") ? campaign_report(table) : sweep_report(table);
    study.section.title = fmt::format("{}: {}", name, study.section.title);
    page_.findings.push_back({subject(name), std::move(study.finding)});
    page_.sections.push_back(std::move(study.section));
  }

  void add_run(Run run) {
    std::string finding = finding_of(run.result);
    if (runs_.size() < kMostDetailedRuns) {
      page_.findings.push_back({subject(run.name), std::move(finding)});
      page_.sections.push_back(run_section(run));
    }
    run.result.samples = {};
    runs_.push_back(std::move(run));
  }

  const std::vector<std::string>& paths_;
  Page page_;
  std::vector<Run> runs_;
};

}  // namespace

Page make_page(const std::vector<std::string>& paths) {
  PageMaker maker(paths);
  for (const std::string& path : paths) maker.add(path);
  return maker.finish();
}

}  // namespace nvlsim::report
