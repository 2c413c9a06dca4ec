#include "nvlsim/engine/flow/flow_transport.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

constexpr std::size_t kRememberedLayouts = 256;

template <class Action>
void for_each_receiver(const Transfer& transfer, const TransferGraph& graph, Action action) {
  if (!is_to_all(transfer.kind)) return action(transfer.target);
  for (int position = 0; position < std::ssize(graph.members); ++position) action(position);
}

}  // namespace

/// What all runs of one graph have in common.
struct FlowTransport::Layout {
  /// A pipeline that waits for a member to join.
  struct Gate {
    std::uint32_t pipeline;
    bool needs_notice;  // the member receives, so the news has to reach the source
  };

  explicit Layout(std::shared_ptr<const TransferGraph> shared)
      : graph(std::move(shared)),
        pipelines(find_pipelines(*graph)),
        gates(graph->members.size()),
        gate_counts(pipelines.size()),
        duties(graph->members.size(), 1) {
    for (std::uint32_t n = 0; n < pipelines.size(); ++n) {
      bytes += pipelines[n].bytes;
      for (const Hop& hop : pipelines[n].hops) add(*hop.transfer, n);
    }
  }

  void add(const Transfer& transfer, std::uint32_t pipeline) {
    ++duties[transfer.source];
    add_gate(transfer.source, {pipeline, false});
    const bool waits = transfer.bytes * transfer.repeats > graph->head_start_bytes;
    for_each_receiver(transfer, *graph, [&](int position) {
      if (!is_read(transfer.kind)) ++duties[position];
      if (waits) add_gate(position, {pipeline, true});
    });
  }

  void add_gate(int position, Gate gate) {
    if (position >= std::ssize(gates) - graph->relays) return;
    std::vector<Gate>& own = gates[position];
    if (!own.empty() && own.back().pipeline == gate.pipeline) {
      own.back().needs_notice |= gate.needs_notice;
      return;
    }
    own.push_back(gate);
    ++gate_counts[gate.pipeline];
  }

  std::shared_ptr<const TransferGraph> graph;
  std::vector<Pipeline> pipelines;
  std::vector<std::vector<Gate>> gates;  // by member
  std::vector<int> gate_counts;          // by pipeline
  std::vector<int> duties;               // by member: to join, and each transfer to send or to receive
  double bytes = 0;
};

struct FlowTransport::Run {
  Run(std::shared_ptr<Job> shared_job, std::shared_ptr<Layout> shared_layout)
      : job(std::move(shared_job)),
        layout(std::move(shared_layout)),
        closed_gates(layout->gate_counts),
        ready_at(closed_gates.size()),
        duties(layout->duties),
        done_at(duties.size()),
        members_left(duties.size() - job->graph->relays) {}

  std::shared_ptr<Job> job;
  std::shared_ptr<Layout> layout;
  // By pipeline:
  std::vector<int> closed_gates;
  std::vector<Time> ready_at;
  // By member:
  std::vector<int> duties;
  std::vector<Time> done_at;

  std::size_t members_left;
  double finished_bytes = 0;
};

FlowTransport::FlowTransport(const Scenario& scenario, const FaultSchedule& schedule, RealPorts& ports,
                             JobControl& control, ErrorListener& errors)
    : topology_(scenario.system.topology),
      control_latency_(scenario.parameters().fabric.control_latency),
      request_timeout_(scenario.parameters().gpu.request_timeout),
      control_(control),
      errors_(errors),
      links_(scenario, schedule, ports),
      flows_(scenario, links_) {}

FlowTransport::~FlowTransport() = default;

void FlowTransport::join(const std::shared_ptr<Job>& job, int position, Time now) {
  std::unique_ptr<Run>& run = runs_[job->id];
  if (!run) run = std::make_unique<Run>(job, layout_of(job->graph));
  const Time heard = now + wait_for_news(*job->graph, job->graph->members[position]);
  for (const auto [pipeline, needs_notice] : run->layout->gates[position]) {
    Time& ready_at = run->ready_at[pipeline];
    ready_at = std::max(ready_at, needs_notice ? heard : now);
    if (--run->closed_gates[pipeline] == 0) schedule(ready_at, EventKind::PipelineReady, job->id, pipeline);
  }
  close(*run, position, now);
}

void FlowTransport::set_alarm(DeviceId member, std::uint32_t token, Time at) {
  schedule(at, EventKind::Alarm, static_cast<std::uint32_t>(member), token);
}

double FlowTransport::progress(const Job& job) const {
  const auto found = runs_.find(job.id);
  if (found == runs_.end()) return 0;
  const Run& run = *found->second;
  return (run.finished_bytes + flows_.bytes_under_way(job, now_)) / std::max(1.0, run.layout->bytes);
}

void FlowTransport::saturate(bool saturated, Time now) {
  links_.saturate(saturated, now);
  halt_if_poisoned(now);
}

void FlowTransport::set_format(PortId port, LineFormat format, Time now) {
  links_.set_format(port, format, now);
  flows_.on_links_changed(now);
  halt_if_poisoned(now);
}

void FlowTransport::use_routes(const Routes& routes, Time now) {
  if (failed_) return;
  try {
    flows_.use_routes(routes, now);
  } catch (const Unreachable& unreachable) {
    fail(now, unreachable);
  }
}

Time FlowTransport::next_due() const {
  if (failed_) return kNever;
  return std::min(
      {events_.empty() ? kNever : events_.top().time, links_.next_due(), flows_.next_due(), timeout_due()});
}

/// The flows come last, so that all that happens at one instant shares one rating.
void FlowTransport::step(Time now) {
  now_ = now;
  if (now >= kLatestEnd) {
    fail(now, fmt::format("the job takes longer than {}", readable_time(kLatestEnd)));
  } else if (!events_.empty() && events_.top().time == now) {
    const ScheduledEvent event = events_.top();
    events_.pop();
    dispatch(event);
  } else if (links_.next_due() == now) {
    if (links_.on_due(now)) flows_.on_links_changed(now);
  } else if (flows_.next_due() == now) {
    if (const std::optional<Flow> ended = flows_.step(now)) finish(*ended, now);
  } else {
    halt(now);
    errors_.on_timeout(flows_.oldest_request().from, flows_.oldest_request().target, now);
  }
  halt_if_poisoned(now);
}

Time FlowTransport::timeout_due() const {
  return std::min(kNever, flows_.oldest_request().since + request_timeout_);
}

FlowTransport::Totals FlowTransport::final_totals(Time now) {
  const Ledger& ledger = flows_.settled_ledger(failed_ ? now_ : now);
  Totals totals{ledger.counts(), ledger.delivered()};
  links_.count_saturating_packets(now, totals.ports);
  links_.count_replays(now, totals.ports);
  links_.count_stalls(now, totals.ports);
  return totals;
}

FlowTransport::CountSnapshot FlowTransport::snapshot(Time now) const {
  CountSnapshot snapshot{flows_.counts_until(failed_ ? std::min(now, now_) : now),
                         links_.expected_until(now)};
  links_.count_saturating_packets(now, snapshot.ports);
  links_.count_stalls(now, snapshot.ports);
  return snapshot;
}

void FlowTransport::schedule(Time time, EventKind what, std::uint32_t subject, std::uint32_t detail) {
  events_.push({time, scheduled_++, what, subject, detail});
}

void FlowTransport::dispatch(const ScheduledEvent& event) {
  const auto [now, serial, what, subject, detail] = event;
  if (what == EventKind::Alarm) return client_->on_alarm(static_cast<DeviceId>(subject), detail, now);
  Run& run = *runs_.at(subject);
  if (what == EventKind::MemberDone) {
    const std::shared_ptr<Job> job = run.job;
    if (--run.members_left == 0) runs_.erase(subject);
    return client_->on_job_done(*job, static_cast<int>(detail), now);
  }
  try {
    flows_.begin(*run.job, run.layout->pipelines[detail], now);
  } catch (const Unreachable& unreachable) {
    fail(now, unreachable);
  }
}

std::shared_ptr<FlowTransport::Layout> FlowTransport::layout_of(
    const std::shared_ptr<const TransferGraph>& graph) {
  if (layouts_.size() == kRememberedLayouts) layouts_.clear();
  std::shared_ptr<Layout>& layout = layouts_[graph.get()];
  if (!layout) layout = std::make_shared<Layout>(graph);
  return layout;
}

/// How long a source stands idle until it hears that `member` has joined. Its head start fills that time.
Time FlowTransport::wait_for_news(const TransferGraph& graph, DeviceId member) const {
  double bytes_per_ps = 0;
  for (const PortId port : topology_[member].ports)
    bytes_per_ps += links_.goodput(topology_[port].peer).bytes_per_ps;
  if (bytes_per_ps == 0) return 0;
  const double head_start_ps = static_cast<double>(graph.head_start_bytes) / bytes_per_ps;
  return std::llround(std::max(0.0, static_cast<double>(control_latency_) - head_start_ps));
}

void FlowTransport::finish(const Flow& flow, Time now) {
  Run& run = *runs_.at(flow.job->id);
  run.finished_bytes += flow.pipeline->bytes;
  const double last_departure_ps = flow.last_departure_ps();
  const auto at = [&](double end_ps) {
    return now + std::llround(std::max(0.0, end_ps - last_departure_ps));
  };
  client_->on_sent(*flow.job, flow.began,
                   at(std::ranges::max(flow.endings, {}, &Ending::source_ps).source_ps));
  for (std::size_t n = 0; n < flow.endings.size(); ++n) {
    const Transfer& transfer = *flow.pipeline->hops[n].transfer;
    if (on_transfer) on_transfer(*flow.job, transfer, flow.began, at(flow.endings[n].source_ps));
    close(run, transfer.source, at(flow.endings[n].source_ps));
    if (is_read(transfer.kind)) continue;
    for_each_receiver(transfer, *run.job->graph,
                      [&](int position) { close(run, position, at(flow.endings[n].receiver_ps)); });
  }
}

/// A relay never joins, and so is never done.
void FlowTransport::close(Run& run, int position, Time at) {
  run.done_at[position] = std::max(run.done_at[position], at);
  if (--run.duties[position] == 0)
    schedule(run.done_at[position], EventKind::MemberDone, run.job->id, position);
}

void FlowTransport::halt_if_poisoned(Time now) {
  if (failed_ || !links_.poisoner()) return;
  halt(now);
  errors_.on_poison(topology_.across(*links_.poisoner()), now);
}

void FlowTransport::halt(Time now) {
  now_ = now;
  failed_ = true;
}

void FlowTransport::fail(Time now, const std::string& reason) {
  halt(now);
  control_.fail(now, reason);
}

void FlowTransport::fail(Time now, Unreachable unreachable) {
  halt(now);
  errors_.on_unreachable(unreachable.from, unreachable.target, now);
}

}  // namespace nvlsim
