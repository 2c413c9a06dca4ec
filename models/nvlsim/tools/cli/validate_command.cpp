#include <memory>
#include <set>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/scenario/presets.h"
#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/engine/simulation/run_features.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/json_output.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/system_options.h"
#include "nvlsim/tools/cli/validate_matrices.h"
#include "nvlsim/tools/validation/error_tables.h"
#include "nvlsim/tools/validation/fit.h"
#include "nvlsim/tools/validation/held_out.h"
#include "nvlsim/tools/validation/logged_runs.h"

namespace nvlsim {
namespace {

struct ValidateOptions {
  std::string log;
  SystemOptions system{.system = ""};
  std::string collective;
  std::string gpus;
  std::string algorithm;
  std::string launch;
  std::string kernels;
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

Fidelity level_of(const ValidateOptions& options) {
  return choose("--fidelity", options.fidelity, {"flow", "packet"}) == 0 ? Fidelity::Flow : Fidelity::Packet;
}

std::pair<std::int64_t, std::int64_t> size_bounds(const ValidateOptions& options) {
  const auto bound = [](const char* name, const std::string& text, std::int64_t absent) {
    return text.empty() ? absent : read_option(name, text, parse_size, 1, kLargestSize);
  };
  const std::int64_t smallest = bound("-b", options.smallest, 0);
  // The packet level takes about a second for every 4 MiB.
  const bool is_quick = level_of(options) == Fidelity::Flow;
  return {smallest, bound("-e", options.largest, is_quick ? kLargestSize : std::max(smallest, kLargeBytes))};
}

std::vector<Experiment> bundled_experiments(const ValidateOptions& options) {
  if (!options.fitted_file.empty()) throw InputError("--write-system needs a LOG to fit to");
  const std::vector<std::string> presets = system_preset_names();
  const auto system = choice_if_given<std::size_t>("--system", options.system.system, presets);
  const auto launch = choice_if_given<Launch>("--launch", options.launch, launch_names());
  const auto algorithm = choice_if_given<Algorithm>("--algorithm", options.algorithm, algorithm_names());
  const auto library = choice_if_given<Library>("--kernels", options.kernels, library_names());
  const KernelKind kernel = expert_kernel_named(options.collective);
  const std::optional<CollectiveKind> kind =
      is_for_experts(kernel) ? CollectiveKind::AllToAll : kind_if_given(options);
  const std::optional<int> gpus = gpus_if_given(options);
  std::vector<Experiment> experiments = experiments_of(bundled_measurements(), bundled_copy_measurements());
  std::erase_if(experiments, [&](const Experiment& each) {
    return (system && presets[*system] != each.system) ||
           (kind && (kind != each.kind || kernel != each.variant.kernel)) ||
           (library && std::max(*library, Library::Nccl) != std::max(each.variant.library, Library::Nccl)) ||
           (gpus && gpus != each.gpus) || (launch && launch != each.launch) ||
           (algorithm && algorithm != each.algorithm);
  });
  const auto bounds = size_bounds(options);
  for (Experiment& experiment : experiments) {
    std::erase_if(experiment.readings, [&](const Reading& each) {
      return each.size_bytes < bounds.first || each.size_bytes > bounds.second;
    });
  }
  std::erase_if(experiments, [](const Experiment& each) { return each.readings.empty(); });
  if (experiments.empty()) throw InputError("no measurement matches these options");
  return experiments;
}

/// Of the rows that went into these experiments. The folds know of no other level, and of no setting.
std::vector<HeldOutErrors> held_out_of(const ValidateOptions& options,
                                       std::span<const Experiment> experiments) {
  if (level_of(options) != Fidelity::Flow || !options.system.settings.empty()) return {};
  std::vector<MeasuredRow> rows;
  std::ranges::copy_if(bundled_measurements(), back_inserter(rows), [&](const MeasuredRow& row) {
    return std::ranges::any_of(experiments, [&](const Experiment& each) {
      return std::tie(each.gpus, each.kind, each.algorithm, each.system, each.variant) ==
                 std::tie(row.gpus, row.kind, row.algorithm, row.system, row.variant) &&
             std::ranges::any_of(each.readings, [&](const Reading& reading) {
               return reading.size_bytes == row.size_bytes && reading.sources.contains(row.source);
             });
    });
  });
  return held_out_errors(rows);
}

Json held_out_json(std::span<const HeldOutErrors> groups) {
  Json json = Json::array();
  for (const auto& [group, by_fit] : groups) {
    for (std::size_t n = 0; n < by_fit.size(); ++n) {
      if (const std::optional<ErrorQuantiles>& spread = by_fit[n])
        json.push_back({{"group", group},
                        {"fit", kFitNames[n]},
                        {"readings", spread->readings},
                        {"median_error", spread->median},
                        {"p90_error", spread->p90},
                        {"worst_error", spread->worst}});
    }
  }
  return json;
}

System measured_system(const ValidateOptions& options) {
  if (options.system.system.empty())
    throw InputError(
        "a log needs --system, to say what it was measured on; `nvlsim systems` lists the presets");
  return options.system.load();
}

std::vector<LoggedRun> runs_of_log(const ValidateOptions& options, std::string_view text) {
  if (!options.kernels.empty())
    throw InputError("--kernels picks among the bundled measurements, and a log is of NCCL");
  const NcclTestsLog log = read_nccl_tests_log(text, options.log);
  const auto [smallest, largest] = size_bounds(options);
  return logged_runs(
      log, measured_system(options),
      {.source = options.log,
       .system = options.system.system,
       .kind = kind_if_given(options),
       .gpus = gpus_if_given(options),
       .launch = choice_if_given<Launch>("--launch", options.launch, launch_names()),
       .algorithm = choice_if_given<Algorithm>("--algorithm", options.algorithm, algorithm_names()),
       .smallest_bytes = smallest,
       .largest_bytes = largest});
}

/// Runs the experiments, and notes the settings that none of them reads.
void predict(const ValidateOptions& options, std::span<Experiment* const> experiments) {
  options.system.load_plugins();
  Features features;
  for (Experiment* experiment : experiments) {
    std::ranges::copy(options.system.settings, back_inserter(experiment->settings));
    Predictor predictor(*experiment);
    check_policy_names(predictor.system().parameters.values());
    predictor.predict(level_of(options));
    features = features | features_of_run(predictor.scenario(), nullptr);
    if (experiment == experiments.back()) tell_notes(notes_on_unread_settings(predictor.system(), features));
  }
}

Json empty_validation() { return {{"schema", "nvlsim.validation/1"}, {"errors", Json::array()}}; }

/// `run` is its number in a log.
void add_experiments(std::span<const Experiment> experiments, std::optional<std::size_t> run, Json& json) {
  const auto add = [&](const char* list, Json entry) {
    if (run) entry["run"] = *run;
    json[list].push_back(std::move(entry));
  };
  for (const ErrorSummary& summary : summarize_errors(experiments)) {
    add("errors", {{"system", summary.system},
                   {"collective", summary.collective},
                   {"band", summary.band->name},
                   {"readings", summary.readings},
                   {"median_error", summary.median_error},
                   {"worst_error", summary.worst_error}});
  }
  for (const Experiment& experiment : experiments) {
    for (const Reading& reading : experiment.readings) {
      add("readings", {{"system", experiment.system},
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
}

Json runs_json(const std::vector<LoggedRun>& runs, const Assignments& fitted) {
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json json = empty_validation();
  Json accounts = Json::array();
  for (const LoggedRun& run : runs) {
    const std::size_t number = accounts.size() + 1;
    if (run.experiment) add_experiments({&*run.experiment, 1}, number, json);
    accounts.push_back({{"run", number},
                        {"line", run.line},
                        {"left_out", text_or_null(run.left_out_because)},
                        {"failure", text_or_null(run.failure)},
                        {"rows_left_out", run.rows_left_out},
                        {"notes", run.notes}});
  }
  json["runs"] = std::move(accounts);
  for (const auto& [key, value] : fitted) json["fitted"][key] = value;
  return json;
}

std::string runs_text(const std::vector<LoggedRun>& runs) {
  std::string text;
  for (const LoggedRun& run : runs) {
    if (runs.size() > 1) text += run.title + '\n';
    if (!run.experiment) text += fmt::format("Left out: {}\n", run.left_out_because);
    for (const std::string& note : run.notes) text += fmt::format("Note: {}\n", note);
    text += run.experiment ? readings_table(*run.experiment) + error_tables({&*run.experiment, 1}) : "\n";
  }
  return text;
}

std::string fitted_system_file(const ValidateOptions& options, const std::vector<Experiment>& experiments,
                               const Assignments& fitted) {
  const Experiment& experiment = experiments.front();
  const std::string runs = experiments.size() > 1
                               ? fmt::format("{} runs of nccl-tests", experiments.size())
                               : fmt::format("a run of {} on {} GPUs", experiment.name(), experiment.gpus);
  std::string text =
      fmt::format("extends = \"{0}\"\ndescription = \"{0}, fitted to {1}\"\n\n", experiment.system, runs);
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

std::string validate_bundled(const ValidateOptions& options) {
  std::vector<Experiment> experiments = bundled_experiments(options);
  std::vector<Experiment*> all;
  std::ranges::transform(experiments, back_inserter(all), [](Experiment& each) { return &each; });
  predict(options, all);
  std::string text;
  for (const Experiment& experiment : experiments) {
    if (!experiment.copy && options.readings) text += readings_table(experiment);
  }
  const std::vector<HeldOutErrors> held_out = held_out_of(options, experiments);
  if (!options.json) return text + held_out_table(held_out) + error_tables(experiments);
  Json json = empty_validation();
  json["held_out"] = held_out_json(held_out);
  add_experiments(experiments, std::nullopt, json);
  return json_text(json);
}

std::string read_log(const std::string& path) {
  const std::string bytes = read_file(path, kLargestLogBytes);
  return with_context(printable(path), [&] { return as_utf8(bytes); });
}

std::string validate_log(const ValidateOptions& options) {
  const std::string log = read_log(options.log);
  if (const std::vector<CopyMatrix> matrices = read_copy_matrices(log, options.log); !matrices.empty()) {
    if (!options.fitted_file.empty())
      throw InputError("--write-system fits NCCL, and a matrix of copies says nothing of it");
    return validate_matrices(matrices, measured_system(options), options.json);
  }
  std::vector<LoggedRun> runs = runs_of_log(options, log);
  std::string system = options.system.system;
  if (!options.fitted_file.empty()) {
    const std::vector<std::string> presets = system_preset_names();
    system = presets[choose("preset for --write-system to extend", system, presets)];
  }
  std::vector<Experiment*> usable;
  for (LoggedRun& run : runs) {
    if (run.experiment) usable.emplace_back(&*run.experiment)->system = system;
  }
  predict(options, usable);
  std::vector<Experiment> compared;
  std::ranges::transform(usable, back_inserter(compared), [](const Experiment* each) { return *each; });
  std::string text = runs_text(runs);
  Assignments fitted;
  if (!options.fitted_file.empty()) {
    fitted = fit(compared, FitScope::Machine).moved;
    write_file(options.fitted_file, fitted_system_file(options, compared, fitted));
    text += fmt::format("With the {} parameters fitted in {}:\n\n", fitted.size(),
                        printable(options.fitted_file));
    for (const Experiment& experiment : compared) text += error_tables({&experiment, 1});
  }
  return options.json ? json_text(runs_json(runs, fitted)) : text;
}

}  // namespace

void add_validate_command(Command program) {
  auto options = std::make_shared<ValidateOptions>();
  Command command = program.subcommand(
      "validate", "Compare the model with published measurements, or with a log of your own");
  command.optional_argument("LOG", options->log,
                            "The output of nccl-tests, nvbandwidth or p2pBandwidthLatencyTest; without it, "
                            "the options pick among the bundled measurements");
  options->system.declare(command);
  command.option("--collective", "NAME", options->collective,
                 "Where the log does not say, or to pick among its runs");
  command.option("-g,--ngpus", "N", options->gpus, "Likewise, for the number of GPUs");
  command.option("--launch", "per-gpu|single-thread|graph", options->launch,
                 "Where the log lacks its first line");
  command.option("--kernels", "nccl|vllm|trtllm", options->kernels, "Pick one library's measurements");
  command.option("--algorithm", "auto|ring|tree|nvls", options->algorithm,
                 "If the run set NCCL_ALGO and the log does not say");
  command.option("-b,--minbytes", "SIZE", options->smallest, "Leave smaller sizes out");
  command.option("-e,--maxbytes", "SIZE", options->largest,
                 "Leave larger sizes out; 64M at the packet level");
  command.option("--fidelity", "flow|packet", options->fidelity, "The level of detail");
  command.output_file("--write-system", options->fitted_file,
                      "Fit NCCL's parameters to the log, and save them as a system");
  command.flag("--readings", options->readings, "Print every reading, as for a log");
  command.flag("--json", options->json, "Print JSON, and nothing else");
  command.action([options] {
    print_text(fmt::format("{}\n",
                           trim(options->log.empty() ? validate_bundled(*options) : validate_log(*options))));
    return ExitStatus::Done;
  });
}

}  // namespace nvlsim
