#include "nvlsim/tools/validation/logged_runs.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/validation/nccl_tests_identity.h"

namespace nvlsim {
namespace {

std::string first_of(const LogLines& lines) {
  return fmt::format("line {}: '{}'", lines.first_number, printable(lines.first_text));
}

std::string rows_in_words(std::int64_t rows) { return rows == 1 ? "1 row" : fmt::format("{} rows", rows); }

class RunConverter {
 public:
  RunConverter(const NcclTestsRun& run, const System& system, const LogOptions& options)
      : run_(run), system_(system), options_(options), logged_{.line = run.line} {}

  LoggedRun convert(bool is_only_run) {
    if (run_.failures.count > 0) logged_.failure = first_of(run_.failures);
    account_for_text();
    try {
      logged_.experiment = experiment(is_only_run);
    } catch (const InputError& error) {
      logged_.left_out_because = error.what();
    }
    logged_.rows_left_out = run_.unread_rows.count + run_.empty_rows.count + std::ssize(run_.rows) -
                            (logged_.experiment ? std::ssize(logged_.experiment->readings) : 0);
    return std::move(logged_);
  }

 private:
  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    logged_.notes.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  void account_for_text() {
    if (run_.unread_rows.count > 0) {
      note("{} left out as cut short, or because the time does not give the bandwidth; the first is {}",
           rows_in_words(run_.unread_rows.count), first_of(run_.unread_rows));
    }
    if (run_.empty_rows.count > 0) note("{} of 0 bytes left out", rows_in_words(run_.empty_rows.count));
    if (run_.rows.empty()) return;
    if (!logged_.failure.empty()) note("the run FAILED, at {}", logged_.failure);
    const NcclTestsHeader& header = *run_.header;
    const std::int64_t last_bytes = run_.rows.back().size_bytes;
    if (!run_.has_footer && header.step_factor > 1 &&
        last_bytes <= header.largest_bytes / header.step_factor) {
      note("it ends at {}, short of its {}: the run stopped, or the log is cut", exact_size(last_bytes),
           exact_size(header.largest_bytes));
    }
  }

  Experiment experiment(bool is_only_run) {
    const NcclTestsHeader& header = *run_.header;
    if (run_.rows.empty() && !logged_.failure.empty()) {
      throw InputError("the run{} failed before its first result, at {}",
                       header.test.empty() ? "" : " of " + header.test, logged_.failure);
    }
    if (header.gives_cpu_times)
      throw InputError("gives the CPU's times and not the collective's; run it without -C");
    if (run_.rows.empty())
      throw InputError("found no row of nccl-tests that has a size, a time and two bandwidths");
    const RunIdentity identity = identify(run_, {options_.kind, options_.gpus, is_only_run});
    std::ranges::copy(identity.notes, back_inserter(logged_.notes));
    require_room(identity);
    if (header.batches_launches)
      note("it ran with -G or -m, but the model launches each collective on its own");
    return {.system = options_.system,
            .gpus = identity.gpus,
            .kind = identity.kind,
            .algorithm = options_.algorithm ? *options_.algorithm : algorithm_in_log(),
            .launch =
                options_.launch.value_or(header.gpus_per_thread > 1 ? Launch::SingleThread : Launch::PerGpu),
            .readings = readings(),
            .groups = groups_in_system(identity)};
  }

  void require_room(const RunIdentity& identity) const {
    const int gpus = system_.topology.gpu_count();
    const int hosts = system_.topology[static_cast<DeviceId>(gpus - 1)].node.value_or(0) + 1;
    if (identity.hosts > hosts) {
      throw InputError("ran on {} hosts, and {} has {}; only one NVLink domain is modelled", identity.hosts,
                       printable(system_.name), hosts);
    }
    const int needed = identity.groups.empty() ? identity.gpus : identity.groups[0].back() + 1;
    if (needed > gpus)
      throw InputError("the measurement has {} GPUs, and {} has {}", needed, printable(system_.name), gpus);
  }

  /// Groups on other hosts do not share its links.
  std::vector<std::vector<int>> groups_in_system(const RunIdentity& identity) {
    std::vector<std::vector<int>> groups = identity.groups;
    std::erase_if(groups, [&](const std::vector<int>& ranks) {
      return ranks.back() >= system_.topology.gpu_count() || std::ssize(ranks) != identity.gpus;
    });
    if (groups.size() < identity.groups.size()) {
      note("{} of its {} groups left out, as they lie beyond the system or differ in size from the first",
           identity.groups.size() - groups.size(), identity.groups.size());
    }
    return groups;
  }

  Algorithm algorithm_in_log() {
    const std::string& named = run_.header->algorithm;
    if (named.empty()) return Algorithm::Auto;
    const auto found = std::ranges::find(algorithm_names(), lower_case(named));
    const bool is_known = found != algorithm_names().end();
    note("NCCL_ALGO was {}{}", in_quotes(named),
         is_known ? "" : ", which the model cannot follow; see --algorithm");
    return is_known ? static_cast<Algorithm>(found - algorithm_names().begin()) : Algorithm::Auto;
  }

  std::vector<Reading> readings() {
    std::vector<Reading> kept;
    for (const NcclTestsRow& row : run_.rows) {
      if (row.size_bytes >= options_.smallest_bytes && row.size_bytes <= options_.largest_bytes)
        kept.push_back({row.size_bytes, row.time_us, {options_.source}});
    }
    if (kept.empty())
      throw InputError("no measurement matches these options: its sizes lie outside -b and -e");
    if (kept.size() < run_.rows.size())
      note("{} left out by -b and -e", rows_in_words(std::ssize(run_.rows) - std::ssize(kept)));
    return kept;
  }

  const NcclTestsRun& run_;
  const System& system_;
  const LogOptions& options_;
  LoggedRun logged_;
};

std::string title_of(const NcclTestsRun& run, std::size_t number, std::size_t runs) {
  std::vector<std::string> parts{fmt::format("Run {} of {}", number, runs),
                                 fmt::format("from line {}", run.line)};
  if (!run.printed_by.empty()) parts.push_back(run.printed_by);
  if (!run.rows.empty()) {
    const NcclTestsRow& row = run.rows.back();
    parts.emplace_back(trim(row.type + ' ' + row.reduction));
    if (row.root) parts.push_back(fmt::format("root {}", *row.root));
  }
  return printable(join(parts, ", "));
}

}  // namespace

std::vector<LoggedRun> logged_runs(const NcclTestsLog& log, const System& system, const LogOptions& options) {
  std::vector<LoggedRun> runs;
  for (const NcclTestsRun& run : log.runs) {
    runs.push_back(RunConverter(run, system, options).convert(log.runs.size() == 1));
    runs.back().title = title_of(run, runs.size(), log.runs.size());
  }
  if (log.binary_lines.count > 0) {
    runs.back().notes.push_back(
        fmt::format("lines not read, as they are binary or in another encoding: {}, the first being line {}",
                    log.binary_lines.count, log.binary_lines.first_number));
  }
  if (std::ranges::any_of(runs, [](const LoggedRun& run) { return run.experiment.has_value(); })) return runs;

  std::string reasons = runs.size() == 1 ? "" : "no run can be compared";
  for (const LoggedRun& run : runs) {
    reasons += (runs.size() == 1 ? "" : "\n" + run.title + ": ") + run.left_out_because;
    for (const std::string& note : run.notes) reasons += "\n  Note: " + note;
  }
  throw InputError("{}: {}", printable(options.source), reasons);
}

}  // namespace nvlsim
