#include "nvlsim/engine/simulation/why.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/data/scenario/auto_parameters.h"
#include "nvlsim/engine/simulation/reruns.h"
#include "nvlsim/hardware/traffic/load.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostFaultsAlone = 16;
constexpr int kBufferFactor = 64;
constexpr int kLatencyFactor = 4;

Parameters& parameters_of(Scenario& scenario) { return scenario.system.parameters.values(); }

void scale(int& flits, double factor, int least = 1) {
  flits = static_cast<int>(std::clamp<double>(std::ceil(flits * factor), least, kLargestBufferFlits));
}

void scale_credits(LinkParameters& link, double factor) {
  scale(link.credits.headers, factor);
  scale(link.credits.data_flits, factor, link.framing.max_payload_bytes / kFlitBytes);
}

void scale_replay_depth(LinkParameters& link, double factor) {
  const int least = longest_packet_flits(link.framing.max_payload_bytes) + 1;
  scale(link.replay.depth_flits, factor, least);
  scale(link.replay.reorder_flits, factor, least);
}

void scale_output_buffers(Parameters& parameters, double factor) {
  const int least = 2 * longest_packet_flits(parameters.link.framing.max_payload_bytes);
  for (int* flits : {&parameters.gpu.output_buffer_flits, &parameters.nvswitch.output_buffer_flits})
    scale(*flits, factor, std::min(*flits, least));
}

/// Gives the links of one kind that no fault touches wires of their own, with lanes of twice the rate.
void double_sound_lanes(System& system, LinkKind kind, const std::vector<Fault>& faults) {
  constexpr int kNewWires = 1 << 20;
  constexpr double kFastestGbps = 1000;
  Topology& topology = system.topology;
  std::set<PortId> faulty;
  for (const Fault& fault : faults) {
    for (const PortId port : fault.channels) faulty.insert({port, topology[port].peer});
  }
  std::map<int, std::uint16_t> faster_classes;
  for (Port& port : topology.ports) {
    if (port.kind != kind || faulty.contains(port.peer)) continue;
    const auto [faster, is_new] = faster_classes.try_emplace(port.link_class, topology.link_classes.size());
    if (is_new) {
      LinkClass links = topology.link_classes[port.link_class];
      const LinkParameters link = link_as_set(system, links.wire);
      WireSettings own = links.wire == 0 ? WireSettings() : system.wires.at(links.wire);
      own.texts["link.lane_rate_gbps"] = fmt::format("{}", std::min(kFastestGbps, 2 * link.lane_rate_gbps));
      own.texts["link.rated_gbps"] = fmt::format("{}", std::min(kFastestGbps, 2 * link.rated_gbps));
      own.texts["link.advertised_GBps"] = fmt::format("{}", link.advertised_gbytes_per_s);
      system.wires[links.wire += kNewWires] = own;
      topology.link_classes.push_back(links);
    }
    port.link_class = faster->second;
  }
}

/// Buffers that are `auto` grow with the links, and those that the user has sized do not. A crossbar keeps up
/// with them, unless it is itself under suspicion.
void speed_up_links(Scenario& scenario, LinkKind kind) {
  System& system = scenario.system;
  const Parameters before = system.parameters.values();
  system.parameters = system.as_set;
  double_sound_lanes(system, kind, scenario.faults);
  resolve_parameters(system);
  Parameters& after = system.parameters.values();
  after.fabric = before.fabric;
  const auto is_set = [&](const char* key) { return system.user_keys.contains(key); };
  if (std::ranges::any_of(std::array{"switch.queueing", "switch.arbiter", "switch.iterations",
                                     "switch.arbitration_interval", "switch.speedup"},
                          is_set)) {
    after.nvswitch.speedup *= after.flit_ps / before.flit_ps;
    after.nvswitch.arbitration_interval = before.nvswitch.arbitration_interval;
  }
}

/// Buffers shrink with their loops, so that one that was too small stays so.
void shorten_latencies(Parameters& p) {
  const auto shorten = [](Time& latency) {
    latency = std::max(std::min(latency, kNanosecond), latency / kLatencyFactor);
  };
  const Parameters before = p;
  for (Time* latency :
       {&p.gpu.latency, &p.nvswitch.latency, &p.pcie.latency, &p.window, &p.gpu.entry_latency})
    shorten(*latency);
  scale_output_buffers(p, 1.0 / kLatencyFactor);
  for (LinkParameters& link : p.links) {
    const Time old_trip = ack_round_trip(link, full_format(link));
    shorten(link.latency);
    shorten(link.fec.latency);
    const Time trip = ack_round_trip(link, full_format(link));
    scale_replay_depth(link, in_units(trip, old_trip));
    scale_credits(link, in_units(trip + p.gpu.latency, old_trip + before.gpu.latency));
  }
}

void perfect_the_arbiter(SwitchParameters& nvswitch) {
  nvswitch.queueing = Queueing::Voq;
  nvswitch.arbiter = "islip";
  nvswitch.iterations = 4;
  nvswitch.speedup = 4;
  nvswitch.arbitration_interval = 0;
}

void free_the_kernels(Parameters& p) {
  p.nccl.kernel_limits = false;
  p.nccl.launch_time = p.gpu.copy_start_time =
      std::min({p.nccl.launch_time, p.gpu.copy_start_time, 2 * p.window});
  for (Time* launch : {&p.inference.launch_time, &p.experts.launch_time})
    *launch = std::min(*launch, 2 * p.window);
  p.gpu.copy_gbytes_per_s *= kBufferFactor;
}

class Trials {
 public:
  explicit Trials(Scenario base) : base_(std::move(base)) {}

  template <class Edit>
  void add(std::string lifted, std::string change, Edit edit) {
    edit(scenarios.emplace_back(base_));
    lifts.push_back({std::move(lifted), std::move(change)});
  }
  template <class Edit>
  void add_for_each_link(std::string lifted, std::string change, Edit edit) {
    add(std::move(lifted), std::move(change),
        [&](Scenario& each) { std::ranges::for_each(parameters_of(each).links, edit); });
  }

  void add_faults() {
    const std::vector<Fault>& faults = base_.faults;
    if (faults.size() > kMostFaultsAlone) {
      add("faults", fmt::format("without all {}", faults.size()),
          [](Scenario& each) { each.faults.clear(); });
    } else {
      for (std::ptrdiff_t n = 0; n < std::ssize(faults); ++n) {
        add(fmt::format("fault {} {}", fault_kind_names()[index(faults[n].kind)], faults[n].target),
            "without it", [n](Scenario& each) { each.faults.erase(each.faults.begin() + n); });
      }
    }
    if (base_.has_noisy_links())
      add_for_each_link("bit_errors", "sound lanes make none", [](LinkParameters& link) { link.ber = 0; });
  }

  void add_links() {
    const Topology& topology = base_.system.topology;
    if (topology.count(LinkKind::Pcie) > 0)
      add("pcie", "twice the lanes", [](Scenario& each) { parameters_of(each).pcie.lanes *= 2; });
    if (topology.count(LinkKind::NvLink) == 0) return;
    add("gpu_links", "twice the rate", [](Scenario& each) { speed_up_links(each, LinkKind::NvLink); });
    if (topology.count(LinkKind::Trunk) > 0)
      add("trunks", "twice the rate", [](Scenario& each) { speed_up_links(each, LinkKind::Trunk); });
    const std::string times = fmt::format("{} times as many", kBufferFactor);
    add_for_each_link("credits", times, [](LinkParameters& link) { scale_credits(link, kBufferFactor); });
    add_for_each_link("replay_depth", times + " flits",
                      [](LinkParameters& link) { scale_replay_depth(link, kBufferFactor); });
  }

  void add_devices() {
    const std::set<std::string>& set = base_.system.user_keys;
    if (base_.system.topology.count(DeviceKind::NvSwitch) > 0) {
      add("arbiter", "a queue for each output, four rounds of iSLIP, and a speedup of 4",
          [](Scenario& each) { perfect_the_arbiter(parameters_of(each).nvswitch); });
    }
    if (set.contains("gpu.output_buffer_flits") || set.contains("switch.output_buffer_flits") ||
        set.contains("gpu.max_outstanding")) {
      add("queues", "ample output buffers and open requests", [](Scenario& each) {
        scale_output_buffers(parameters_of(each), kBufferFactor);
        parameters_of(each).gpu.max_outstanding = ParameterSet().values().gpu.max_outstanding;
      });
    }
    add("latency", "a quarter, in links, switches and GPUs",
        [](Scenario& each) { shorten_latencies(parameters_of(each)); });
    if (std::holds_alternative<CollectiveWork>(base_.work))
      add("kernels", "no launch, step time or limit on their rates",
          [](Scenario& each) { free_the_kernels(parameters_of(each)); });
  }

  std::vector<Scenario> scenarios;
  std::vector<Lift> lifts;

 private:
  Scenario base_;
};

/// Ready to be changed: at a level that takes any size of buffer, and offered the same packets whatever its
/// links.
Scenario base_for_trials(const Scenario& scenario, const Result& result) {
  Scenario base = as_it_ran(scenario, result);
  base.rtl_ports.clear();
  if (base.fidelity == Fidelity::Bit) base.fidelity = Fidelity::Packet;
  // A lift moves the run outside the range that `auto` checked, and a change of level would pass for a
  // speedup.
  base.samples_outside_flow_range = false;
  if (auto* traffic = std::get_if<SyntheticTraffic>(&base.work)) {
    for (int gpu = 0; gpu < base.system.topology.gpu_count(); ++gpu)
      traffic->full_flits_per_ps.push_back(full_flits_per_ps(scenario, gpu));
  }
  return base;
}

}  // namespace

void add_why(const Scenario& scenario, Result& result) {
  const double speed = speed_of(scenario, result);
  if (result.failure || speed == 0) {
    result.notes.emplace_back(result.failure ? "--why has no time to compare, as the job failed"
                                             : "--why has nothing to compare, as nothing was delivered");
    return;
  }
  Trials trials(base_for_trials(scenario, result));
  trials.add_faults();
  trials.add_links();
  trials.add_devices();
  const std::vector<std::optional<double>> speeds = speeds_of(trials.scenarios);
  for (std::size_t n = 0; n < speeds.size(); ++n) {
    Lift& lift = trials.lifts[n];
    if (const std::optional<double> lifted_speed = speeds[n]) {
      lift.speedup = *lifted_speed / speed;
      result.why.push_back(lift);
    } else {
      result.notes.push_back(fmt::format("--why leaves out {}, as the job then failed", lift.lifted));
    }
  }
  std::ranges::stable_sort(result.why, std::greater(), &Lift::speedup);
}

}  // namespace nvlsim
