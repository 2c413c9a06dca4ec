// A small random system, with random policies, a short job and one to four faults.
#pragma once

#include <cmath>

#include "engine/faults/fault_bench.h"
#include "nvlsim/base/core/random.h"

namespace nvlsim::test {

constexpr std::size_t kCollectivesInATrial = 5;

class RandomTrial {
 public:
  /// Any adds the other protocols, selective retry, and rings under each routing.
  enum class Designs : std::uint8_t { Nvlink, Any };

  explicit RandomTrial(std::uint64_t number, Designs designs = Designs::Nvlink) : random_(number, "trial") {
    rig.seed = number;
    designs == Designs::Any&& random_.chance(0.5) ? choose_ring() : choose_system();
    choose_settings();
    if (designs == Designs::Any) choose_protocol();
    for (int faults = 1 + below(4); faults > 0; --faults) rig.faults += any_fault();
  }

  Scenario scenario() {
    Scenario scenario = scenario_of(rig);
    choose_work(scenario);
    return scenario;
  }

  Rig rig;

 private:
  int below(int bound) { return static_cast<int>(random_.below(bound)); }
  template <class Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[below(static_cast<int>(values.size()))];
  }
  std::string time_up_to(int microseconds) { return fmt::format("'{}ns'", 1 + below(1000 * microseconds)); }

  void choose_system() {
    generation_ = 1 + below(5);
    links_ = 1 + below(3);
    gpus_ = 2 + below(2);
    has_switches_ = random_.chance(0.7);
    const std::string devices = has_switches_ ? fmt::format("switches = {}\n", links_) : "";
    const std::string wire =
        has_switches_ ? "to = 'switch*'" : fmt::format("to = 'gpu*', links = {}", links_);
    use_system(fmt::format("{{ from = 'gpu*', {} }}", wire), devices);
  }

  /// Of GPUs that forward, or of a switch for each GPU.
  void choose_ring() {
    generation_ = 1 + below(5);
    gpus_ = 4 + below(3);
    has_switches_ = random_.chance(0.5);
    links_ = has_switches_ ? 1 : 2;
    if (has_switches_) {
      use_system(
          fmt::format(
              "{{ from = 'gpu*', to = 'switch*', planes = {0} }}, {{ from = 'switch*', torus = [{0}] }}",
              gpus_),
          fmt::format("switches = {}\n", gpus_));
    } else {
      use_system(fmt::format("{{ from = 'gpu*', torus = [{}] }}", gpus_), "forwarding = true\n");
    }
    rig.settings.emplace_back(
        one_of({"fabric.routing=up_down", "fabric.routing=shortest", "fabric.routing=adaptive"}));
  }

  void use_system(const std::string& wires, const std::string& devices) {
    rig.system = folder_.write(
        "system.toml", fmt::format("wire = [{}]\nlink.generation = {}\n[devices]\ngpus = {}\n{}", wires,
                                   generation_, gpus_, devices));
    rig = quick_to_train(unfettered(rig));
    // Reed-Solomon makes generation 5's bit level far dearer than any other.
    rig.fidelity = generation_ < 5 || random_.chance(0.1) ? Fidelity::Bit : Fidelity::Packet;
  }

  void choose_settings() {
    rig = with(rig, {"gpu.request_timeout=500us", "heat.time_constant=8us", "link.power.idle_threshold=10us",
                     "link.monitor.window=10us", fmt::format("fabric.return_delay={}us", below(5))});
    if (has_switches_) rig.settings.emplace_back("switch.sharp.groups=1");
    for (const char* setting :
         {"fabric.on_repair=leave_down", "fabric.detection_delay=15us", "fabric.recovery_budget=2",
          "fabric.control_latency=200ns", "link.on_lane_failure=link_down", "link.replay.depth_flits=40",
          "link.replay.limit=1", "link.credits.data_flits=32", "link.power.when_idle=sleep",
          "link.crc.polynomial=0x107", "gpu.max_outstanding=9",
          one_of({"gpu.spray=adaptive", "gpu.spray=round_robin"}),
          one_of({"fabric.on_startup_failure=drop_switch", "fabric.on_startup_failure=drop_gpu"})}) {
      if (random_.chance(0.08)) rig.settings.emplace_back(setting);
    }
    if (random_.chance(0.08))
      rig =
          with(rig, {"link.credits.sharing=shared", "link.credits.headers=8", "link.credits.data_flits=64"});
    if (random_.chance(0.2))
      rig = with(rig, {"link.monitor.errors=5",
                       one_of({"link.monitor.action=recover", "link.monitor.action=link_down"})});
  }

  void choose_protocol() {
    const std::string protocol = one_of({"nvlink", "ualink", "ethernet"});
    rig.settings.push_back("link.protocol=" + protocol);
    const bool is_selective = random_.chance(0.3);
    if (is_selective) rig.settings.emplace_back("link.replay.scheme=selective");
    if (is_selective || protocol != "nvlink") rig.fidelity = Fidelity::Packet;
  }

  std::string any_timing() {
    const std::string duration = "duration = " + time_up_to(one_of({1, 10, 40})) + '\n';
    switch (below(8)) {
      case 0: return "at = " + time_up_to(30);
      case 1: return "at = 'boot'\n" + duration;
      case 2: return duration + "every = '41us'\nuntil = '150us'";
      case 3: return duration + "mtbf = '20us'\nuntil = '100us'";
      default: return duration + "at = " + time_up_to(30);
    }
  }

  std::string any_fault() {
    const int gpu = below(gpus_);
    const std::string link = fmt::format("gpu{}.link{}", gpu, below(links_));
    const std::string way = link + one_of({"", ".rx", ".tx"});
    const std::string lane = fmt::format("{}.lane{}", way, below(2));
    const double ber = std::pow(10, -5.5 + 3.5 * random_.uniform());
    const std::string timing = any_timing();
    const auto timed = [&](const char* kind, const std::string& target, const std::string& values = "") {
      return fault(kind, target, values + '\n' + timing);
    };
    const std::string linger = timing.find("boot") == std::string::npos ? one_of({"", "linger = '4us'"}) : "";
    switch (below(20)) {
      case 0: return timed("ber", way, fmt::format("ber = {}", ber));
      case 1: return timed("ber", lane, fmt::format("ber = {}\nburst = 0.75", ber));
      case 2: return timed("ber", way, fmt::format("ber = 1e-5\nramp_to = {}\nramp_time = '20us'", ber));
      case 3: return timed("lane_down", lane);
      case 4: return timed("lane_stuck", lane);
      case 5: return timed("lost_acks", way);
      case 6: return timed("lost_credits", way);
      case 7: return timed("port_stall", way);
      case 8: return timed("no_lock", way);
      case 9:
        return random_.chance(0.5) ? timed("poison", way)
                                   : timed("gpu_down", fmt::format("gpu{}", gpu), linger);
      case 10: return timed("seating", way, fmt::format("gap_mm = {}", 0.5 + random_.uniform()));
      case 11: return timed("cooling", link, "efficiency = 0.2") + fault("cable", link, "length_m = 2");
      case 12:
        return fault("bit_flip", way,
                     fmt::format("packet = {}\nbits = [{}, 130]", 1 + below(20), below(128)));
      case 13:
        return fault("skew", lane, one_of({"ui = 9", "ui = 99"})) + fault("reversal", way) +
               fault("polarity", lane);
      case 14: return fault("rate_limit", way, one_of({"gbps = 15", "gbps = 30", "gbps = 110"}));
      case 15:
      case 16:
        return has_switches_ ? timed("switch_down", fmt::format("switch{}", below(links_)), linger)
                             : timed("link_down", link);
      default: return timed("link_down", way);
    }
  }

  void choose_work(Scenario& scenario) {
    using enum CollectiveKind;
    if (random_.chance(0.15)) {
      scenario.work = SyntheticTraffic{.load = 0.03,
                                       .payload_bytes = one_of({40, 256}),
                                       .duration = 25 * kMicrosecond,
                                       .read_share = one_of({0.0, 0.5, 1.0})};
      return;
    }
    std::vector<Collective> series;
    while (series.size() < kCollectivesInATrial)
      series.push_back({.kind = one_of({AllReduce, AllReduce, AllGather, ReduceScatter, AllToAll, Broadcast}),
                        .bytes = 1 + below(8000)});
    const Time pause = one_of({0, 2, 11}) * kMicrosecond;
    const Algorithm algorithm = one_of(
        {Algorithm::Ring, Algorithm::Tree, has_sharp(scenario.system) ? Algorithm::Nvls : Algorithm::Ring});
    scenario.work = series_of(series, gpus_, pause, algorithm);
  }

  Random random_;
  ScratchFolder folder_;
  int generation_ = 0;
  int links_ = 0;
  int gpus_ = 0;
  bool has_switches_ = false;
};

}  // namespace nvlsim::test
