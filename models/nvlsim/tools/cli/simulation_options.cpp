#include "nvlsim/tools/cli/simulation_options.h"

#include <set>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/base/topology/place.h"
#include "nvlsim/engine/simulation/level_choice.h"
#include "nvlsim/engine/simulation/reruns.h"
#include "nvlsim/engine/simulation/simulate.h"
#include "nvlsim/engine/simulation/why.h"
#include "nvlsim/hardware/rtl/rtl_limits.h"
#include "nvlsim/monitoring/health/check.h"
#include "nvlsim/monitoring/telemetry/clearing.h"
#include "nvlsim/tools/cli/fault_option.h"
#include "nvlsim/tools/cli/option_values.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/progress_bar.h"

namespace nvlsim {
namespace {

Audience audience_with(ProgressBar& bar) {
  return {[&bar](double share) { bar.show(share); },
          [](const std::string& warning) { tell_notes({warning}); }};
}

Result simulate_with_progress(const Scenario& scenario) {
  ProgressBar bar;
  Audience audience = audience_with(bar);
  // It would stand among the log's lines.
  if (scenario.probes.packet_log != nullptr) audience.on_progress = {};
  return simulate(scenario, audience);
}

/// Resets are worked out from samples, so the run takes some whether or not the user wants to keep them.
Result simulate_with_resets(Scenario& scenario, const std::vector<CounterReset>& resets) {
  const Time wanted = scenario.sample_interval;
  scenario.sample_interval = sample_interval_for(resets, wanted);
  Result result = scenario.sample_interval == wanted
                      ? simulate_with_progress(scenario)
                      : with_context("with --reset-counters, which samples the run",
                                     [&] { return simulate_with_progress(scenario); });
  scenario.sample_interval = wanted;
  apply_resets(resets, result);
  if (wanted == 0) result.samples = {};
  return result;
}

}  // namespace

void SimulationOptions::declare(Command& command) {
  system_.declare(command);
  command.option("--faults", "FILE", faults_, "A fault schedule");
  command.repeated_option("--fault", "'KEY=VALUE ...'", typed_faults_,
                          "One more fault, with the keys of the file");
  command.flag("--dry-run", dry_run_, "Check the input, and stop");
  command.flag("--baseline", baseline_, "Also run without the faults, and give the slowdown");
  command.flag("--why", why_, "Also run with one limit lifted at a time, and rank them");
  command.option("--fidelity", "auto|bit|packet|sampled|flow", fidelity_,
                 "The level of detail; auto takes the cheapest that agrees with packet");
  command.repeated_option("--rtl", "PORT", rtl_,
                          "Run this port's link layer as Verilated RTL, at the bit level");
  command.option("--seed", "N", seed_, "Seeds every random stream");
  command.option("--threads", "N", threads_,
                 "Use at most so many; one for each core if none is given. It changes no result");
  command.flag("--json", json_, "Print the result as JSON, and nothing else");
  command.output_file("--out", out_, "Save the result");
  command.option("--sample-every", "TIME", sample_every_, "Record the ports' states and counters over time");
  command.repeated_option("--reset-counters", "TIME[:PLACE[:errors|throughput|all]]", resets_,
                          "Clear counters during the run; by default every GPU's errors");
  command.option("--rules", "FILE.toml", rules_, "Score your own alerts on the counters, against the faults");
  command.output_file("--timeline", timeline_, "Write collectives, transfers and link events for Perfetto");
  command.output_file("--vcd", vcd_, "Write waveforms of the watched ports");
  command.flag("--log-packets", log_packets_,
               "Print every frame at the watched ports; to standard error with --json");
  command.repeated_option("--watch", "PLACE", watched_,
                          "A port for --vcd and --log-packets; gpu0's first link if none is given");
  command.option("--zoom", "TIME|failure", zoom_,
                 "Show those two only a stretch: from then, or up to the first recovery or dead link");
  command.option("--zoom-for", "TIME", zoom_for_, "The length of that stretch; 20us if none is given");
}

void SimulationOptions::declare_collective_options(Command& command) {
  command.option("--algorithm", "auto|ring|tree|nvls|one_shot|two_shot|multimem", algorithm_,
                 "Collectives that lack it go by ring");
  command.option("--protocol", "auto|simple|ll|ll128", protocol_,
                 "NCCL's protocol; auto picks both as NCCL does");
  command.option(
      "--launch", "per-gpu|single-thread|graph", launch_,
      "Each GPU has its own host thread or process, one thread drives them all, or a CUDA graph does");
  command.option("--kernels", "auto|nccl|vllm|trtllm", kernels_,
                 "Whose kernels run; auto is those that the trace names, and else NCCL's");
}

Scenario SimulationOptions::scenario(const std::vector<std::string>& input_files, Time horizon) const {
  std::ranges::for_each(input_files, note_input);
  Scenario scenario{.system = system_.load()};
  // A real header names four channels, so the routes make do with those.
  if ((fidelity_ == "bit" || !rtl_.empty()) &&
      scenario.system.as_set.values().link.virtual_channels == kAuto &&
      scenario.parameters().link.virtual_channels > kVcs) {
    SystemOptions fewer = system_;
    fewer.plugins.clear();
    fewer.settings.push_back(fmt::format("link.virtual_channels={}", kVcs));
    scenario.system = fewer.load();
    scenario.system.notes.push_back(
        fmt::format("link.virtual_channels is {}, the most that the bit level has", kVcs));
  }
  const Topology& topology = scenario.system.topology;
  if (!faults_.empty()) scenario.faults = read_fault_file(faults_, topology, scenario.parameters(), horizon);
  if (!typed_faults_.empty()) {
    std::ranges::move(read_faults(fault_file_of(typed_faults_), topology, scenario.parameters(), horizon),
                      std::back_inserter(scenario.faults));
  }
  if (baseline_ && faults_.empty() && typed_faults_.empty())
    throw InputError("--baseline needs --faults or --fault, whose cost it measures");
  scenario.fidelity = read_fidelity("--fidelity", fidelity_).value_or(scenario.fidelity);
  scenario.seed = read_seed(seed_);
  scenario.probes = probes(topology);
  scenario.probes.timeline_file = timeline_;
  scenario.rtl_ports = find_rtl_ports(topology, rtl_);
  if (!sample_every_.empty())
    scenario.sample_interval = read_duration("--sample-every", sample_every_, "10us");
  return scenario;
}

CollectiveWork SimulationOptions::work(Workload workload) const {
  return {.workload = std::move(workload),
          .algorithm = read_choice<Algorithm>("--algorithm", algorithm_, algorithm_names()),
          .protocol = read_choice<Protocol>("--protocol", protocol_, protocol_names()),
          .launch = read_choice<Launch>("--launch", launch_, launch_names()),
          .library = read_choice<Library>("--kernels", kernels_, library_names())};
}

Probes SimulationOptions::probes(const Topology& topology) const {
  if (zoom_.empty() && !zoom_for_.empty()) throw InputError("--zoom-for needs --zoom");
  if (vcd_.empty() && !log_packets_) {
    if (!zoom_.empty()) throw InputError("--zoom needs --vcd or --log-packets");
    if (!watched_.empty()) throw InputError("--watch needs --vcd or --log-packets");
    return {};
  }
  std::set<PortId> ports;
  for (const std::string& name : watched_) {
    const Place place = with_context("--watch", [&] { return find_place(topology, name); });
    ports.insert(place.ports.begin(), place.ports.end());
  }
  if (ports.empty()) ports.insert(find_place(topology, "gpu0").ports.front());
  std::FILE* log = json_ ? stderr : stdout;
  return {.ports = {ports.begin(), ports.end()},
          .vcd_file = vcd_,
          .packet_log = log_packets_ ? log : nullptr,
          .zoom = zoom(),
          .are_ports_default = watched_.empty()};
}

std::optional<Zoom> SimulationOptions::zoom() const {
  if (zoom_.empty()) return std::nullopt;
  Zoom zoom;
  if (zoom_ != "failure") zoom.from = with_context("--zoom", [&] { return parse_time(zoom_); });
  if (!zoom_for_.empty()) zoom.length = read_duration("--zoom-for", zoom_for_, "20us");
  // It is all run as packets, and every frame of the watched ports is written down.
  constexpr Time kLongestZoom = 10 * kMillisecond;
  if (zoom.length > kLongestZoom)
    throw InputError("--zoom-for is {}; expected at most {}", zoom_for_, readable_time(kLongestZoom));
  return zoom;
}

std::optional<Result> SimulationOptions::simulate(Scenario& scenario) const {
  if (why_ && std::holds_alternative<Soak>(scenario.work))
    throw InputError("--why needs a job, and a burn-in lasts as long as it is told");
  if (why_ && std::holds_alternative<LongJob>(scenario.work))
    throw InputError("--why explains one step; leave out --for");
  if (!threads_.empty()) thread_budget() = read_int("--threads", threads_, 1, kMostThreads);
  const LevelChoice level = choose_level(scenario, read_fidelity("--fidelity", fidelity_));
  const std::vector<CounterReset> resets = with_context("--reset-counters", [&] {
    return parse_counter_resets(resets_, scenario.system.topology, scenario.sample_interval);
  });
  const std::vector<AlertRule> rules = rules_.empty() ? std::vector<AlertRule>() : read_alert_rules(rules_);
  if (dry_run_) {
    check_runnable(scenario);
    tell_notes(notes_before_running(scenario));
    return std::nullopt;
  }
  Result result = simulate_with_resets(scenario, resets);
  level.explain_in(result);
  if (ProgressBar bar; baseline_ && !result.failure) add_slowdown(scenario, result, audience_with(bar));
  add_times_alone(scenario, result);
  if (!rules.empty()) {
    const Host host(result);
    result.alerts = check_rules(host, host.last_reading(), rules).scores;
  }
  if (why_) add_why(scenario, result);
  return result;
}

ExitStatus SimulationOptions::report(const Result& result, const Presenter& present) const {
  const std::string json = json_ || !out_.empty() ? to_json(result) : "";
  // Saved first, so that a closed pipe cannot cost the result.
  if (!out_.empty()) write_file(out_, json);
  print_text(json_ ? json : present(result));
  return result.succeeded() ? ExitStatus::Done : ExitStatus::JobFailed;
}

ExitStatus SimulationOptions::run(Scenario& scenario, const Presenter& present) const {
  const std::optional<Result> result = simulate(scenario);
  return result ? report(*result, present) : ExitStatus::Done;
}

}  // namespace nvlsim
