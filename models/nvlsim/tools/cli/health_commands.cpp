// nvlsim counters check|diagnose
#include <filesystem>
#include <memory>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/engine/flow/size_inference.h"
#include "nvlsim/monitoring/diagnosis/fleet_diagnosis.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/counters_json.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/reading_options.h"
#include "nvlsim/tools/cli/system_options.h"

namespace nvlsim {
namespace {

/// What `check` and `diagnose` are given: a result, or pasted text at one time or two.
class CaseOptions {
 public:
  void declare(Command& command) {
    command.argument("BEFORE", first_,
                     "A result; pasted output of nvidia-smi, dcgmi, dcgm-exporter, Fabric Manager or "
                     "dmesg; or a folder with such a file for each host. - is standard input");
    command.optional_argument("AFTER", second_, "The same output, taken later");
    command.option("--elapsed", "TIME", elapsed_,
                   "Between the two, or since the counters of the one were cleared");
    system_.system.clear();
    system_.declare(command);
    reading_.declare(command);
    command.option("--policy", "dcgm|dcgm-lifetime|strict", policy_,
                   "What counts as a failure; dcgm if none is given");
    command.flag("--json", json_, "Print JSON");
  }

  bool names_policy() const { return !policy_.empty(); }

  /// Calls `on_result` with a Host and a reading, or else `on_text` with the hosts. Both also get the other
  /// options.
  template <class OnResult, class OnText>
  auto examine(OnResult on_result, OnText on_text) const {
    const DiagnosisRequest asked = request();
    const std::string first = text_of(first_);
    if (!second_.empty() || !is_result(first)) return on_text(pasted_hosts(first), asked);
    if (!elapsed_.empty()) tell("note: a result knows its own time, so --elapsed is left out");
    const Result result = with_context(printable(first_), [&] { return result_from_json(first); });
    const Host host(result, reading_.node());
    return on_result(host, reading_.reading_of(host), asked);
  }

  template <class Report>
  void print(const Report& report) const {
    print_text(json_ ? to_json(report) : summarize(report));
  }

 private:
  static bool is_folder(const std::string& path) {
    std::error_code absent;
    return std::filesystem::is_directory(path, absent);
  }
  static std::string text_of(const std::string& path) {
    if (is_folder(path)) return "";
    const std::string bytes = read_file(path == "-" ? "/dev/stdin" : path, kLargestResultBytes);
    return with_context(printable(path), [&] { return as_utf8(bytes); });
  }
  static bool is_result(std::string_view text) { return contains(text, "\"nvlsim.result/"); }

  DiagnosisRequest request() const {
    std::vector<std::string> policies = health_policy_names();
    policies.resize(index(HealthPolicy::Rules));
    return {
        .policy = choice_if_given<HealthPolicy>("--policy", policy_, policies).value_or(HealthPolicy::Dcgm),
        .elapsed =
            elapsed_.empty() ? std::nullopt : std::optional(read_duration("--elapsed", elapsed_, "60s")),
        .system = system_.system.empty() ? nullptr : std::make_shared<const System>(system_.load()),
        .node = reading_.node()};
  }

  std::vector<PastedHost> pasted(const std::string& path, const std::string& text) const {
    if (is_result(text))
      throw InputError("{} is a result, which holds its own history; expected it alone", printable(path));
    if (reading_.names_time())
      throw InputError("--at picks a sample of a result, and {} is none", printable(path));
    return is_folder(path) ? hosts_in_folder(path) : hosts_in_text(text, path);
  }

  std::vector<PastedHost> pasted_hosts(const std::string& first) const {
    std::vector<PastedHost> hosts = pasted(first_, first);
    if (system_.system.empty() && (reading_.node() || !system_.settings.empty()))
      throw InputError("--node and --set need --system, which says what machine the text is from");
    if (second_.empty()) return hosts;
    std::vector<PastedHost> later = pasted(second_, text_of(second_));
    return with_context(fmt::format("{} and {}", printable(first_), printable(second_)),
                        [&] { return pair_readings(std::move(hosts), std::move(later)); });
  }

  std::string first_;
  std::string second_;
  std::string elapsed_;
  std::string policy_;
  SystemOptions system_;
  ReadingOptions reading_;
  bool json_ = false;
};

HealthReport check_hosts(const std::vector<PastedHost>& hosts, const DiagnosisRequest& asked,
                         const std::vector<AlertRule>& rules) {
  std::vector<std::pair<std::string, HealthReport>> reports(hosts.size());
  for_each_in_parallel(hosts.size(), thread_budget(), [&](std::size_t n) {
    const PastedHost& host = hosts[n];
    const Evidence evidence = evidence_from(host.before ? std::optional(host.before()) : std::nullopt,
                                            host.after(), asked.elapsed, asked.system, asked.node);
    reports[n] = {host.name,
                  rules.empty() ? check_health(evidence, asked.policy) : check_rules(evidence, rules)};
  });
  return merge_reports(std::move(reports));
}

}  // namespace

void add_counters_check(Command counters) {
  auto options = std::make_shared<CaseOptions>();
  auto rules_file = std::make_shared<std::string>();
  Command command =
      counters.subcommand("check", "Judge a machine by its counters: healthy, suspect, faulty or unknown");
  options->declare(command);
  command.option("--rules", "FILE.toml", *rules_file, "Your own alerts, in place of a policy");
  command.action([options, rules_file] {
    if (!rules_file->empty() && options->names_policy())
      throw InputError("found both --rules and --policy; expected one of them");
    const std::vector<AlertRule> rules =
        rules_file->empty() ? std::vector<AlertRule>() : read_alert_rules(*rules_file);
    const HealthReport report = options->examine(
        [&](const Host& host, std::size_t reading, const DiagnosisRequest& asked) {
          return rules.empty() ? check_health(host, reading, asked.policy)
                               : check_rules(host, reading, rules);
        },
        [&](const std::vector<PastedHost>& hosts, const DiagnosisRequest& asked) {
          return check_hosts(hosts, asked, rules);
        });
    options->print(report);
    return report.verdict >= MachineHealth::Suspect ? ExitStatus::JobFailed : ExitStatus::Done;
  });
}

void add_counters_diagnose(Command counters) {
  auto options = std::make_shared<CaseOptions>();
  auto out = std::make_shared<std::string>();
  auto trace = std::make_shared<std::string>();
  Command command = counters.subcommand(
      "diagnose", "Name the suspects, fit their errors, and check a twin against the counters");
  options->declare(command);
  command.output_file("--out", *out, "Save a fault file that reproduces the symptoms");
  command.option("--trace", "TRACE", *trace, "Also say what the faults cost this job");
  command.action([options, out, trace] {
    const auto with_job = [&](DiagnosisRequest asked) {
      if (trace->empty()) return asked;
      asked.job_on = [&](const System& system) {
        return CollectiveWork{
            load_sized_workload({.paths = {*trace}, .system_gpus = system.topology.gpu_count()})};
      };
      return asked;
    };
    const Diagnosis diagnosis = options->examine(
        [&](const Host& host, std::size_t reading, const DiagnosisRequest& asked) {
          return diagnose_result(host, reading, with_job(asked));
        },
        [&](const std::vector<PastedHost>& hosts, const DiagnosisRequest& asked) {
          return diagnose_hosts(hosts, with_job(asked));
        });
    if (!out->empty() && diagnosis.fault_file.empty())
      tell("note: no fault can be placed, so {} is not written", printable(*out));
    if (!out->empty() && !diagnosis.fault_file.empty()) write_file(*out, diagnosis.fault_file);
    options->print(diagnosis);
    return diagnosis.verdict >= MachineHealth::Suspect ? ExitStatus::JobFailed : ExitStatus::Done;
  });
}

}  // namespace nvlsim
