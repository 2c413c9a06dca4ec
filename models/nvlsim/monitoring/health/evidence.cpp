#include "nvlsim/monitoring/health/evidence.h"

#include <algorithm>
#include <mutex>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/monitoring/health/remote_ends.h"
#include "nvlsim/monitoring/telemetry/gpu_model.h"
#include "nvlsim/monitoring/telemetry/wiring.h"

namespace nvlsim {
namespace {

/// Where a V100's counters stick, for text that names no GPU.
constexpr Count kSixteenBitsFull = 65535;

int full_mbytes_per_s(const LinkParameters& link) {
  return link_mbytes_per_s(link.lanes, link.lane_rate_gbps);
}

int fastest_link(const Snapshot& snapshot) {
  int fastest = 0;
  snapshot.for_each_link(
      [&](PortName /*port*/, const LinkReading& link) { fastest = std::max(fastest, link.mbytes_per_s); });
  return fastest;
}

/// By a GPU's name, or else by the counters and the rates that the text shows.
std::optional<Parameters> parameters_told_by(const Snapshot& snapshot) {
  bool has_nvlink5_counters = false;
  const auto look_at = [&](const CounterValues& values) {
    for (const auto& [slot, value] : values)
      has_nvlink5_counters |= counter(slot.id).family == CounterFamily::Nvlink5;
  };
  for (const auto& [number, gpu] : snapshot.gpus) {
    if (const std::optional<GpuModel> model = gpu_model_named(gpu.name))
      return generation_parameters(model->generation);
    look_at(gpu.totals);
    for (const auto& [link, reading] : gpu.links) look_at(reading.values);
  }
  if (has_nvlink5_counters) return generation_parameters(kBuiltGenerations);
  const int fastest = fastest_link(snapshot);
  for (int generation = 1; fastest > 0 && generation <= kBuiltGenerations; ++generation) {
    const Parameters parameters = generation_parameters(generation);
    if (full_mbytes_per_s(parameters.link) == fastest) return parameters;
  }
  return std::nullopt;
}

/// Counters are left behind, since sums over them hold only within one reading.
void carry_over(const DeviceReading& earlier, DeviceReading& later) {
  if (!later.may_be(earlier.uuid))
    throw InputError("GPU {} is {} in the first file and {} in the second; expected two readings of one host",
                     later.index, in_quotes(earlier.uuid), in_quotes(later.uuid));
  later.index = earlier.index;
  if (later.name.empty()) later.name = earlier.name;
  if (later.bus_id.empty()) later.bus_id = earlier.bus_id;
  later.all_links_down |= earlier.all_links_down && later.links.empty() && later.remotes.empty();
  if (later.links.empty() && later.reported_down.empty()) later.reported_down = earlier.reported_down;
  later.remotes.insert(earlier.remotes.begin(), earlier.remotes.end());
  later.nvlinks_to.insert(earlier.nvlinks_to.begin(), earlier.nvlinks_to.end());
  for (const auto& [number, was] : earlier.links) {
    LinkReading& link = later.links[number];
    if (link.status != LinkStatus::NotShown || later.all_links_down) continue;
    link.status = was.status;
    link.mbytes_per_s = was.mbytes_per_s;
  }
}

void carry_over(const Snapshot& earlier, Snapshot& later) {
  for (const auto& [number, gpu] : earlier.gpus) carry_over(gpu, later.gpus[number]);
  for (const auto& [number, chip] : earlier.switches) carry_over(chip, later.switches[number]);
  later.log.insert(later.log.begin(), earlier.log.begin(), earlier.log.end());
  later.shows_kernel_log |= earlier.shows_kernel_log;
  // A state that the later text shows again is out of date. A log is not.
  std::set<ReportSource> shown_again;
  for (const StatusReport& report : later.reports) {
    if (report.source == ReportSource::FabricState || report.source == ReportSource::DcgmHealth)
      shown_again.insert(report.source);
  }
  std::ranges::copy_if(earlier.reports, std::back_inserter(later.reports),
                       [&](const StatusReport& report) { return !shown_again.contains(report.source); });
  UnreadLines unread = earlier.unread;
  unread.add(later.unread);
  later.unread = std::move(unread);
}

void renumber(Snapshot& snapshot, const std::vector<int>& gpus, const System& system) {
  std::map<int, DeviceReading> renumbered;
  for (auto& [number, gpu] : snapshot.gpus) {
    if (number >= std::ssize(gpus))
      throw InputError("the text shows GPU {}; this host of {} has GPUs 0 to {}", number, system.name,
                       gpus.size() - 1);
    const std::optional<GpuModel> model = gpu_model_named(gpu.name);
    if (const int generation = system.parameters.values().link.generation;
        model && model->generation != generation) {
      throw InputError("the text is from a {}, of NVLink generation {}; {} has generation {}", gpu.name,
                       model->generation, system.name, generation);
    }
    std::map<int, int> cells;
    for (const auto& [column, links] : gpu.nvlinks_to) {
      // The columns past the GPUs' are those of network cards.
      if (column < std::ssize(gpus)) cells[gpus[column]] = links;
    }
    gpu.nvlinks_to = std::move(cells);
    renumbered[gpus[number]] = std::move(gpu);
  }
  snapshot.gpus = std::move(renumbered);
  for (KernelMessage& message : snapshot.log) {
    if (message.source == DeviceKind::Gpu && message.device) message.device = gpus[*message.device];
  }
  for (StatusReport& report : snapshot.reports) {
    if (report.place && report.place->kind == DeviceKind::Gpu)
      report.place->device = gpus[report.place->device];
  }
}

std::vector<PortId> nvlink_ports(const Topology& topology, int gpu) {
  std::vector<PortId> ports = topology.devices[gpu].ports;
  std::erase_if(ports, [&](PortId port) { return !is_nvlink(topology[port].kind); });
  return ports;
}

/// For the links whose far end the text leaves open.
void wire_as_system(Evidence& evidence) {
  const Topology& topology = *evidence.topology;
  for (auto& [number, gpu] : evidence.now.gpus) {
    const std::vector<PortId> ports = nvlink_ports(topology, number);
    const std::vector<int> wired = evidence.expected_links(number)->wired;
    for (std::size_t rank = 0; rank < ports.size(); ++rank) {
      const auto link = gpu.links.find(wired[rank]);
      if (link == gpu.links.end() || link->second.peer) continue;
      PortName peer = name_of(topology, topology[ports[rank]].peer);
      // Bridges join links of the same number.
      if (wired[rank] != topology[ports[rank]].number) peer.link = wired[rank];
      const auto remote = gpu.remotes.find(wired[rank]);
      const bool is_contradicted = remote != gpu.remotes.end() && remote->second.bus_id != kNoBusId &&
                                   remote->second.link != peer.link;
      if (!is_contradicted) link->second.peer = peer;
    }
  }
}

/// DCGM has two fields for some totals, of which the older can read 0 when it should not.
CounterValues totals_of(const DeviceReading& device) {
  CounterValues totals = device.totals;
  for (const auto& [slot, value] : device.older_totals) totals[slot] = std::max(totals[slot], value);
  return totals;
}

using PlacedValues = std::map<std::pair<PortName, CounterSlot>, Count>;

PlacedValues values_by_place(const Snapshot& snapshot) {
  PlacedValues placed;
  snapshot.for_each_device([&](PortName owner, const DeviceReading& device) {
    CounterValues totals = totals_of(device);
    for (const auto& [number, link] : device.links) {
      for (const auto& [slot, value] : link.values) {
        placed[{{owner.kind, owner.device, number}, slot}] = value;
        // A total that no link accounts for is evidence of its own.
        const Counter& row = counter(slot.id);
        if (!row.is_zero(value) || row.is_zero(value_of(totals, slot).value_or(0))) totals.erase(slot);
      }
    }
    for (const auto& [slot, value] : totals) {
      if (counter(slot.id).is_by_link()) placed[{owner, slot}] = value;
    }
  });
  return placed;
}

bool is_stuck(PortName place, CounterSlot slot, Count value, const std::optional<Parameters>& parameters) {
  const Counter& row = counter(slot.id);
  if (value == 0 || row.symptom == Symptom::None || row.is_ber()) return false;
  if (!parameters) return row.is_error() && value == kSixteenBitsFull;
  const Count highest = highest_count(
      row.bits_on({&parameters->link, place.kind == DeviceKind::NvSwitch, parameters->counters}));
  const bool is_full = place.is_whole_device() ? value >= highest : value == highest;
  return is_full && highest > 0 && parameters->counters.error_overflow == Overflow::Saturate;
}

}  // namespace

const Parameters& generation_parameters(int generation) {
  static std::mutex mutex;
  static std::map<int, Parameters> known;
  const std::scoped_lock lock(mutex);
  if (!known.contains(generation))
    known[generation] =
        load_resolved_system("pair", {fmt::format("link.generation={}", generation)}).parameters.values();
  return known[generation];
}

std::string Observation::text() const {
  const std::string name = slot_name(slot);
  if (is_stuck)
    return place.is_whole_device() ? fmt::format("{} is {}, as much as one link can count", name, value)
                                   : fmt::format("{} is stuck at {}", name, value);
  if (fell()) return fmt::format("{} fell from {} to {}", name, *earlier, value);
  return earlier && growth() > 0 ? fmt::format("{} rose by {}", name, growth())
                                 : fmt::format("{} is {}", name, value);
}

std::vector<Observation> Evidence::observations() const {
  const PlacedValues later = values_by_place(now);
  const PlacedValues earlier = before ? values_by_place(*before) : PlacedValues();
  PlacedValues all = later;
  all.insert(earlier.begin(), earlier.end());
  std::vector<Observation> observed;
  for (const auto& [key, value] : all) {
    const auto& [place, slot] = key;
    const bool is_in_both = later.contains(key) && earlier.contains(key);
    observed.push_back({.place = place,
                        .slot = slot,
                        .value = value,
                        .earlier = is_in_both ? std::optional(earlier.at(key)) : std::nullopt,
                        .seconds = elapsed > 0 && (is_in_both || !before)
                                       ? std::optional(in_units(*elapsed, kSecond))
                                       : std::nullopt,
                        .is_stuck = is_stuck(place, slot, value, parameters),
                        .may_have_been_cleared = has_resets});
  }
  return observed;
}

std::optional<ExpectedLinks> Evidence::expected_links(int gpu) const {
  const DeviceReading& reading = now.gpus.at(gpu);
  std::vector<int> listed;
  std::vector<int> live;
  for (const auto& [number, link] : reading.links) {
    listed.push_back(number);
    if (!link.is_inactive()) live.push_back(number);
  }
  std::optional<GpuModel> model = gpu_model_named(reading.name);
  if (!topology && !model)
    return reading.name == kGenericGpu ? std::optional(ExpectedLinks{listed, false}) : std::nullopt;

  std::vector<int> in_order;
  if (topology) {
    for (const PortId port : nvlink_ports(*topology, gpu)) in_order.push_back((*topology)[port].number);
  } else {
    in_order = first_numbers(static_cast<int>(model->wired.size()));
  }
  // A card's bridges may leave gaps among its links. The numbering that fits the live ones better is taken.
  const auto live_among = [&](const std::vector<int>& wired) {
    return std::ranges::count_if(live, [&](int link) { return std::ranges::binary_search(wired, link); });
  };
  const bool has_gaps =
      model && model->wired.size() == in_order.size() && live_among(model->wired) > live_among(in_order);
  return ExpectedLinks{has_gaps ? model->wired : in_order, !topology && model->may_stand_alone};
}

std::vector<int> Evidence::dead_links(int gpu) const {
  const DeviceReading& reading = now.gpus.at(gpu);
  const std::optional<ExpectedLinks> expected = expected_links(gpu);
  if (reading.all_links_down) return expected ? expected->wired : std::vector<int>();
  std::vector<int> dead = reading.links_down();
  if (!expected) return dead;
  std::erase_if(dead, [&](int link) { return !std::ranges::binary_search(expected->wired, link); });
  const auto live = std::ranges::count_if(reading.links, [&](const auto& held) {
    const auto& [number, link] = held;
    return link.status != LinkStatus::NotShown && !link.is_inactive() &&
           !reading.reported_down.contains(number);
  });
  // Enough links are up, only under other numbers.
  if (live >= std::ssize(expected->wired)) dead.clear();
  return dead;
}

double Evidence::rate_share(const LinkReading& link) const {
  if (link.mbytes_per_s == 0) return 1;
  return static_cast<double>(link.mbytes_per_s) /
         (parameters ? full_mbytes_per_s(parameters->link) : fastest_mbytes_per_s);
}

PortName Evidence::in_system(PortName port) const {
  const bool is_shown = port.kind == DeviceKind::Gpu && now.gpus.contains(port.device);
  const std::optional<ExpectedLinks> expected = is_shown ? expected_links(port.device) : std::nullopt;
  if (!expected || !std::ranges::binary_search(expected->wired, port.link)) return port;
  const auto rank =
      static_cast<int>(std::ranges::lower_bound(expected->wired, port.link) - expected->wired.begin());
  if (topology) return name_of(*topology, nvlink_ports(*topology, port.device)[rank]);
  return expected->may_stand_alone ? PortName{port.kind, port.device, rank} : port;
}

bool Evidence::is_wiring_shown(PortName port) const {
  const DeviceReading* device = now.device(port);
  return device != nullptr && device->remotes.contains(port.link);
}

Evidence evidence_from(std::optional<Snapshot> before, Snapshot after, std::optional<Time> elapsed,
                       const std::shared_ptr<const System>& system, std::optional<std::int64_t> node) {
  Evidence evidence{.now = std::move(after), .before = std::move(before), .elapsed = elapsed};
  if (system) {
    evidence.topology = {system, &system->topology};
    const std::vector<int> gpus = with_context("--node", [&] { return gpus_seen(system->topology, node); });
    renumber(evidence.now, gpus, *system);
    if (evidence.before) renumber(*evidence.before, gpus, *system);
  }
  if (evidence.before) carry_over(*evidence.before, evidence.now);
  connect_remote_ends(evidence.now);
  evidence.parameters = system ? system->parameters.values() : parameters_told_by(evidence.now);
  evidence.fastest_mbytes_per_s = fastest_link(evidence.now);
  if (system) wire_as_system(evidence);
  return evidence;
}

Evidence evidence_from(const Host& host, std::optional<std::size_t> first, std::size_t last) {
  return evidence_from(host, host.devices_read_at(0), first, last);
}

bool tools_show_switches(const LinkParameters& link) { return !counts_as_nvlink5(link.generation); }

Evidence as_tools_show(Evidence evidence) {
  const auto hide = [&](Snapshot& snapshot) {
    if (!tools_show_switches(evidence.parameters->link)) snapshot.switches.clear();
    for (auto* devices : {&snapshot.gpus, &snapshot.switches}) {
      for (auto& [number, device] : *devices) {
        for (auto& [link, reading] : device.links) {
          if (devices == &snapshot.switches || (reading.peer && reading.peer->kind != DeviceKind::Gpu))
            reading.peer.reset();
          if (devices == &snapshot.switches) reading.mbytes_per_s = 0;
        }
      }
    }
  };
  hide(evidence.now);
  if (evidence.before) hide(*evidence.before);
  return evidence;
}

Evidence evidence_from(const Host& host, const std::set<PortName>& devices, std::optional<std::size_t> first,
                       std::size_t last) {
  // The last reading waits for the news that was under way when the job ended.
  const Time lag = last == host.last_reading() ? 2 * host.parameters().fabric.control_latency : 0;
  return {.now = host.snapshot_of(devices, last),
          .before = first ? std::optional(host.snapshot_of(devices, *first)) : std::nullopt,
          .elapsed = host.times()[last] + lag - (first ? host.times()[*first] : 0),
          .parameters = host.parameters(),
          .topology = {std::shared_ptr<const Topology>(), &host.topology()},
          .is_simulated = true,
          .has_resets = host.has_resets(last)};
}

}  // namespace nvlsim
