#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostRows = 12;
constexpr double kLeastShownShare = 0.0005;

std::string more(std::size_t count, std::string_view what) {
  return count > kMostRows ? fmt::format("  and {} more {}, which --json lists\n", count - kMostRows, what)
                           : "";
}

std::string outcome(const Result& result) {
  const std::string caveat = caveat_of(result);
  std::string text =
      fmt::format("{}, {} level, seed {}: ", printable(result.system), result.fidelity, result.seed);
  text += result.failure
              ? fmt::format("FAILED after {}: {}\n", readable_time(result.sim_time), *result.failure)
              : fmt::format("completed in {}{}{}\n", readable_time(result.sim_time),
                            caveat.empty() ? "" : ", but ", caveat);
  if (result.job) text += summarize_job(*result.job, result.sim_time);
  if (result.slowdown) {
    text += fmt::format("Without the faults: {}, so the slowdown is {:.3f}\n",
                        readable_time(result.slowdown->healthy_time), result.slowdown->ratio);
  }
  if (result.exposed_communication) {
    text +=
        fmt::format("Communication that no compute hid: {}\n", readable_time(*result.exposed_communication));
  }
  if (result.recorded_time)
    text += fmt::format("Recorded in the trace: {}\n", readable_time(*result.recorded_time));
  for (const std::string& note : result.notes) text += fmt::format("Note: {}\n", printable(note));
  return text;
}

std::string operations(const Result& result) {
  struct Row {
    CollectiveRecord total;
    int count = 0;
  };
  std::map<std::tuple<std::string, int, std::string>, Row> rows;
  for (const CollectiveRecord& record : result.collectives) {
    Row& row = rows.try_emplace({record.op, record.gpus, record.algorithm}, Row{record}).first->second;
    if (row.count++ == 0) continue;
    row.total.size_bytes += record.size_bytes;
    row.total.duration += record.duration;
    row.total.recorded = row.total.recorded && record.recorded
                             ? std::optional(*row.total.recorded + *record.recorded)
                             : std::nullopt;
  }
  if (rows.empty()) return "";
  const bool recorded =
      std::ranges::any_of(rows, [](const auto& row) { return row.second.total.recorded.has_value(); });
  std::string text =
      fmt::format("\n{:<15}{:>5}  {:<10}{:>6}{:>12}{:>11}{:>12}{}\n", "operation", "GPUs", "algorithm",
                  "count", "bytes", "time", "busbw GB/s", recorded ? "   recorded" : "");
  for (const auto& [key, row] : rows) {
    const CollectiveRecord& total = row.total;
    text += fmt::format("{:<15}{:>5}  {:<10}{:>6}{:>12}{:>11}{:>12.1f}{}\n", total.op, total.gpus,
                        total.algorithm, row.count, readable_size(total.size_bytes),
                        readable_time(total.duration), total.bus_gbytes_per_s(),
                        total.recorded ? fmt::format("{:>11}", readable_time(*total.recorded)) : "");
  }
  return text;
}

std::string flows(const Result& result) {
  if (result.flows.empty()) return "";
  constexpr std::string_view kRow = "{:<22}{:>9}{:>9}{:>18}{:>9}{:>9}{:>9}{}\n";
  std::string text = '\n' + fmt::format(kRow, "flow, slowest first", "offered", "GB/s", "latency, mean ns",
                                        "p50", "p99", "p99.9", "");
  const std::vector<const FlowRecord*> slowest = slowest_flows(result);
  for (const FlowRecord* flow : std::span(slowest).first(std::min(kMostRows, slowest.size()))) {
    const Latency latency = flow->latency.value_or(Latency{});
    const auto ns = [&](double value) { return flow->latency ? fmt::format("{:.0f}", value) : "-"; };
    text += fmt::format(kRow, fmt::format("gpu{} to gpu{}", flow->source, flow->target),
                        fmt::format("{:.1f}", flow->offered_gbytes_per_s),
                        fmt::format("{:.1f}", flow->gbytes_per_s), ns(latency.mean_ns), ns(latency.p50_ns),
                        ns(latency.p99_ns), ns(latency.p999_ns.value_or(0)),
                        flow->is_saturated ? "  saturated" : "");
  }
  return text + more(slowest.size(), "flows");
}

std::string jobs(const Result& result) {
  std::string text;
  for (const JobRecord& job : result.jobs) {
    text += fmt::format("Job {} on GPUs {}: {}", printable(job.name), job.gpus,
                        job.time ? readable_time(*job.time) : "did not end");
    if (job.time && job.time_alone)
      text += fmt::format(", and {} alone, so its slowdown is {:.3f}", readable_time(*job.time_alone),
                          in_units(*job.time, *job.time_alone));
    text += '\n';
  }
  return text;
}

std::string why(const Result& result) {
  std::string text = result.why.empty() ? "" : "\nWhy, by the speedup with one limit lifted:\n";
  for (const Lift& lift : result.why)
    text += fmt::format("{:>8.3f}  {:<14}  {}\n", lift.speedup, printable(lift.lifted), lift.change);
  return text;
}

std::string packets(const Result& result) {
  const TrafficRecord& traffic = result.traffic;
  std::string text = fmt::format("\nPackets: {} delivered, accepted load {:.3f}", traffic.packets_delivered,
                                 traffic.accepted_load);
  if (const std::optional<Latency>& latency = traffic.latency) {
    text += fmt::format(", latency {:.0f} ns (median {:.0f}, p99 {:.0f})", latency->mean_ns, latency->p50_ns,
                        latency->p99_ns);
  }
  if (const std::optional<SteadyState>& state = traffic.steady_state;
      state && state->is_settled && state->accepted_load) {
    text +=
        fmt::format("\nSteady over {}, with 95% intervals: accepted load {:.3f} to {:.3f}",
                    readable_time(state->duration), state->accepted_load->low, state->accepted_load->high);
    if (state->mean_latency_ns)
      text += fmt::format(", mean latency {:.1f} to {:.1f} ns", state->mean_latency_ns->low,
                          state->mean_latency_ns->high);
  }
  if (!result.integrity) return text + "\nIntegrity: not checked\n";
  const Integrity& found = *result.integrity;
  return text + (found.intact()
                     ? "\nIntegrity: nothing lost, duplicated, reordered or corrupted\n"
                     : fmt::format("\nIntegrity: {} LOST, {} DUPLICATED, {} REORDERED, {} CORRUPTED\n",
                                   found.lost, found.duplicated, found.reordered, found.corrupted));
}

std::string wire_uses(const Result& result) {
  const GpuWireUse gpus = gpu_wire_use(result);
  const PortRecord* busiest = busiest_port(result);
  if (gpus.gpus == 0 || busiest == nullptr) return "";
  const WireUse& port = *busiest->wire_use;
  const auto row = [&](std::string_view label, double of_gpu, double of_port) {
    return fmt::format("  {:<24}{:>9.1f}{:>7.1f}%{:>19.2f}{:>7.1f}%\n", label, of_gpu,
                       100 * of_gpu / gpus.mean.wire, of_port, 100 * of_port / port.wire);
  };
  std::string text = fmt::format("\n{:<28}{:>15}{:>27}\n", "Where the bandwidth went", "mean GPU, GB/s",
                                 "busiest: " + busiest->id);
  for (std::size_t n = 0; n < kWireParts.size(); ++n) {
    if (std::max(gpus.mean.parts[n] / gpus.mean.wire, port.parts[n] / port.wire) >= kLeastShownShare)
      text += row(kWireParts[n].label, gpus.mean.parts[n], port.parts[n]);
  }
  return text + row("wire rate, one direction", gpus.mean.wire, port.wire);
}

/// What is out of the ordinary at a port, as software would read it. A port without registers shows the
/// truth.
std::vector<std::string> remarks(const Result& result, const PortRecord& port) {
  std::vector<std::string> found;
  if (port.state != "active") found.push_back(port.state);
  if (port.active_lanes > 0 && port.active_lanes < port.truth.lanes) {
    found.push_back(fmt::format("{} of {} lanes", port.active_lanes, port.truth.lanes));
  }
  const CounterView& shown = port.counters.present.any() ? port.counters : port.truth;
  PortCounts read = shown.values;
  PortCounts truth = port.truth.values;
  for (std::size_t n = 0; n < counter_specs().size(); ++n) {
    const CounterSpec& spec = counter_specs()[n];
    const std::span<Count> value = spec.values(read);
    if (!shown.present[n] || spec.shown_in.group != CounterGroup::Errors || value.size() > 1 || value[0] == 0)
      continue;
    if (spec.name == "pre_fec_errors" && has_only_background_errors(result, port)) continue;
    const Count real = spec.values(truth)[0];
    found.push_back(fmt::format("{} {}{}", spec.name, value[0],
                                real > value[0] ? fmt::format(" (in truth {})", real) : ""));
  }
  return found;
}

std::string counters(const Result& result) {
  std::string rows;
  std::size_t remarkable = 0;
  for (const PortRecord& port : result.ports) {
    const std::vector<std::string> found = remarks(result, port);
    if (!found.empty() && ++remarkable <= kMostRows) {
      rows += fmt::format("  {:<16} to {:<16} {}\n", port.id, port.peer, join(found, ", "));
    }
  }
  if (result.ports.empty()) return "";
  if (remarkable == 0) {
    const bool has_background = std::ranges::any_of(
        result.ports, [](const PortRecord& port) { return port.truth.values.bit_errors > 0; });
    return fmt::format("Counters: no errors on any of {} ports{}\n", result.ports.size(),
                       has_background ? ", but for the few that FEC corrects on healthy lanes" : "");
  }
  return fmt::format("\nCounters, on {} of {} ports:\n{}{}", remarkable, result.ports.size(), rows,
                     more(remarkable, "ports"));
}

std::string channels(const Result& result) {
  std::string text;
  for (const ChannelRecord& channel : result.channels) {
    text += fmt::format(
        "Channel of {} {}{}: {:.0f} ns, margin {:.1f} dB ({:.1f} warm), BER {:.1e}, {:.1f} pJ/bit\n",
        channel.links, channel.is_trunk ? "trunks" : "links",
        channel.wire > 0 ? fmt::format(" of wire {}", channel.wire) : "", channel.latency_ns,
        channel.margin_db, channel.loaded_margin_db, channel.ber, channel.pj_per_bit);
  }
  return text;
}

std::string cost(const Result& result) {
  if (!result.cost) return "";
  std::string text = fmt::format("Cost: {:.3g} J", result.cost->energy_j);
  if (const std::optional<double> per_bit = result.cost->pj_per_payload_bit)
    text += fmt::format(", or {:.1f} pJ for each bit of payload", *per_bit);
  for (const auto& [device, bytes] :
       {std::pair("GPU", result.cost->gpu_sram_bytes), {"switch", result.cost->switch_sram_bytes}}) {
    if (bytes) text += fmt::format("; {} KiB in a {} port", (*bytes + 512) / 1024, device);
  }
  return text + '\n';
}

std::string stalls(const Result& result) {
  std::vector<std::string> worst;
  for (const auto& [cause, stall] : {std::pair("credits", &PortCounts::credit_stall_ps),
                                     {"the replay buffer", &PortCounts::replay_stall_ps},
                                     {"arbitration", &PortCounts::arbitration_stall_ps}}) {
    const auto stalled = [stall = stall](const PortRecord& port) {
      return static_cast<Time>(port.truth.values.*stall);
    };
    const auto port = std::ranges::max_element(result.ports, {}, stalled);
    if (port == result.ports.end() || stalled(*port) <= result.sim_time / 100) continue;
    worst.push_back(fmt::format("{} waited {} for {}", port->id, readable_time(stalled(*port)), cause));
  }
  return worst.empty() ? "" : fmt::format("Longest stalls: {}\n", join(worst, "; "));
}

std::string events(const Result& result) {
  if (result.events.empty()) return "";
  std::string text = "\nEvents:\n";
  const std::span shown = std::span(result.events).first(std::min(kMostRows, result.events.size()));
  std::size_t width = 9;
  for (const Event& event : shown) width = std::max(width, time_of(event).size());
  for (const Event& event : shown) {
    text += fmt::format("  {:>{}}  {:<16} {}: {}\n", time_of(event), width, printable(event.place),
                        event.kind, event.detail);
  }
  return text + more(result.events.size(), "events");
}

}  // namespace

std::string caveat_of(const Result& result) {
  if (!result.coverage || result.coverage->is_prediction) return "";
  return fmt::format("this is no prediction: {:.0f}% of the trace's communication was left out",
                     100 * result.coverage->left_out_share);
}

std::string time_of(const Event& event) { return event.time < 0 ? "boot" : readable_instant(event.time); }

std::string summarize(const Result& result) {
  return outcome(result) + jobs(result) + why(result) + operations(result) + flows(result) +
         wire_uses(result) + packets(result) + stalls(result) + channels(result) + cost(result) +
         counters(result) + events(result) + alerts_table(result.alerts);
}

}  // namespace nvlsim
