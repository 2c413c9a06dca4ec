#include <memory>
#include <utility>

#include "nvlsim/cli/commands.h"
#include "nvlsim/cli/counter_moves.h"
#include "nvlsim/cli/counters_json.h"
#include "nvlsim/cli/reading_options.h"
#include "nvlsim/cli/simulation_options.h"
#include "nvlsim/core/files.h"
#include "nvlsim/core/text.h"
#include "nvlsim/health/paste.h"
#include "nvlsim/telemetry/dcgmi.h"
#include "nvlsim/telemetry/kernel_log.h"
#include "nvlsim/telemetry/metrics.h"

namespace nvlsim {
namespace {

constexpr int kBuiltGenerations = 5;

std::vector<Parameters> built_generations() {
  std::vector<Parameters> generations;
  for (int generation = 1; generation <= kBuiltGenerations; ++generation)
    generations.push_back(generation_parameters(generation));
  return generations;
}

void add_counters_list(Command counters) {
  struct Options {
    bool json = false;
    bool markdown = false;
  };
  auto options = std::make_shared<Options>();
  Command command = counters.subcommand("list", "List every counter that a tool can read");
  command.flag("--json", options->json, "Print JSON");
  command.flag("--markdown", options->markdown, "Print the tables of docs/counters.md");
  command.action([options] {
    if (options->json && options->markdown)
      throw InputError("found both --json and --markdown; expected one of them");
    const auto list = options->json       ? catalogue_as_json
                      : options->markdown ? counters_as_markdown
                                          : list_counters;
    fmt::print("{}", list(built_generations()));
    return ExitStatus::Done;
  });
}

void add_counters_explain(Command counters) {
  auto words = std::make_shared<std::vector<std::string>>();
  Command command = counters.subcommand("explain", "Say what a counter means");
  command.arguments(
      "NAME", *words,
      "Its name here or in a result, a tool's label or name, or an id such as nvml:161 or dcgm:409");
  command.action([words] {
    fmt::print("{}", explain_counter(join(*words, " "), built_generations()));
    return ExitStatus::Done;
  });
}

void add_counters_moves(Command counters) {
  auto generation = std::make_shared<std::string>();
  Command command =
      counters.subcommand("moves", "Simulate which counters move, at which end, for which fault");
  command.optional_argument("GENERATION", *generation, "1 to 5; all if none is given");
  command.action([generation] {
    const std::int64_t only =
        generation->empty() ? 0 : read_option("GENERATION", *generation, parse_integer, 1, kBuiltGenerations);
    std::vector<std::string> tables;
    for (int each = 1; each <= kBuiltGenerations; ++each) {
      if (only == 0 || only == each) tables.push_back(counter_moves(each));
    }
    fmt::print("{}", join(tables, "\n"));
    return ExitStatus::Done;
  });
}

struct ExportOptions {
  std::string result;
  std::string format = "exporter";
  std::string epoch = "0";
  ReadingOptions reading;
};

std::string exported(const ExportOptions& options) {
  enum Format : std::size_t { Dcgmi, Exporter, OpenMetrics, Csv, Dmesg };
  constexpr std::int64_t kLatestEpochS = 100'000'000'000;
  const std::size_t format =
      choose("--format", options.format, {"dcgmi", "exporter", "openmetrics", "csv", "dmesg"});
  const std::int64_t epoch_s = read_option("--epoch", options.epoch, parse_integer, 0, kLatestEpochS);
  const Result result = read_saved_result(options.result);
  const Host host(result, options.reading.node());
  const std::size_t reading = options.reading.reading_of(host);
  if (format == OpenMetrics && reading > 0 && host.times()[1] < kMillisecond)
    fmt::print(stderr,
               "note: these samples are {} apart, and Prometheus keeps only one in each millisecond\n",
               readable_time(host.times()[1]));
  switch (format) {
    case Dcgmi: return format_dcgmi(host.snapshot(reading));
    case Exporter: return format_exporter(host.snapshot(reading));
    case OpenMetrics: return format_openmetrics(host, reading, epoch_s);
    case Csv: return format_counter_csv(host, reading);
    default: return format_dmesg(host.snapshot(reading));
  }
}

void add_counters_export(Command counters) {
  auto options = std::make_shared<ExportOptions>();
  Command command = counters.subcommand("export", "Print a result's counters as a monitoring tool would");
  command.argument("RESULT", options->result, "A file that --out has saved");
  command.option("--format", "dcgmi|exporter|openmetrics|csv|dmesg", options->format,
                 "openmetrics and csv hold every sample");
  command.option("--epoch", "SECONDS", options->epoch,
                 "The Unix time at which the workload starts, for openmetrics");
  options->reading.declare(command);
  command.action([options] {
    fmt::print("{}", exported(*options));
    return ExitStatus::Done;
  });
}

/// What `check` and `diagnose` are given: a result, or one or two files of pasted text.
class CaseOptions {
 public:
  void declare(Command& command) {
    command.argument(
        "BEFORE", first_,
        "A result, or pasted output of nvidia-smi, dcgmi, dcgm-exporter or dmesg; - is standard input");
    command.optional_argument("AFTER", second_, "The same output, taken later");
    command.option("--elapsed", "TIME", elapsed_,
                   "Between the two, or since the counters of the one were cleared");
    system_.system.clear();
    system_.declare(command);
    reading_.declare(command);
    command.option("--policy", "dcgm|dcgm-lifetime|strict", policy_, "What counts as a failure");
    command.flag("--json", json_, "Print JSON");
  }

  HealthPolicy policy() const {
    return static_cast<HealthPolicy>(choose("--policy", policy_, health_policy_names()));
  }

  /// Calls `on_result` with a Host and a reading, or else `on_text` with the Evidence.
  template <class OnResult, class OnText>
  auto examine(OnResult on_result, OnText on_text) const {
    const std::string first = text_of(first_);
    if (!second_.empty() || !is_result(first)) return on_text(pasted_evidence(first));
    if (!elapsed_.empty())
      fmt::print(stderr, "note: a result knows its own time, so --elapsed is left out\n");
    const Result result = with_context(printable(first_), [&] { return result_from_json(first); });
    const Host host(result, reading_.node());
    return on_result(host, reading_.reading_of(host));
  }

  template <class Report>
  void print(const Report& report) const {
    fmt::print("{}", json_ ? to_json(report) : summarize(report));
  }

 private:
  static std::string text_of(const std::string& path) {
    return read_file(path == "-" ? "/dev/stdin" : path, kLargestResultBytes);
  }
  static bool is_result(std::string_view text) {
    return text.find("\"nvlsim.result/") != std::string_view::npos;
  }

  Snapshot pasted(const std::string& path, const std::string& text) const {
    if (is_result(text))
      throw InputError("{} is a result, which holds its own history; expected it alone", printable(path));
    if (reading_.names_time())
      throw InputError("--at picks a sample of a result, and {} is none", printable(path));
    return read_paste(text, path);
  }

  Evidence pasted_evidence(const std::string& first) const {
    std::optional<Snapshot> before;
    Snapshot after = pasted(first_, first);
    if (!second_.empty()) before = std::exchange(after, pasted(second_, text_of(second_)));
    std::optional<Time> elapsed;
    if (!elapsed_.empty()) elapsed = with_context("--elapsed", [&] { return parse_time(elapsed_); });
    if (elapsed == 0) throw InputError("--elapsed is 0; expected a time such as 60s");
    if (system_.system.empty() && (reading_.node() || !system_.settings.empty()))
      throw InputError("--node and --set need --system, which says what machine the text is from");
    return evidence_from(std::move(before), std::move(after), elapsed,
                         system_.system.empty() ? std::nullopt : std::optional(system_.load()),
                         reading_.node());
  }

  std::string first_;
  std::string second_;
  std::string elapsed_;
  std::string policy_ = "dcgm";
  SystemOptions system_;
  ReadingOptions reading_;
  bool json_ = false;
};

void add_counters_check(Command counters) {
  auto options = std::make_shared<CaseOptions>();
  Command command =
      counters.subcommand("check", "Judge a machine by its counters: healthy, suspect, faulty or unknown");
  options->declare(command);
  command.action([options] {
    const HealthPolicy policy = options->policy();
    const HealthReport report = options->examine(
        [&](const Host& host, std::size_t reading) { return check_health(host, reading, policy); },
        [&](const Evidence& evidence) { return check_health(evidence, policy); });
    options->print(report);
    return report.verdict >= MachineHealth::Suspect ? ExitStatus::JobFailed : ExitStatus::Done;
  });
}

void add_counters_diagnose(Command counters) {
  auto options = std::make_shared<CaseOptions>();
  auto out = std::make_shared<std::string>();
  Command command =
      counters.subcommand("diagnose", "Name the suspect link and direction, and estimate its bit error rate");
  options->declare(command);
  command.option("--out", "FILE", *out, "Save a fault file that reproduces the symptoms");
  command.action([options, out] {
    const HealthPolicy policy = options->policy();
    const Diagnosis diagnosis = options->examine(
        [&](const Host& host, std::size_t reading) {
          return diagnose(evidence_from(host, std::nullopt, reading), policy);
        },
        [&](const Evidence& evidence) { return diagnose(evidence, policy); });
    if (!out->empty() && diagnosis.fault_file.empty())
      fmt::print(stderr, "note: no fault can be placed, so {} is not written\n", printable(*out));
    if (!out->empty() && !diagnosis.fault_file.empty()) write_file(*out, diagnosis.fault_file);
    options->print(diagnosis);
    return diagnosis.suspects.empty() && diagnosis.verdict < MachineHealth::Suspect ? ExitStatus::Done
                                                                                    : ExitStatus::JobFailed;
  });
}

}  // namespace

void add_counters_command(Command program) {
  const Command counters = program.subcommand("counters", "Explain, export, check and diagnose counters");
  add_counters_list(counters);
  add_counters_explain(counters);
  add_counters_moves(counters);
  add_counters_export(counters);
  add_counters_check(counters);
  add_counters_diagnose(counters);
}

}  // namespace nvlsim
