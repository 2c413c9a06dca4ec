// Everything that one run needs, as plain values.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/faults/fault.h"
#include "nvlsim/data/scenario/system.h"
#include "nvlsim/data/trace/workload.h"

namespace nvlsim {

enum class Fidelity : std::uint8_t { Bit, Packet, Sampled, Flow };
constexpr bool has_frames(Fidelity level) { return level <= Fidelity::Packet; }
const std::vector<std::string>& fidelity_names();

enum class Algorithm : std::uint8_t { Auto, Ring, Tree, Nvls, OneShot, TwoShot, Multimem };
const std::vector<std::string>& algorithm_names();

enum class Protocol : std::uint8_t { Auto, Simple, Ll, Ll128 };
const std::vector<std::string>& protocol_names();

/// Whether each GPU has a host thread or process of its own, one thread drives several, or a CUDA graph
/// replays the calls.
enum class Launch : std::uint8_t { PerGpu, SingleThread, Graph };
const std::vector<std::string>& launch_names();

/// Whose kernels run. Auto is those that the trace names, and else NCCL's.
enum class Library : std::uint8_t { Auto, Nccl, Vllm, Trtllm };
const std::vector<std::string>& library_names();

/// How sends are made where no NCCL is involved.
struct PlainCopy {
  bool by_copy_engine;  // or by a kernel that is running already
  bool reads;           // the sender fetches the bytes from its peer
};

/// Posted writes from one GPU to another, offered at random times.
struct TrafficFlow {
  struct Size {
    int bytes;
    double weight;
  };

  int source;
  int target;
  double load;              // of all the source's links
  std::vector<Size> sizes;  // of which each packet draws one
  int burst = 1;            // packets that are offered together
  Time start = 0;
  Time end = kNever;

  bool is_timed() const { return start > 0 || end != kNever; }
};

struct SyntheticTraffic {
  std::string pattern = "uniform";
  double load = 0.5;  // the share of each link's flit rate that is offered, headers included
  int payload_bytes = 256;
  Time duration = 150 * kMicrosecond;
  double read_share = 0;           // the rest are posted writes
  double hot_share = 0.25;         // of a hotspot's packets that go to GPU 0
  std::vector<TrafficFlow> flows;  // in place of the pattern
  std::vector<std::string> notes;  // on their file
  /// `duration` is only the first to try.
  bool runs_until_settled = false;
  /// By GPU: what a load of 1 is, where that is not the rate of its links.
  std::vector<double> full_flits_per_ps;
};

struct CollectiveWork {
  Workload workload;
  Algorithm algorithm = Algorithm::Auto;
  /// As in a benchmark: a step starts only when every rank has finished the one before.
  bool lockstep = false;
  Protocol protocol = Protocol::Auto;
  Launch launch = Launch::PerGpu;
  int gpus_per_thread = kMaxEndpoints;  // at most, with Launch::SingleThread
  Library library = Library::Auto;
  std::optional<PlainCopy> plain_copy;
  /// The links that were missing when it was planned, if not those that are missing at the start.
  std::optional<std::vector<PortId>> planned_without;
};

/// A step, over and over, with checkpoints and restarts.
struct LongJob {
  CollectiveWork step;
  Time duration;
  std::optional<Fidelity> step_level;  // none for auto
};

/// A burn-in's load: each link carries all that it can both ways, whatever becomes of the others.
struct Soak {
  Time duration;
};

/// The stretch of a run that its probes show.
struct Zoom {
  std::optional<Time> from;  // the workload's start; none for the run-up to the first failure
  Time length = 20 * kMicrosecond;
  bool as_bits = false;                // where the rest is sampled
  std::optional<Time> otherwise_from;  // if there is no failure
};

/// Views that are written while the simulation runs.
struct Probes {
  std::vector<PortId> ports;  // for the next two
  std::string vcd_file;
  std::FILE* packet_log = nullptr;
  std::string timeline_file;
  std::optional<Zoom> zoom;
  bool are_ports_default = false;
};

struct Scenario {
  System system;
  std::variant<SyntheticTraffic, CollectiveWork, Soak, LongJob> work;
  std::vector<Fault> faults;
  Fidelity fidelity = Fidelity::Packet;
  std::uint64_t seed = 1;
  Probes probes;
  Time sample_interval = 0;       // 0 for no samples
  std::vector<PortId> rtl_ports;  // whose link layer is Verilated RTL; ascending
  /// A run at the flow level that leaves its tested range is made again, at the sampled level.
  bool samples_outside_flow_range = false;

  const Parameters& parameters() const { return system.parameters.values(); }
  const LinkParameters& link(PortId port) const { return system.link(port); }
  /// Whether any link makes errors without a fault, beyond those that FEC is sure to correct.
  bool has_noisy_links() const { return std::ranges::any_of(parameters().links, is_noisy); }
  /// The work, or a long job's step. Null for any other.
  const CollectiveWork* collectives() const {
    const auto* job = std::get_if<LongJob>(&work);
    return job != nullptr ? &job->step : std::get_if<CollectiveWork>(&work);
  }
  /// Of work that lasts as long as it is told.
  std::optional<Time> duration() const;
  bool carries_bits() const { return fidelity == Fidelity::Bit || (probes.zoom && probes.zoom->as_bits); }
};

/// load_system(), with every `auto` resolved.
System load_resolved_system(const std::string& name_or_file, const std::vector<std::string>& settings = {});

/// Whether it is synthetic traffic, and neither that nor a fault changes as time goes by.
bool is_stationary(const Scenario& scenario);

/// A burn-in or an idle fabric has no job for a dead link to end, so it goes on unless the user has asked
/// otherwise.
void outlast_dead_links(System& system);

/// Throws InputError if the parts do not fit together.
void check(const Scenario& scenario);

/// Throws InputError, which names `user` and the key that it cannot follow.
void require_nvlink_format(const LinkParameters& link, std::string_view user);

/// Whether the switches can multicast to and reduce over the GPUs.
bool has_sharp(const System& system);

}  // namespace nvlsim
