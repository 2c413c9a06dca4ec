#include <cmath>
#include <memory>

#include <set>
#include "nvlsim/cli/commands.h"
#include "nvlsim/cli/json_output.h"
#include "nvlsim/cli/option_values.h"
#include "nvlsim/cli/output.h"
#include "nvlsim/cli/system_options.h"
#include "nvlsim/core/files.h"
#include "nvlsim/core/text.h"
#include "nvlsim/scenario/presets.h"
#include "nvlsim/validation/error_tables.h"
#include "nvlsim/validation/fit.h"
#include "nvlsim/validation/nccl_tests_log.h"

namespace nvlsim {
namespace {

struct ValidateOptions {
  std::string log;
  SystemOptions system{.system = ""};
  std::string collective;
  std::string gpus;
  std::string algorithm;
  std::string launch;
  std::string smallest;
  std::string largest;
  std::string fidelity = "flow";
  std::string fitted_file;
  bool readings = false;
  bool json = false;
};

/// A log of nccl-tests with NCCL's debug output is far smaller.
constexpr std::int64_t kLargestLogBytes = 256 << 20;

std::optional<int> gpus_if_given(const ValidateOptions& options) {
  if (options.gpus.empty()) return std::nullopt;
  return read_int("-g", options.gpus, 2, kMaxEndpoints);
}

std::optional<CollectiveKind> kind_if_given(const ValidateOptions& options) {
  return options.collective.empty() ? std::nullopt : std::optional(benchmark_kind(options.collective));
}

/// The ratio of the log's two bandwidths gives away a wrong collective or number of GPUs.
void require_matching_bus_bandwidth(const NcclTestsLog& log, const Experiment& experiment) {
  const NcclTestsLog::Row row = std::ranges::max(log.rows, {}, &NcclTestsLog::Row::bus_gbytes_per_s);
  const double factor = bus_gbytes_per_s(experiment, row.size_bytes, row.time_us) * row.time_us * 1e3 /
                        static_cast<double>(row.size_bytes);
  constexpr double kRoundingGbytesPerS = 0.02;
  if (std::abs(row.bus_gbytes_per_s - factor * row.algorithm_gbytes_per_s) <=
      kRoundingGbytesPerS + 1e-3 * row.bus_gbytes_per_s)
    return;
  throw InputError("busbw is {:.3f} times algbw; expected {:.3f} for {} on {} GPUs",
                   row.bus_gbytes_per_s / row.algorithm_gbytes_per_s, factor, experiment.name(),
                   experiment.gpus);
}

std::vector<Experiment> experiment_of_log(const ValidateOptions& options) {
  const NcclTestsLog log = read_nccl_tests_log(read_file(options.log, kLargestLogBytes), options.log);
  const std::optional<CollectiveKind> kind = options.collective.empty() ? log.kind : kind_if_given(options);
  const std::optional<int> gpus = options.gpus.empty() ? log.gpus : gpus_if_given(options);
  const std::optional<Launch> launch = choice_if_given<Launch>("--launch", options.launch, launch_names());
  const std::optional<Algorithm> algorithm =
      choice_if_given<Algorithm>("--algorithm", options.algorithm, algorithm_names());
  if (options.system.system.empty())
    throw InputError(
        "a log needs --system, to say what it was measured on; `nvlsim systems` lists the presets");
  const System system = options.system.load();
  return with_context(printable(options.log), [&] {
    if (!kind) throw InputError("does not name its collective; give --collective");
    if (log.kind && log.kind != kind)
      throw InputError("is a run of {}, not of {}", collective_names()[index(*log.kind)],
                       printable(options.collective));
    if (gpus.value_or(0) < 2) throw InputError("does not list two or more ranks; give -g");
    const int hosts =
        system.topology[static_cast<DeviceId>(system.topology.gpu_count() - 1)].node.value_or(0) + 1;
    if (log.hosts > hosts)
      throw InputError("ran on {} hosts, and {} has {}; only one NVLink domain is modelled", log.hosts,
                       printable(system.name), hosts);
    std::vector<Measurement> rows;
    rows.reserve(log.rows.size());
    for (const NcclTestsLog::Row& row : log.rows) {
      rows.push_back({options.log, options.system.system, *gpus, *kind, algorithm.value_or(Algorithm::Auto),
                      launch.value_or(log.launch.value_or(Launch::PerGpu)), row.size_bytes, row.time_us});
    }
    std::vector<Experiment> experiments = experiments_of(rows);
    require_matching_bus_bandwidth(log, experiments.at(0));
    return experiments;
  });
}

std::vector<Experiment> bundled_experiments(const ValidateOptions& options) {
  if (!options.fitted_file.empty()) throw InputError("--write-system needs a LOG to fit to");
  const std::vector<std::string> presets = system_preset_names();
  const auto system = choice_if_given<std::size_t>("--system", options.system.system, presets);
  const auto launch = choice_if_given<Launch>("--launch", options.launch, launch_names());
  const auto algorithm = choice_if_given<Algorithm>("--algorithm", options.algorithm, algorithm_names());
  const std::optional<CollectiveKind> kind = kind_if_given(options);
  const std::optional<int> gpus = gpus_if_given(options);
  std::vector<Experiment> experiments = experiments_of(bundled_measurements(), bundled_copy_measurements());
  std::erase_if(experiments, [&](const Experiment& each) {
    return (system && presets[*system] != each.system) || (kind && kind != each.kind) ||
           (gpus && gpus != each.gpus) || (launch && launch != each.launch) ||
           (algorithm && algorithm != each.algorithm);
  });
  return experiments;
}

void keep_sizes(const ValidateOptions& options, Fidelity level, std::vector<Experiment>& experiments) {
  const auto bound = [](const char* name, const std::string& text, std::int64_t absent) {
    return text.empty() ? absent : read_option(name, text, parse_size, 1, kLargestSize);
  };
  const std::int64_t smallest = bound("-b", options.smallest, 0);
  // The packet level takes about a second for every 4 MiB.
  const std::int64_t largest =
      bound("-e", options.largest, level == Fidelity::Flow ? kLargestSize : std::max(smallest, kLargeBytes));
  for (Experiment& experiment : experiments) {
    std::erase_if(experiment.readings, [&](const Reading& each) {
      return each.size_bytes < smallest || each.size_bytes > largest;
    });
  }
  std::erase_if(experiments, [](const Experiment& each) { return each.readings.empty(); });
  if (experiments.empty()) throw InputError("no measurement matches these options");
}

std::string validation_json(const std::vector<Experiment>& experiments, const Assignments& fitted) {
  Json json{{"schema", "nvlsim.validation/1"}, {"errors", Json::array()}};
  for (const ErrorSummary& summary : summarize_errors(experiments)) {
    json["errors"].push_back({{"system", summary.system},
                              {"collective", summary.collective},
                              {"band", summary.band->name},
                              {"readings", summary.readings},
                              {"median_error", summary.median_error},
                              {"worst_error", summary.worst_error}});
  }
  for (const Experiment& experiment : experiments) {
    for (const Reading& reading : experiment.readings) {
      json["readings"].push_back({{"system", experiment.system},
                                  {"settings", experiment.settings},
                                  {"test", experiment.name()},
                                  {"gpus", experiment.gpus},
                                  {"launch", launch_names()[index(experiment.launch)]},
                                  {"size_bytes", reading.size_bytes},
                                  {"algorithm", reading.algorithm},
                                  {"protocol", reading.protocol},
                                  {"measured_us", reading.measured_us},
                                  {"predicted_us", reading.predicted_us},
                                  {"sources", reading.sources}});
    }
  }
  for (const auto& [key, value] : fitted) json["fitted"][key] = value;
  return json_text(json);
}

std::string fitted_system_file(const ValidateOptions& options, const Experiment& experiment,
                               const Assignments& fitted) {
  std::string text =
      fmt::format("extends = \"{}\"\ndescription = \"{}, fitted to a run of {} on {} GPUs\"\n\n",
                  experiment.system, experiment.system, experiment.name(), experiment.gpus);
  System system = load_system(experiment.system, options.system.settings);
  std::set<std::string> changed_keys;
  for (const std::string& setting : options.system.settings)
    changed_keys.insert(canonical(setting.substr(0, setting.find('='))));
  for (const auto& [key, value] : fitted) {
    system.parameters.assign(key, value, Basis::Calibrated);
    changed_keys.insert(canonical(key));
  }
  for (const ParameterRecord& record : system.parameters.records()) {
    if (changed_keys.contains(canonical(record.key)))
      text += fmt::format("{} = \"{}\"\n", record.key, to_text(record.value));
  }
  return text;
}

ExitStatus validate(const ValidateOptions& options) {
  const Fidelity level =
      choose("--fidelity", options.fidelity, {"flow", "packet"}) == 0 ? Fidelity::Flow : Fidelity::Packet;
  std::vector<Experiment> experiments =
      options.log.empty() ? bundled_experiments(options) : experiment_of_log(options);
  keep_sizes(options, level, experiments);
  if (!options.fitted_file.empty()) {
    const std::vector<std::string> presets = system_preset_names();
    experiments[0].system =
        presets[choose("preset for --write-system to extend", options.system.system, presets)];
  }
  std::string text;
  for (Experiment& experiment : experiments) {
    experiment.settings.insert(experiment.settings.end(), options.system.settings.begin(),
                               options.system.settings.end());
    Predictor predictor(experiment);
    require_known_arbiter(predictor.system().parameters.values().nvswitch.arbiter);
    predictor.predict(level);
    if (!experiment.copy && (options.readings || !options.log.empty())) text += readings_table(experiment);
  }
  text += error_tables(experiments);

  Assignments fitted;
  if (!options.fitted_file.empty()) {
    std::vector<Experiment> refitted = experiments;
    fitted = fit(refitted, FitScope::Machine);
    write_file(options.fitted_file, fitted_system_file(options, refitted[0], fitted));
    text += fmt::format("With the {} parameters fitted in {}:\n\n{}", fitted.size(),
                        printable(options.fitted_file), error_tables(refitted));
  }
  print_text(fmt::format("{}\n", trim(options.json ? validation_json(experiments, fitted) : text)));
  return ExitStatus::Done;
}

}  // namespace

void add_validate_command(Command program) {
  auto options = std::make_shared<ValidateOptions>();
  Command command = program.subcommand(
      "validate", "Compare the model with published measurements, or with a log of your own");
  command.optional_argument(
      "LOG", options->log,
      "The output of nccl-tests; without it, the options pick among the bundled measurements");
  options->system.declare(command);
  command.option("--collective", "NAME", options->collective, "Where the log does not say");
  command.option("-g,--ngpus", "N", options->gpus, "Where the log does not list its ranks");
  command.option("--launch", "per-gpu|single-thread", options->launch, "Where the log lacks its first line");
  command.option("--algorithm", "auto|ring|tree|nvls", options->algorithm, "If the run set NCCL_ALGO");
  command.option("-b,--minbytes", "SIZE", options->smallest, "Leave smaller sizes out");
  command.option("-e,--maxbytes", "SIZE", options->largest,
                 "Leave larger sizes out; 64M at the packet level");
  command.option("--fidelity", "flow|packet", options->fidelity, "The level of detail");
  command.output_file("--write-system", options->fitted_file,
                      "Fit NCCL's parameters to the log, and save them as a system");
  command.flag("--readings", options->readings, "Print every reading, as for a log");
  command.flag("--json", options->json, "Print JSON, and nothing else");
  command.action([options] { return validate(*options); });
}

}  // namespace nvlsim
