// Prints the tables that docs/flow.md sums up. Usage: compare_levels [healthy|noisy|cost [SYSTEM]]
// A figure that misses its target is in bold, and makes the exit status 1.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/flow/comparison.h"

namespace nvlsim::test {
namespace {

using enum CollectiveKind;

constexpr int kSeeds = 20;

struct Machine {
  std::string system;
  std::vector<std::string> settings;
  std::vector<std::int64_t> sizes_mib;
  double ber = 0;
};

class Report {
 public:
  explicit Report(std::string only_system) : only_system_(std::move(only_system)) {}

  void healthy() {
    fmt::print(
        "| System | Collective | 1 MiB | 4 MiB | 16 MiB | Payload equal |\n|---|---|--:|--:|--:|---|\n");
    for (const Machine& machine : std::vector<Machine>{{"hgx-h100", {}, {1, 4, 16}},
                                                       {"hgx-a100", {}, {1, 4, 16}},
                                                       {"hgx-b200", {}, {1, 4, 16}},
                                                       {"dgx1-v100", {}, {1, 4, 16}},
                                                       {"dgx2", {}, {1, 4}},
                                                       {"gb200-nvl36x2", {}, {1}},
                                                       {"pcie-gen4", {}, {1, 4}},
                                                       {"pcie-gen4", {"pcie.path=host_staged"}, {1, 4}}}) {
      for (const Bench& bench : collectives_of(machine)) healthy_row(machine, bench);
    }
  }

  void noisy() {
    fmt::print(
        "| System | BER | Collective | MiB | Packet, us | Flow | Payload equal | Worst error counter |\n"
        "|---|---|---|--:|--:|--:|---|---|\n");
    for (const Machine& machine : std::vector<Machine>{
             {"hgx-a100", {}, {1}, 1e-5}, {"hgx-h100", {}, {1, 4}, 3e-4}, {"hgx-b200", {}, {1}, 1.5e-3}}) {
      for (Bench bench : collectives_of(machine)) {
        for (const std::int64_t mib : machine.sizes_mib) {
          bench.bytes = mib * kMiB;
          noisy_row(machine, bench);
        }
      }
    }
  }

  void cost() {
    fmt::print("| Measure | Figures | Result | Target |\n|---|---|--:|---|\n");
    const double packet_s = run_at(Fidelity::Packet, scenario_of({.bytes = 256 * kMiB})).host.cpu_s;
    const double flow_s = cpu_s({.bytes = 256 * kMiB});
    fmt::print("| 256 MiB all-reduce, packet over flow | {:.1f} s, {:.3f} s | {} | over 200 |\n", packet_s,
               flow_s, judged(fmt::format("{:.0f}", packet_s / flow_s), packet_s > 200 * flow_s));
    ratio_row("1000 all-reduces, 1 TiB over 1 MiB", {.bytes = kMiB * kMiB, .operations = 1000},
              {.operations = 1000}, 1);
    ratio_row("50,000 all-reduces over 5000", {.operations = 50'000}, {.operations = 5000}, 10);
    const HostUsage large =
        run_at(Fidelity::Flow, scenario_of({.system = "gb200-nvl576", .bytes = 1024 * kMiB})).host;
    const double gbytes = static_cast<double>(large.peak_rss_bytes) / 1e9;
    fmt::print(
        "| 1 GiB all-reduce on gb200-nvl576 | | {} | under 10 s and 1 GB |\n",
        judged(fmt::format("{:.1f} s, {:.2f} GB", large.cpu_s, gbytes), large.cpu_s < 10 && gbytes < 1));
  }

  int misses() const { return misses_; }
  int figures() const { return figures_; }

 private:
  std::vector<Bench> collectives_of(const Machine& machine) const {
    std::vector<Bench> benches;
    if (!only_system_.empty() && machine.system != only_system_) return benches;
    const auto add = [&](Algorithm algorithm, std::initializer_list<CollectiveKind> kinds) {
      for (const CollectiveKind kind : kinds)
        benches.push_back({machine.system, machine.settings, kind, algorithm});
    };
    add(Algorithm::Ring, {AllReduce, AllGather, ReduceScatter, Broadcast, Reduce, AllToAll, SendRecv});
    add(Algorithm::Tree, {AllReduce});
    if (has_sharp(load_resolved_system(machine.system)))
      add(Algorithm::Nvls, {AllReduce, AllGather, ReduceScatter});
    return benches;
  }

  static std::string name_of(const Bench& bench) {
    const std::string& kind = collective_names()[index(bench.kind)];
    return bench.algorithm == Algorithm::Ring ? kind
                                              : kind + ", " + algorithm_names()[index(bench.algorithm)];
  }

  /// The least of a few runs, since other work on the machine only ever adds.
  static double cpu_s(const Bench& bench) {
    const Scenario scenario = scenario_of(bench);
    const auto once = [&] { return run_at(Fidelity::Flow, scenario).host.cpu_s; };
    return std::min({once(), once(), once()});
  }

  std::string judged(const std::string& figure, bool met) {
    ++figures_;
    misses_ += met ? 0 : 1;
    return met ? figure : "**" + figure + "**";
  }

  std::string time_of(const Comparison& found) {
    return judged(fmt::format("{:+.1f}%", 100 * found.time_error()),
                  std::abs(found.time_error()) <= kTimeTolerance);
  }

  std::string payload_of(const Comparison& found) {
    return judged(found.payload_equal_by_port  ? "by port"
                  : found.payload_equal_by_gpu ? "by GPU"
                                               : "no",
                  found.payload_equal_by_port);
  }

  void healthy_row(const Machine& machine, Bench bench) {
    std::vector<std::string> cells(3);
    Comparison all;
    for (std::size_t n = 0; n < machine.sizes_mib.size(); ++n) {
      bench.bytes = machine.sizes_mib[n] * kMiB;
      const Comparison found = compare_levels(scenario_of(bench));
      cells[n] = time_of(found);
      all.payload_equal_by_port &= found.payload_equal_by_port;
      all.payload_equal_by_gpu &= found.payload_equal_by_gpu;
    }
    fmt::print("| {}{} | {} | {} | {} | {} | {} |\n", machine.system,
               machine.settings.empty() ? "" : ", staged", name_of(bench), cells[0], cells[1], cells[2],
               payload_of(all));
  }

  void noisy_row(const Machine& machine, const Bench& bench) {
    Scenario scenario = scenario_of(bench);
    scenario.faults = {fault_into(scenario, "gpu1.link0", {.kind = FaultKind::Ber, .ber = machine.ber})};
    const Comparison found = compare_levels(scenario, kSeeds);
    fmt::print("| {} | {:.1e} | {} | {} | {:.1f} | {} | {} | {} |\n", machine.system, machine.ber,
               name_of(bench), bench.bytes / kMiB, found.packet_us, time_of(found), payload_of(found),
               judged(fmt::format("{} {:+.1f}", found.worst_counter, found.worst_deviation),
                      std::abs(found.worst_deviation) <= kCounterTolerance));
  }

  void ratio_row(const char* measure, const Bench& more, const Bench& less, double expected) {
    constexpr double kLeeway = 1.5;
    const double more_s = cpu_s(more);
    const double less_s = cpu_s(less);
    fmt::print("| {} | {:.3f} s, {:.3f} s | {} | about {} |\n", measure, more_s, less_s,
               judged(fmt::format("{:.2f}", more_s / less_s), more_s < kLeeway * expected * less_s),
               expected);
  }

  std::string only_system_;
  int figures_ = 0;
  int misses_ = 0;
};

}  // namespace
}  // namespace nvlsim::test

int main(int argc, char** argv) {
  using nvlsim::test::Report;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::string only = argc > 1 ? argv[1] : "";
  Report report(argc > 2 ? argv[2] : "");
  // The costs go first: a simulation's peak memory includes what this process holds.
  for (const auto& [name, table] :
       {std::pair("cost", &Report::cost), {"healthy", &Report::healthy}, {"noisy", &Report::noisy}}) {
    if (!only.empty() && only != name) continue;
    (report.*table)();
    fmt::print("\n");
  }
  if (report.figures() == 0) {
    fmt::print(stderr, "usage: compare_levels [cost|healthy|noisy [SYSTEM]]\n");
    return 2;
  }
  fmt::print("{} of {} figures miss their target.\n", report.misses(), report.figures());
  return report.misses() == 0 ? 0 : 1;
}
