// All that a run leaves behind. Every view is a function of this; docs/results.md describes it as JSON.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/base/core/counters.h"
#include "nvlsim/base/core/event.h"
#include "nvlsim/data/result/job_record.h"
#include "nvlsim/data/result/samples.h"
#include "nvlsim/data/result/wire_use.h"

namespace nvlsim {

struct CollectiveRecord {
  std::string op;
  std::int64_t size_bytes;
  int gpus;
  std::string algorithm;
  std::string protocol;
  Time start;     // when its last member called it
  Time duration;  // from then until its last member was done
  std::optional<Time> recorded;
  /// Bytes of the members' results that differ from the arithmetic, where the run carried real data.
  std::optional<std::int64_t> wrong_bytes;
  std::string ranks;  // "0-7", or a send's "8 0"; the first release did not store them

  double algorithm_gbytes_per_s() const;
  double bus_gbytes_per_s() const;
};

/// As nccl-tests defines it.
double bus_gbytes_per_s(std::string_view op, int gpus, std::int64_t size_bytes, Time duration);

struct Latency {
  double mean_ns;
  double p50_ns;
  double p99_ns;
  std::optional<double> p999_ns;  // the first release did not store it
};

/// At 95%.
struct Bounds {
  double low;
  double high;
};

/// Whether a run of steady traffic was long enough, by the means of its batches.
struct SteadyState {
  Time duration;
  Time warm_up;
  bool is_settled;
  bool is_saturated;  // so that its latency has no steady value
  std::optional<Bounds> accepted_load;
  std::optional<Bounds> mean_latency_ns;
};

/// The shares of the packets at which a flow's distribution is stored.
constexpr auto kFlowQuantiles = std::to_array({0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999, 0.9999});

struct FlowRecord {
  int source;
  int target;
  double load;
  Count packets;  // that were timed
  double offered_gbytes_per_s;
  double gbytes_per_s;
  bool is_saturated;
  std::optional<Bounds> gbytes_per_s_bounds;
  std::optional<Latency> latency;
  std::optional<Bounds> mean_latency_ns;
  std::vector<double> quantiles_ns;  // as many of kFlowQuantiles as there were packets for
};

/// One of several traces that shared the fabric.
struct JobRecord {
  std::string name;
  std::string gpus;
  std::optional<Time> time;
  std::optional<Time> time_alone;
};

/// The run again, with one limit lifted.
struct Lift {
  std::string lifted;
  std::string change;
  double speedup;
};

struct TrafficRecord {
  Count packets_delivered = 0;
  double accepted_load = 0;
  std::optional<Latency> latency;  // if any packet was timed
  std::optional<SteadyState> steady_state;
};

/// How much of a trace's communication was replayed.
struct CoverageRecord {
  struct Part {
    std::int64_t count;
    std::optional<Time> recorded_time;
  };

  std::string unit;  // of the counts
  Part modelled;
  Part left_out;
  double left_out_share;
  bool is_prediction;
};

struct Integrity {
  Count lost = 0;
  Count duplicated = 0;
  Count reordered = 0;
  Count corrupted = 0;

  Integrity& operator+=(const Integrity& other) {
    return *this = {lost + other.lost, duplicated + other.duplicated, reordered + other.reordered,
                    corrupted + other.corrupted};
  }
  Count total() const { return lost + duplicated + reordered + corrupted; }
  bool intact() const { return total() == 0; }
};

/// Some of a port's counts. One that is unsupported is absent, never 0.
struct CounterView {
  PortCounts values{};
  std::bitset<64> present;  // by position in counter_specs()
  int lanes = 0;            // how long the lists by lane are

  /// The numbers of one counter: a single one, a histogram's, or one for each lane.
  std::span<Count> values_of(const CounterSpec& spec);
};

inline bool is_by_lane(const CounterSpec& spec) { return spec.name.starts_with("lane_"); }

struct PortRecord {
  std::string id;
  std::string peer;
  std::string state;
  int active_lanes;
  double lane_rate_gbps;
  CounterView counters;  // what software would read
  CounterView truth;     // what happened
  std::optional<WireUse> wire_use;
  int wire = 0;  // the [[wire]] whose own keys hold for it, from 1

  /// "gpu3", of "gpu3.link7".
  std::string_view device() const { return std::string_view(id).substr(0, id.find('.')); }
};

/// What a burn-in found on one link.
struct LinkVerdict {
  std::string id;
  std::string peer;
  std::vector<std::string> failings;

  bool passed() const { return failings.empty(); }
};

/// What the sampled level ran as packets.
struct Sampling {
  Count situations;
  Count packets_simulated;
  /// Of the bytes: those that moved in these situations. The others took the rates of similar ones.
  double measured_share;
};

using ParameterValues = std::vector<std::pair<std::string, ParameterValue>>;

/// Links that have the same channel: those of one [[wire]] with keys of its own, or all the others.
struct ChannelRecord {
  int wire;
  bool is_trunk;
  int links;
  ParameterValues own_keys;
  double latency_ns;
  double loss_db;
  double margin_db;         // when idle
  double loaded_margin_db;  // once full load has warmed it
  double ber;               // that the run's sound lanes had
  double pj_per_bit;
};

/// What the fabric's links and switches cost.
struct Cost {
  double energy_j;
  std::optional<double> pj_per_payload_bit;
  // Of the largest port:
  std::optional<std::int64_t> gpu_sram_bytes;
  std::optional<std::int64_t> switch_sram_bytes;
};

struct Slowdown {
  Time healthy_time;
  double ratio;
};

/// How one of the user's rules did against the injected faults.
struct AlertScore {
  std::string rule;
  std::int64_t caught = 0;
  std::int64_t missed = 0;
  std::int64_t harmless = 0;
  std::int64_t false_alarms = 0;
  /// For each caught fault that went on to kill a link or the job: how long before that.
  std::vector<Time> warnings;

  AlertScore& operator+=(const AlertScore& other);
  std::optional<Time> median_warning() const;
};
/// A table, or nothing if there are none.
std::string alerts_table(const std::vector<AlertScore>& scores);

struct HostUsage {
  double cpu_s = 0;
  std::int64_t peak_rss_bytes = 0;
};

struct Result {
  std::optional<std::string> failure;  // why the job failed
  std::string system;
  std::string fidelity;
  std::uint64_t seed = 0;
  Time sim_time = 0;       // the workload
  Time training_time = 0;  // before it
  std::optional<Time> exposed_communication;
  std::optional<Time> recorded_time;
  std::optional<Slowdown> slowdown;
  std::vector<std::string> notes;
  std::vector<CollectiveRecord> collectives;
  TrafficRecord traffic;
  std::optional<Integrity> integrity;  // if it was checked
  std::vector<Event> events;
  ParameterValues parameters;
  std::vector<PortRecord> ports;       // NVLink
  std::vector<PortRecord> host_ports;  // C2C and PCIe
  std::vector<LinkVerdict> burn_in;
  HostUsage host;
  Samples samples;
  std::string gpu_model;       // as nvidia-smi names it
  std::vector<int> gpu_nodes;  // the host of each GPU; early results have neither
  std::optional<CoverageRecord> coverage;
  std::optional<Sampling> sampling;
  std::vector<std::string> outside_flow_range;  // each way in which the flow level left it
  std::vector<ChannelRecord> channels;          // if the user has described any
  std::optional<Cost> cost;
  std::vector<FlowRecord> flows;
  std::vector<JobRecord> jobs;
  std::vector<Lift> why;  // the largest speedup first
  std::optional<LongJobRecord> job;
  std::vector<AlertScore> alerts;

  bool succeeded() const { return !failure && (!integrity || integrity->intact()); }
};

/// The worst first: by the share of their load that they lost, and then by their tails.
std::vector<const FlowRecord*> slowest_flows(const Result& result);

/// "nvlink", "ualink" or "ethernet".
std::string link_protocol_of(const Result& result);

/// Whether all its wrong bits are no more than chance gives a healthy link of the result's.
bool has_only_background_errors(const Result& result, const PortRecord& port);

/// One of `result.ports` as it was at one of the samples.
PortRecord port_at(const Result& result, std::size_t port, std::size_t sample);

constexpr std::int64_t kLargestResultBytes = std::int64_t{2} << 30;

std::string to_json(const Result& result);
/// Throws InputError for text that is not a result, or is one of a newer format.
Result result_from_json(std::string_view text);

/// That the run is no prediction, and why; empty if it is one.
std::string caveat_of(const Result& result);
/// "boot" for an event before the workload.
std::string time_of(const Event& event);
/// For a person: the outcome, the costs, and the ports that have something to tell.
std::string summarize(const Result& result);

}  // namespace nvlsim
