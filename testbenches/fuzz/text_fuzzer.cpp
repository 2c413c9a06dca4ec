// The entry of the fuzz-<reader> programs for text other than traces. Any input must be read or refused.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/topology/inferred_system.h"
#include "nvlsim/data/faults/fault.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/data/scenario/system_file.h"
#include "nvlsim/monitoring/diagnosis/diagnosis.h"
#include "nvlsim/monitoring/health/check.h"
#include "nvlsim/monitoring/health/paste.h"
#include "nvlsim/tools/report/study_table.h"
#include "nvlsim/tools/study/study.h"
#include "nvlsim/tools/validation/nccl_tests_log.h"

namespace nvlsim {
namespace {

void read_system_text(std::string_view text) {
  if (const auto matrix = read_smi_matrix(text, "fuzzed")) {
    build_topology(infer_system(*matrix, "fuzzed", read_link_mbytes_per_s(text)).blueprint);
    return;
  }
  const SystemFile file = read_system_file(parse_toml(text, "fuzzed"), Author::User);
  ParameterSet parameters;
  for (const Setting& setting : file.settings) parameters.assign(setting.key, setting.text, setting.basis);
  std::set<std::string> keys_used;
  build_topology(blueprint_of(file, parameters.values().topology, keys_used));
}

void read_fault_text(std::string_view text) {
  static const System system = load_resolved_system("hgx-h100");
  read_faults(parse_toml(text, "fuzzed"), system.topology, system.parameters.values());
}

void read_counter_text(std::string_view text) {
  static const auto system = std::make_shared<const System>(load_resolved_system("hgx-h100"));
  std::vector<std::pair<std::string, HealthReport>> hosts;
  for (const auto& [name, snapshot] : read_pasted_hosts(text, "fuzzed")) {
    // The text's length picks the options, so that every seed stays a text that a user could give.
    const Evidence evidence =
        evidence_from(text.size() % 3 == 0 ? std::optional(snapshot) : std::nullopt, snapshot, std::nullopt,
                      text.size() % 4 == 0 ? system : nullptr, std::nullopt);
    summarize(diagnose(evidence));
    hosts.emplace_back(name, check_health(evidence, HealthPolicy::Dcgm));
  }
  const HealthReport report = merge_reports(std::move(hosts));
  summarize(report);
  if (report.verdict == MachineHealth::Healthy && report.unread.count > 0) std::abort();
}

void read_result_text(std::string_view text) {
  const Result result = result_from_json(text);
  const Host host(result);
  summarize(check_health(host, host.last_reading(), HealthPolicy::Strict));
}

/// Its reader takes a path, so the text goes into a file in memory.
void read_study_text(std::string_view text) {
  static const int file = memfd_create("study", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, text.data(), text.size(), 0) != std::ssize(text)) std::abort();
  read_study(fmt::format("/proc/self/fd/{}", file),
             text.size() % 2 == 0 ? StudyKind::Sweep : StudyKind::Campaign);
}

void read_sweep_csv(std::string_view text) {
  if (report::StudyTable::recognises(text)) report::StudyTable(text).measure(0, "sim_time_us");
}

}  // namespace
}  // namespace nvlsim

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace nvlsim;
  const std::string_view program = program_invocation_short_name;
  const std::string_view text(data, size);
  try {
    if (program == "fuzz-system") read_system_text(text);
    if (program == "fuzz-faults") read_fault_text(text);
    if (program == "fuzz-counters") read_counter_text(text);
    if (program == "fuzz-nccl-tests") read_nccl_tests_log(text, "fuzzed");
    if (program == "fuzz-result") read_result_text(text);
    if (program == "fuzz-study") read_study_text(text);
    if (program == "fuzz-sweep-csv") read_sweep_csv(text);
  } catch (const InputError&) {
    // A refusal is a correct answer.
  }
  return 0;
}
