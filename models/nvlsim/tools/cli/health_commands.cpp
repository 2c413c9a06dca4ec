// nvlsim counters check|diagnose
#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/pasted_text.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/health/paste.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/counters_json.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/reading_options.h"
#include "nvlsim/tools/cli/system_options.h"

namespace nvlsim {
namespace {

using EvidenceByHost = std::map<std::string, Evidence>;

/// A fault file numbers the GPUs of one machine.
const Evidence& only_host(const EvidenceByHost& hosts) {
  if (hosts.size() == 1) return hosts.begin()->second;
  throw InputError(
      "the text holds the lines of {} hosts, {} among them; expected those of one, which grep can pick",
      hosts.size(), in_quotes(hosts.rbegin()->first));
}

/// What `check` and `diagnose` are given: a result, or one or two files of pasted text.
class CaseOptions {
 public:
  void declare(Command& command) {
    command.argument("BEFORE", first_,
                     "A result, or pasted output of nvidia-smi, dcgmi, dcgm-exporter, Fabric Manager or "
                     "dmesg; - is standard input");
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
    return read_choice<HealthPolicy>("--policy", policy_, health_policy_names());
  }

  /// Calls `on_result` with a Host and a reading, or else `on_text` with the Evidence of each host.
  template <class OnResult, class OnText>
  auto examine(OnResult on_result, OnText on_text) const {
    const std::string first = text_of(first_);
    if (!second_.empty() || !is_result(first)) return on_text(pasted_evidence(first));
    if (!elapsed_.empty()) tell("note: a result knows its own time, so --elapsed is left out");
    const Result result = with_context(printable(first_), [&] { return result_from_json(first); });
    const Host host(result, reading_.node());
    return on_result(host, reading_.reading_of(host));
  }

  template <class Report>
  void print(const Report& report) const {
    print_text(json_ ? to_json(report) : summarize(report));
  }

 private:
  static std::string text_of(const std::string& path) {
    const std::string bytes = read_file(path == "-" ? "/dev/stdin" : path, kLargestResultBytes);
    return with_context(printable(path), [&] { return as_utf8(bytes); });
  }
  static bool is_result(std::string_view text) {
    return text.find("\"nvlsim.result/") != std::string_view::npos;
  }

  std::map<std::string, Snapshot> pasted(const std::string& path, const std::string& text) const {
    if (is_result(text))
      throw InputError("{} is a result, which holds its own history; expected it alone", printable(path));
    if (reading_.names_time())
      throw InputError("--at picks a sample of a result, and {} is none", printable(path));
    return read_pasted_hosts(text, path);
  }

  EvidenceByHost pasted_evidence(const std::string& first) const {
    std::map<std::string, Snapshot> before;
    std::map<std::string, Snapshot> after = pasted(first_, first);
    if (!second_.empty()) before = std::exchange(after, pasted(second_, text_of(second_)));
    if (!before.empty() && !std::ranges::equal(std::views::keys(before), std::views::keys(after)))
      throw InputError("{} and {} differ in their hosts; expected two readings of the same",
                       printable(first_), printable(second_));
    std::optional<Time> elapsed;
    if (!elapsed_.empty()) elapsed = read_duration("--elapsed", elapsed_, "60s");
    if (system_.system.empty() && (reading_.node() || !system_.settings.empty()))
      throw InputError("--node and --set need --system, which says what machine the text is from");
    const std::optional<System> system =
        system_.system.empty() ? std::nullopt : std::optional(system_.load());
    EvidenceByHost hosts;
    for (auto& [name, snapshot] : after) {
      hosts[name] = evidence_from(before.empty() ? std::nullopt : std::optional(std::move(before[name])),
                                  std::move(snapshot), elapsed, system, reading_.node());
    }
    return hosts;
  }

  std::string first_;
  std::string second_;
  std::string elapsed_;
  std::string policy_ = "dcgm";
  SystemOptions system_;
  ReadingOptions reading_;
  bool json_ = false;
};

}  // namespace

void add_counters_check(Command counters) {
  auto options = std::make_shared<CaseOptions>();
  Command command =
      counters.subcommand("check", "Judge a machine by its counters: healthy, suspect, faulty or unknown");
  options->declare(command);
  command.action([options] {
    const HealthPolicy policy = options->policy();
    const HealthReport report = options->examine(
        [&](const Host& host, std::size_t reading) { return check_health(host, reading, policy); },
        [&](const EvidenceByHost& hosts) { return check_health(hosts, policy); });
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
  command.output_file("--out", *out, "Save a fault file that reproduces the symptoms");
  command.action([options, out] {
    const HealthPolicy policy = options->policy();
    const Diagnosis diagnosis = options->examine(
        [&](const Host& host, std::size_t reading) {
          return diagnose(evidence_from(host, std::nullopt, reading), policy);
        },
        [&](const EvidenceByHost& hosts) { return diagnose(only_host(hosts), policy); });
    if (!out->empty() && diagnosis.fault_file.empty())
      tell("note: no fault can be placed, so {} is not written", printable(*out));
    if (!out->empty() && !diagnosis.fault_file.empty()) write_file(*out, diagnosis.fault_file);
    options->print(diagnosis);
    return diagnosis.suspects.empty() && diagnosis.verdict < MachineHealth::Suspect ? ExitStatus::Done
                                                                                    : ExitStatus::JobFailed;
  });
}

}  // namespace nvlsim
