#include "nvlsim/engine/flow/flow_transport.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "nvlsim/engine/flow/limits.h"

namespace nvlsim {
namespace {

/// Those at which its bytes arrive.
template <class Action>
void for_each_taker(const Transfer& transfer, const TransferGraph& graph, Action action) {
  is_read(transfer.kind) ? action(transfer.source) : graph.for_each_receiver(transfer, action);
}

}  // namespace

/// What all runs of one graph have in common.
struct FlowTransport::Layout {
  /// A pipeline that waits for a member to join.
  struct Gate {
    std::uint32_t pipeline;
    bool sends;         // and could have begun at once
    bool needs_notice;  // the member receives, so the news has to reach the source
  };

  /// One member's, and not its last. It also awaits the phase before.
  struct Phase {
    int awaited = 0;
    std::vector<std::uint32_t> followers;  // pipelines
  };

  std::size_t slot(int position, int phase) const { return phase * graph->members.size() + position; }

  explicit Layout(std::shared_ptr<const TransferGraph> shared)
      : graph(std::move(shared)),
        pipelines(find_pipelines(*graph, arena)),
        gates(graph->members.size()),
        gate_counts(pipelines.size()),
        duties(graph->members.size(), 1),
        phases(graph->members.size() * (graph->phases - 1)) {
    for (std::uint32_t n = 0; n < pipelines.size(); ++n) {
      bytes += pipelines[n].bytes;
      for (const Hop& hop : pipelines[n].hops) add(*hop.transfer, n);
      if (pipelines[n].upstream) ++gate_counts[n];
      if (const Transfer& first = *pipelines[n].hops[0].transfer; first.phase > 0) {
        phases[slot(first.source, first.phase - 1)].followers.push_back(n);
        ++gate_counts[n];
      }
    }
  }

  void add(const Transfer& transfer, std::uint32_t pipeline) {
    ++duties[transfer.source];
    add_gate(transfer.source, {pipeline, transfer.phase == 0, false});
    if (transfer.phase < graph->phases - 1)
      for_each_taker(transfer, *graph,
                     [&](int position) { ++phases[slot(position, transfer.phase)].awaited; });
    const bool waits = graph->outlasts_head_start(transfer);
    graph->for_each_receiver(transfer, [&](int position) {
      if (!is_read(transfer.kind)) ++duties[position];
      if (waits) add_gate(position, {pipeline, false, true});
    });
  }

  void add_gate(int position, Gate gate) {
    if (position >= std::ssize(gates) - graph->relays) return;
    std::vector<Gate>& own = gates[position];
    if (!own.empty() && own.back().pipeline == gate.pipeline) {
      own.back().sends |= gate.sends;
      own.back().needs_notice |= gate.needs_notice;
      return;
    }
    own.push_back(gate);
    ++gate_counts[gate.pipeline];
  }

  std::shared_ptr<const TransferGraph> graph;
  PipelineArena arena;
  std::vector<Pipeline> pipelines;
  std::vector<std::vector<Gate>> gates;  // by member
  std::vector<int> gate_counts;          // by pipeline
  std::vector<int> duties;               // by member: to join, and each transfer to send or to receive
  std::vector<Phase> phases;             // by slot()
  double bytes = 0;
};

struct FlowTransport::Run {
  struct Stage {
    int closed_gates;
    Time could_have_begun = kNever;
    Time ready_at = 0;
  };

  /// In a chain, each hop's end waits for that of the one before.
  struct EndedHop {
    Time began;
    HopTimes times;
    Time last_departure;
    bool is_finished = false;
  };

  struct Phase {
    int awaited;
    Time ends_at = 0;
  };

  Run(FlowTransport& owner, std::shared_ptr<Job> shared_job, std::shared_ptr<Layout> shared_layout)
      : transport(owner),
        job(std::move(shared_job)),
        layout(std::move(shared_layout)),
        duties(layout->duties),
        done_at(duties.size()),
        members_left(duties.size() - job->graph->relays) {
    stages.reserve(layout->pipelines.size());
    for (const int gates : layout->gate_counts) stages.push_back({.closed_gates = gates});
    for (const Layout::Phase& phase : layout->phases)
      phases.push_back({phase.awaited + (phases.size() < duties.size() ? 0 : 1)});
  }

  FlowTransport& transport;
  std::shared_ptr<Job> job;
  std::shared_ptr<Layout> layout;
  std::vector<Stage> stages;                     // by pipeline
  std::map<std::uint32_t, EndedHop> ended_hops;  // likewise
  std::vector<Phase> phases;                     // as in the layout
  // By member:
  std::vector<int> duties;
  std::vector<Time> done_at;

  std::size_t members_left;
  double finished_bytes = 0;
};

FlowTransport::FlowTransport(const Context& context)
    : FluidTransport(context),
      scenario_(context.scenario),
      flows_(network_, std::bind_front(&FlowTransport::on_end, this)) {
  drive(flows_);
}

FlowTransport::~FlowTransport() = default;

void FlowTransport::join(const std::shared_ptr<Job>& job, int position, Time now) {
  std::unique_ptr<Run>& run = runs_[job->id];
  if (!run) run = std::make_unique<Run>(*this, job, layouts_.of(job->graph));
  const Time heard = now + wait_for_news(*job->graph, job->graph->members[position]);
  for (const auto [pipeline, sends, needs_notice] : run->layout->gates[position]) {
    const Time at = needs_notice ? heard : now;
    Time& could_have_begun = run->stages[pipeline].could_have_begun;
    if (sends && job->graph->head_start_bytes > 0) could_have_begun = std::min(could_have_begun, at);
    open_gate(*run, pipeline, at);
  }
  close(*run, position, now);
}

double FlowTransport::progress(const Job& job) const {
  const auto found = runs_.find(job.id);
  if (found == runs_.end()) return 0;
  const Run& run = *found->second;
  return (run.finished_bytes + flows_.bytes_under_way(job, now_)) / std::max(1.0, run.layout->bytes);
}

void FlowTransport::describe(Result& result) const {
  result.notes.emplace_back(
      "the flow level follows no single packet, so it has no latencies, queues or integrity check");
  result.outside_flow_range = nvlsim::describe(flows_.departures() | departures_by_settings(scenario_));
  for (const std::string& departure : result.outside_flow_range)
    result.notes.push_back("the flow level left its tested range: " + departure + "; use --fidelity sampled");
}

void FlowTransport::open_gate(Run& run, std::uint32_t pipeline, Time at) {
  Run::Stage& stage = run.stages[pipeline];
  stage.ready_at = std::max(stage.ready_at, at);
  if (--stage.closed_gates == 0)
    post(stage.ready_at, [&run, pipeline](Time now) { run.transport.begin(run, pipeline, now); });
}

void FlowTransport::begin(Run& run, std::uint32_t pipeline, Time now) {
  Pipeline& own = run.layout->pipelines[pipeline];
  flows_.begin(*run.job, own, run.stages.size(), std::min(now, run.stages[pipeline].could_have_begun), now);
  if (!own.downstream) return;
  // The next of a chain can begin with the first chunk, which is taken to have the links to itself.
  std::array claim{Claim{&own, std::numeric_limits<double>::max()}};
  network_.share(claim);
  Service service = network_.delays_of(own.hops[0]);
  // An impaired link may recover at any time, and an early start does no harm, as the end waits for this
  // one's.
  service.byte_ps = uses_impaired_link(network_) ? 0 : 1 / claim[0].bytes_per_ps;
  const Time handover = now + std::llround(first_handover_ps(*own.hops[0].transfer, service));
  Time& could_have_begun = run.stages[*own.downstream].could_have_begun;
  could_have_begun = std::max(could_have_begun, handover);
  open_gate(run, *own.downstream, handover);
}

/// How long a source stands idle until it hears that `member` has joined. Its head start fills that time.
Time FlowTransport::wait_for_news(const TransferGraph& graph, DeviceId member) const {
  double bytes_per_ps = 0;
  for (const PortId port : network_.topology[member].ports)
    bytes_per_ps += network_.links.goodput(network_.topology[port].peer).bytes_per_ps;
  if (bytes_per_ps == 0) return 0;
  const double head_start_ps = static_cast<double>(graph.head_start_bytes) / bytes_per_ps;
  return std::llround(
      std::max(0.0, static_cast<double>(network_.parameters.fabric.control_latency) - head_start_ps));
}

void FlowTransport::on_end(const Flows::Ended& flow, Time now) {
  if (scenario_.samples_outside_flow_range && !flows_.departures().empty())
    return fail(now, "the flow level has left its range");
  Run& run = *runs_.at(flow.job->id);
  if (!flow.pipeline->upstream && !flow.pipeline->downstream) return finish(run, flow, now);
  const auto pipeline = static_cast<std::uint32_t>(flow.pipeline - run.layout->pipelines.data());
  run.ended_hops.emplace(pipeline, Run::EndedHop{flow.began, flow.times, now});
  finish_chain(run, pipeline);
}

/// As far as its hops have ended, from this one on.
void FlowTransport::finish_chain(Run& run, std::uint32_t first) {
  const std::vector<Pipeline>& pipelines = run.layout->pipelines;
  for (std::optional<std::uint32_t> next = first; next && run.ended_hops.contains(*next);) {
    const Pipeline& pipeline = pipelines[*next];
    Run::EndedHop& hop = run.ended_hops.at(*next);
    if (pipeline.upstream) {
      const auto found = run.ended_hops.find(*pipeline.upstream);
      if (found == run.ended_hops.end() || !found->second.is_finished) return;
      const Run::EndedHop& before = found->second;
      const double relay_ps =
          last_relay_ps(*pipelines[*pipeline.upstream].hops[0].transfer, before.times.services[0],
                        *pipeline.hops[0].transfer, hop.times.services[0]);
      hop.last_departure = std::max<Time>(hop.last_departure, before.last_departure + std::llround(relay_ps));
    }
    hop.is_finished = true;
    finish(run, {run.job.get(), &pipeline, hop.began, hop.times}, hop.last_departure);
    next = pipeline.downstream;
  }
}

void FlowTransport::finish(Run& run, const Flows::Ended& flow, Time last_departure) {
  const std::vector<Ending>& endings = flow.times.endings;
  run.finished_bytes += flow.pipeline->bytes;
  const double last_departure_ps = flow.times.last_departure_ps();
  const auto at = [&](double end_ps) {
    return last_departure + std::llround(std::max(0.0, end_ps - last_departure_ps));
  };
  client_->on_sent(*flow.job, flow.began, at(std::ranges::max(endings, {}, &Ending::source_ps).source_ps));
  for (std::size_t n = 0; n < endings.size(); ++n) {
    const Transfer& transfer = *flow.pipeline->hops[n].transfer;
    if (on_transfer) on_transfer(*flow.job, transfer, flow.began, at(endings[n].source_ps));
    for_each_taker(transfer, *run.job->graph, [&](int position) {
      count_for_phase(run, position, transfer.phase, at(endings[n].receiver_ps));
    });
    close(run, transfer.source, at(endings[n].source_ps));
    if (is_read(transfer.kind)) continue;
    run.job->graph->for_each_receiver(
        transfer, [&](int position) { close(run, position, at(endings[n].receiver_ps)); });
  }
}

void FlowTransport::count_for_phase(Run& run, int position, int number, Time at) {
  for (; number < run.job->graph->phases - 1; ++number) {
    const std::size_t slot = run.layout->slot(position, number);
    Run::Phase& phase = run.phases[slot];
    at = phase.ends_at = std::max(phase.ends_at, at);
    if (--phase.awaited > 0) return;
    for (const std::uint32_t pipeline : run.layout->phases[slot].followers) open_gate(run, pipeline, at);
  }
}

/// A relay never joins, and so is never done.
void FlowTransport::close(Run& run, int position, Time at) {
  run.done_at[position] = std::max(run.done_at[position], at);
  if (--run.duties[position] > 0) return;
  post(run.done_at[position], [this, &run, position](Time now) {
    const std::shared_ptr<Job> job = run.job;
    if (--run.members_left == 0) runs_.erase(job->id);
    client_->on_job_done(*job, position, now);
  });
}

}  // namespace nvlsim
