#include "nvlsim/engine/simulation/long_job.h"

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/raw_bytes.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/result/packed.h"
#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/engine/flow/limits.h"
#include "nvlsim/engine/simulation/level_choice.h"
#include "nvlsim/engine/simulation/run_features.h"
#include "nvlsim/engine/simulation/simulation.h"
#include "nvlsim/engine/simulation/step_lab.h"
#include "nvlsim/engine/simulation/zoom.h"

namespace nvlsim {
namespace {

void check_against_step(const Scenario& scenario, Time step_time) {
  constexpr double kMostCheckpoints = 2e6;
  const Time duration = *scenario.duration();
  if (step_time == 0) throw InputError("--for needs a step that takes time, and the trace has none");
  if (duration < step_time)
    throw InputError("--for is {}; expected at least one step, which takes {}", exact_time(duration),
                     readable_time(step_time));
  const JobParameters& job = scenario.parameters().job;
  const Time cycle = later_by(std::max(job.checkpoint_interval, step_time), job.checkpoint_time);
  if (job.checkpoint_interval > 0 && in_units(duration, cycle) > kMostCheckpoints) {
    throw InputError("job.checkpoint_interval is {}, which makes {:.0f} checkpoints; expected at most {:.0f}",
                     exact_time(job.checkpoint_interval), in_units(duration, cycle), kMostCheckpoints);
  }
}

/// What only the step's own result knows.
void add_step(const Scenario& scenario, const Result& step, Result& result) {
  const auto level_of = [](const LongJobRecord::State& state) {
    return read_fidelity("fidelity", state.fidelity);
  };
  const std::vector<LongJobRecord::State>& states = result.job->states;
  result.fidelity = states.empty() ? step.fidelity : std::ranges::max(states, {}, level_of).fidelity;
  result.coverage = step.coverage;
  const auto notes_on_unread = [&](Scenario run) {
    run.fidelity = *read_fidelity("fidelity", step.fidelity);
    return notes_on_unread_settings(run.system, features_of_run(run, &step));
  };
  // The job reads settings that its step alone does not.
  const std::vector<std::string> unread_by_step = notes_on_unread(step_scenario(scenario, {}));
  std::vector<std::string> notes;
  std::ranges::copy_if(step.notes, std::back_inserter(notes), [&](const std::string& note) {
    return std::ranges::count(unread_by_step, note) == 0 && std::ranges::count(result.notes, note) == 0;
  });
  std::ranges::move(notes_on_unread(scenario), std::back_inserter(result.notes));
  result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
  result.host = host_usage();
}

/// The faults as they were, with the replacements that the run made.
std::vector<Fault> faults_between(const Scenario& scenario, const Result& result, Time from, Time until,
                                  FabricState& state) {
  const Topology& topology = scenario.system.topology;
  FaultSchedule schedule(scenario.faults, topology, scenario.parameters(), scenario.seed);
  for (const Event& event : result.events) {
    if (event.kind == "replaced")
      schedule.cure(std::ranges::find(topology.ports, event.place, &Port::name)->peer, event.time);
  }
  // The state has to give only the noise that heat has made.
  for (FabricState::Direction& direction : state.impaired) {
    if (!schedule.heat(topology[direction.sender].peer)) direction.conditions = {};
  }
  return schedule.excerpt(from, until);
}

/// Runs the step that the job was in, with the faults at their times within it.
void zoom_in(const Scenario& aimed, bool seeks_failure, JobMoment moment, Result& result,
             const Audience& audience) {
  const Zoom& zoom = *aimed.probes.zoom;
  const Time into_step = moment.into_step.value_or(std::min(*zoom.from, zoom.length));
  const Time step_start = *zoom.from - into_step;
  const std::vector<Fault> faults =
      faults_between(aimed, result, step_start, *zoom.from + zoom.length, moment.state);
  Scenario step = step_scenario(aimed, moment.state);
  step.faults.insert(step.faults.end(), faults.begin(), faults.end());
  if (!moment.into_step) step.work = SyntheticTraffic{.pattern = "idle", .duration = into_step + zoom.length};
  step.probes = aimed.probes;
  // Errors bring a link down only while it sends, which the step itself has to show.
  step.probes.zoom->from = seeks_failure ? std::nullopt : std::optional(into_step);
  step.probes.zoom->otherwise_from = into_step;
  choose_level(step, std::get<LongJob>(aimed.work).step_level);
  const Result zoomed = simulate(step, {.on_long_run = audience.on_long_run});
  result.notes.push_back(fmt::format("in the {} that began at {}, {}",
                                     moment.into_step ? "step" : "idle stretch", readable_instant(step_start),
                                     zoomed.notes.back()));
}

}  // namespace

void check_long_job(const Scenario& scenario) {
  const auto& job = std::get<LongJob>(scenario.work);
  if (!job.step.workload.jobs.empty())
    throw InputError("--for repeats one job's step; expected one trace, without @GPUS");
  if (!scenario.rtl_ports.empty())
    throw InputError("--rtl cannot follow a job for --for, whose ports carry no frames");
  if (!scenario.probes.timeline_file.empty()) throw InputError("--timeline shows one step; leave out --for");
  if (const std::string obstacle = sampling_obstacle(scenario); !obstacle.empty())
    throw InputError("--for runs its steps as flows, but {}", obstacle);
  const DrainPolicy checked(scenario);
  Scenario step = step_scenario(scenario, {});
  choose_level(step, job.step_level);
  check_runnable(step);
}

Result run_long_job(const Scenario& scenario, const Audience& audience) {
  StepLab lab(scenario, audience);
  if (Result step = lab.healthy(); step.failure) {
    step.failure = "the job can never make progress, as its step fails without any fault: " + *step.failure;
    return step;
  }
  check_against_step(scenario, lab.healthy().sim_time);

  Scenario unwatched = scenario;
  unwatched.probes = {.zoom = scenario.probes.zoom};
  ProbeFiles no_files({});
  std::optional<Simulation> simulation;
  const auto work = [&](const Ask& ask) {
    simulation.emplace(unwatched, no_files, Fabric::Callers::None, StepLab::source_behind(ask));
    simulation->tell_progress(audience.on_progress);
    simulation->run();
    Result result = simulation->finish();
    const std::optional<Scenario> aimed = scenario.probes.zoom ? aim_zoom(scenario, result) : std::nullopt;
    std::string bytes = pack(result);
    if (!aimed) return bytes;
    const JobMoment moment = simulation->long_job().moment_at(*aimed->probes.zoom->from);
    append_raw(bytes, moment.into_step);
    return bytes + pack(moment.state);
  };
  const std::string bytes = run_in_child(work, std::bind_front(&StepLab::answer, &lab));
  std::string_view packed = bytes;
  Result result = unpack(packed);
  add_step(scenario, lab.healthy(), result);
  if (packed.empty()) return result;
  JobMoment moment;
  take_raw(packed, moment.into_step);
  moment.state = unpack_state(packed);
  zoom_in(*aim_zoom(scenario, result), !scenario.probes.zoom->from, std::move(moment), result, audience);
  return result;
}

}  // namespace nvlsim
