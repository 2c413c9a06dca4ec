#include "engine/sampled/random_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nvlsim/base/core/text.h"

namespace nvlsim::test {

using enum CollectiveKind;

RandomJob::RandomJob(std::uint64_t number) : random_(number, "job") {
  draw_system();
  draw_settings();
  work_.workload.ranks.resize(gpus_);
  work_.protocol = one_of({Protocol::Auto, Protocol::Auto, Protocol::Simple, Protocol::Ll128});
  switch (number % 5) {
    case 0: draw_sequence(); break;
    case 1: draw_overlapping_groups(); break;
    case 2: draw_incast(); break;
    case 3: draw_broadcasts(); break;
    default: draw_uneven_all_to_alls();
  }
  if (random_.chance(0.35)) draw_fault();
  description_ += ", " + join(rig_.settings, " ");
}

Scenario RandomJob::scenario(std::uint64_t seed) const {
  Scenario scenario = scenario_of(rig_);
  scenario.work = work_;
  scenario.seed = seed;
  return scenario;
}

std::vector<int> RandomJob::some_gpus(int count) {
  std::vector<int> gpus(gpus_);
  std::iota(gpus.begin(), gpus.end(), 0);
  for (int n = 0; n < count; ++n) std::swap(gpus[n], gpus[between(n, gpus_ - 1)]);
  gpus.resize(count);
  return gpus;
}

std::int64_t RandomJob::bytes_for(double microseconds) {
  const double bytes_per_us = links_ * (generation_ == 5 ? 45e3 : 22e3);
  return static_cast<std::int64_t>(microseconds * bytes_per_us * (0.5 + random_.uniform())) / 16 * 16;
}

void RandomJob::draw_system() {
  generation_ = between(2, 5);
  links_ = generation_ == 5 ? 1 : between(1, 2);
  std::string wiring;
  switch (between(0, 2)) {
    case 0:
      gpus_ = between(3, 6);
      wiring = fmt::format(
          "devices = {{gpus = {}, switches = 1}}\nwire = [{{from = 'gpu*', to = 'switch0', links = {}}}]",
          gpus_, links_);
      description_ = "one switch";
      can_reroute_ = links_ > 1;
      break;
    case 1: {
      const int leaf = between(2, 4);
      const int trunks = between(1, leaf * links_);
      gpus_ = 2 * leaf;
      wiring = fmt::format(
          "devices = {{gpus = {}, switches = 3}}\nwire = [{{from = 'gpu0-{}', to = 'switch0', links = {}, "
          "repeat = 2}}, "
          "{{from = 'switch0-1', to = 'switch2', links = {}}}]",
          gpus_, leaf - 1, links_, trunks);
      description_ = fmt::format("two levels with {} trunks", trunks);
      can_reroute_ = links_ > 1;
      break;
    }
    default:
      gpus_ = between(3, 4);
      wiring = fmt::format("devices = {{gpus = {}}}\nwire = [{{from = 'gpu*', to = 'gpu*', links = {}}}]",
                           gpus_, links_);
      description_ = "mesh";
      can_reroute_ = links_ > 1;
  }
  description_ += fmt::format(", {} GPUs with {} links of generation {}", gpus_, links_, generation_);
  rig_.system = folder_.write("system.toml", fmt::format("link.generation = {}\n{}\n", generation_, wiring));
}

void RandomJob::draw_settings() {
  std::vector<std::string>& settings = rig_.settings;
  // Such a kernel is slower than the links, as on most real systems.
  if (random_.chance(0.25)) settings.emplace_back("nccl.channels=" + std::to_string(links_));
  if (random_.chance(0.25)) {
    settings.emplace_back(one_of({"link.credits.data_flits=128", "link.replay.depth_flits=96",
                                  "gpu.max_outstanding=64", "gpu.output_buffer_flits=48"}));
  }
  if (description_.starts_with("mesh") || !random_.chance(0.35)) return;
  settings.emplace_back(
      one_of({"switch.arbiter=pim", "switch.arbiter=oldest_first", "switch.arbiter=wavefront",
              "switch.arbiter=lru", "switch.queueing=fifo", "switch.speedup=1"}));
}

void RandomJob::draw_fault() {
  const std::string link = fmt::format("gpu{}.link0", between(0, gpus_ - 1));
  const std::string at = fmt::format("at = '{}us'", between(1, 300));
  switch (between(0, 5)) {
    case 0: rig_.faults = fault("port_stall", link, at + "\nduration = '150us'"); break;
    case 1: rig_.faults = fault("lane_down", link + ".rx.lane0", at); break;
    case 2:
      rig_.faults = fault("link_down", link, at);
      if (can_reroute_) rig_.settings.emplace_back("fabric.on_link_failure=reroute");
      break;
    default: {
      // From harmless to where links die.
      const auto [lowest, highest] =
          std::array{std::pair(1e-7, 3e-3), std::pair(1e-7, 3e-3), std::pair(5e-5, 6e-3),
                     std::pair(1e-3, 3e-3)}[generation_ - 2];
      rig_.faults = ber_fault(link, lowest * std::pow(highest / lowest, random_.uniform()));
      is_noisy_ = true;
    }
  }
  description_ += ", " + rig_.faults.substr(rig_.faults.find("kind"));
  std::ranges::replace(description_, '\n', ' ');
}

void RandomJob::draw_sequence() {
  description_ += ", collectives in a row";
  const bool has_nvls = generation_ >= 4 && !description_.starts_with("mesh");
  work_.algorithm = one_of(
      {Algorithm::Auto, Algorithm::Ring, Algorithm::Tree, has_nvls ? Algorithm::Nvls : Algorithm::Ring});
  if (work_.algorithm == Algorithm::Nvls) work_.protocol = Protocol::Auto;
  std::vector<int> all(gpus_);
  std::iota(all.begin(), all.end(), 0);
  const int laps = one_of({1, 3, 8});
  std::vector<Collective> lap;
  for (int n = between(1, 2); n > 0; --n)
    lap.push_back({.kind = one_of({AllReduce, AllReduce, AllGather, ReduceScatter, AllToAll, SendRecv}),
                   .bytes = bytes_for(350.0 / laps)});
  for (int n = 0; n < laps; ++n) {
    for (const Collective& collective : lap) add(collective, all, 0, one_of({0, 20}) * kMicrosecond);
  }
}

void RandomJob::draw_overlapping_groups() {
  description_ += ", overlapping groups";
  for (int stream = between(2, 3); stream > 0; --stream) {
    std::vector<int> members = some_gpus(between(2, std::min(4, gpus_)));
    std::ranges::sort(members);
    const int count = between(1, 4);
    const Collective collective{.kind = one_of({AllReduce, AllGather, ReduceScatter, AllToAll, Reduce}),
                                .bytes = bytes_for(500.0 / count)};
    for (int n = 0; n < count; ++n) add(collective, members, stream, between(0, 60) * kMicrosecond);
  }
}

void RandomJob::draw_incast() {
  description_ += ", incast";
  const std::vector<int> gpus = some_gpus(gpus_);
  const int senders = between(2, gpus_ - 1);
  for (int n = 1; n <= senders; ++n)
    add({.kind = Send, .bytes = bytes_for(1500.0 / senders)}, {gpus[n], gpus[0]}, n,
        one_of({0, 0, 100}) * kMicrosecond);
  const int count = one_of({1, 6});
  const std::int64_t bytes = bytes_for(400.0 / count);
  for (int n = 0; n < count; ++n) add({.kind = Send, .bytes = bytes}, {gpus[gpus_ - 1], gpus[1]}, 0);
}

void RandomJob::draw_broadcasts() {
  description_ += ", broadcasts";
  std::vector<int> all(gpus_);
  std::iota(all.begin(), all.end(), 0);
  const int count = one_of({4, 20, 100});
  const Collective collective{.kind = one_of({Broadcast, Broadcast, Reduce}),
                              .bytes = bytes_for(800.0 / count),
                              .root = between(0, gpus_ - 1)};
  for (int n = 0; n < count; ++n) add(collective, all, 0);
}

void RandomJob::draw_uneven_all_to_alls() {
  description_ += ", uneven all-to-alls";
  std::vector<int> members = some_gpus(std::min(gpus_, between(3, 6)));
  std::ranges::sort(members);
  const int count = between(1, 3);
  const std::size_t hot = random_.below(members.size());
  Collective collective{.kind = AllToAll};
  for (std::size_t pair = 0; pair < members.size() * members.size(); ++pair)
    collective.splits.push_back(bytes_for((pair % members.size() == hot ? 1800.0 : 600.0) / count /
                                          static_cast<double>(members.size())));
  collective.bytes = std::accumulate(collective.splits.begin(),
                                     collective.splits.begin() + std::ssize(members), std::int64_t{0});
  for (int n = 0; n < count; ++n) add(collective, members, 0, 10 * kMicrosecond);
}

void RandomJob::add(Collective collective, const std::vector<int>& members, int stream, Time compute_time) {
  Workload& workload = work_.workload;
  const auto known = std::ranges::find(workload.groups, members);
  collective.group = static_cast<std::uint32_t>(known - workload.groups.begin());
  if (known == workload.groups.end()) workload.groups.push_back(members);
  for (const int rank : members) {
    Step step{.compute_time = compute_time,
              .collective = static_cast<std::uint32_t>(workload.collectives.size())};
    const auto [last, is_first] = last_steps_.try_emplace({rank, stream});
    if (!is_first) step.after = {last->second};
    last->second = static_cast<std::uint32_t>(workload.ranks[rank].size());
    workload.ranks[rank].push_back(step);
  }
  // It tells the streams' records apart.
  collective.recorded_time = static_cast<Time>(workload.collectives.size() + 1) * kMicrosecond;
  workload.collectives.push_back(std::move(collective));
}

}  // namespace nvlsim::test
