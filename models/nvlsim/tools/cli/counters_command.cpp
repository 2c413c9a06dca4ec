#include <memory>

#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/health/evidence.h"
#include "nvlsim/monitoring/telemetry/dcgmi.h"
#include "nvlsim/monitoring/telemetry/kernel_log.h"
#include "nvlsim/monitoring/telemetry/metrics.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/counter_moves.h"
#include "nvlsim/tools/cli/counters_json.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/reading_options.h"

namespace nvlsim {
namespace {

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
  command.flag("--markdown", options->markdown, "Print Markdown tables");
  command.action([options] {
    if (options->json && options->markdown)
      throw InputError("found both --json and --markdown; expected one of them");
    const auto list = options->json       ? catalogue_as_json
                      : options->markdown ? counters_as_markdown
                                          : list_counters;
    print_text(list(built_generations()));
    return ExitStatus::Done;
  });
}

void add_counters_explain(Command counters) {
  auto words = std::make_shared<std::vector<std::string>>();
  Command command = counters.subcommand("explain", "Say what a counter means");
  command.arguments(
      "NAME", *words,
      "Its name here or in a result, a tool's label or name, an id such as nvml:161 or dcgm:409, or Xid 74");
  command.action([words] {
    print_text(explain_counter(join(*words, " "), built_generations()));
    return ExitStatus::Done;
  });
}

void add_counters_moves(Command counters) {
  auto generation = std::make_shared<std::string>();
  Command command =
      counters.subcommand("moves", "Simulate which counters move, at which end, for which fault");
  command.optional_argument("GENERATION", *generation, "1 to 5; all if none is given");
  command.action([generation] {
    const int only = generation->empty() ? 0 : read_int("GENERATION", *generation, 1, kBuiltGenerations);
    std::vector<std::string> tables;
    for (int each = 1; each <= kBuiltGenerations; ++each) {
      if (only == 0 || only == each) tables.push_back(counter_moves(each));
    }
    print_text(join(tables, "\n"));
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
    tell("note: these samples are {} apart, and Prometheus keeps only one in each millisecond",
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
    print_text(exported(*options));
    return ExitStatus::Done;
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
