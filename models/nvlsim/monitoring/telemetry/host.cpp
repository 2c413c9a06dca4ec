#include "nvlsim/monitoring/telemetry/host.h"

#include <algorithm>
#include <set>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/parameter_set.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/telemetry/clearing.h"
#include "nvlsim/monitoring/telemetry/gpu_model.h"
#include "nvlsim/monitoring/telemetry/kernel_log.h"
#include "nvlsim/monitoring/telemetry/wiring.h"

namespace nvlsim {
namespace {

/// A link that is recovering or saving power still counts as up.
LinkStatus status_of(std::string_view state) {
  constexpr std::array<std::string_view, 10> kUp{
      "active",          "single_lane",      "widening", "wake",        "recovery",
      "recovery_locked", "recovery_pending", "retrain",  "wait_remote", "idle"};
  if (state == "sleep") return LinkStatus::Asleep;
  return std::ranges::find(kUp, state) != kUp.end() ? LinkStatus::Up : LinkStatus::Down;
}

/// DCGM adds up whatever the links give, packed error rates too.
void add_totals(DeviceReading& gpu, const Parameters& parameters) {
  CounterValues sums;
  for (const auto& [number, link] : gpu.links) {
    for (const auto& [slot, value] : link.values) sums[slot] += value;
  }
  for (const auto& [slot, sum] : sums) {
    const DcgmNames& names = counter(slot.id).dcgm;
    if (names.id != 0) gpu.totals[slot] = sum;
    const std::optional<Count> older = older_field_value(sum, parameters);
    if (names.older_id != 0 && older) gpu.older_totals[slot] = *older;
  }
}

}  // namespace

Result read_saved_result(const std::string& path) {
  const std::string text = read_file(path, kLargestResultBytes);
  return with_context(printable(path), [&] { return result_from_json(text); });
}

std::map<int, Parameters> link_parameters_of(const Result& result) {
  if (const std::string protocol = link_protocol_of(result); protocol != "nvlink") {
    throw InputError(
        "link.protocol is {}, which has no NVIDIA counters; the result's `truth` has the exact counts",
        printable(protocol));
  }
  std::set<std::string> known;
  for (const ParameterRecord& record : ParameterSet().records()) known.insert(record.key);
  const auto assign = [&](const ParameterValues& values, ParameterSet set) {
    for (const auto& [key, value] : values) {
      if (known.contains(key) &&
          (key.starts_with("link.") || key.starts_with("counters.") || key == "fabric.control_latency"))
        set.assign(key, to_text(value), Basis::Assumed);
    }
    return set;
  };
  const ParameterSet of_system = assign(result.parameters, {});
  std::map<int, Parameters> by_wire{{0, of_system.values()}};
  for (const ChannelRecord& channel : result.channels)
    by_wire[channel.wire] = assign(channel.own_keys, of_system).values();
  for (const PortRecord& port : result.ports) {
    if (!by_wire.contains(port.wire))
      throw InputError("{} is of wire {}, which `channels` lacks", printable(port.id), port.wire);
  }
  return by_wire;
}

Host::Host(const Result& result, std::optional<std::int64_t> node)
    : result_(result),
      topology_(nvlink_topology_of(result)),
      by_wire_(link_parameters_of(result)),
      parameters_(by_wire_.at(0)),
      times_(result.samples.times.empty() ? std::vector{result.sim_time} : result.samples.times),
      gpus_(gpus_seen(topology_, node)) {
  add_gpus();
  add_ports();
  log_ = kernel_messages(result, topology_, parameters_.link.generation, blank_);
}

void Host::add_gpus() {
  const std::optional<GpuModel> model = gpu_model_named(result_.gpu_model);
  for (const int gpu : gpus_) {
    DeviceReading added{
        .index = static_cast<int>(blank_.gpus.size()),
        .name = result_.gpu_model.empty() ? std::string(kGenericGpu) : printable(result_.gpu_model),
        .uuid = uuid_of(gpu),
        .bus_id = bus_id_of({DeviceKind::Gpu, gpu}),
        .host = fmt::format("host{}", *topology_.devices[gpu].node)};
    for (int link = 0; model && link < model->links; ++link) added.links[link].status = LinkStatus::Down;
    blank_.gpus[gpu] = std::move(added);
  }
}

void Host::add_ports() {
  // A rack's switches sit in trays of their own.
  const bool sees_switches = std::ssize(gpus_) == topology_.gpu_count();
  for (std::size_t position = 0; position < topology_.ports.size(); ++position) {
    const PortName name = name_of(topology_, static_cast<PortId>(position));
    if (name.kind == DeviceKind::NvSwitch && sees_switches) {
      blank_.switches[name.device] = {
          .index = name.device, .bus_id = bus_id_of(name), .host = blank_.gpus.begin()->second.host};
    }
    if (blank_.device(name) != nullptr)
      ports_.push_back({position, name, name_of(topology_, topology_.ports[position].peer)});
  }
}

std::size_t Host::reading_at(Time time) const {
  if (time < times_.front()) {
    throw InputError(
        "the result has only the counters at its end, after {}; run it again with --sample-every",
        readable_time(result_.sim_time));
  }
  return std::ranges::upper_bound(times_, time) - times_.begin() - 1;
}

bool Host::has_resets(std::size_t reading) const {
  return std::ranges::any_of(result_.events, [&](const Event& event) {
    return event.kind == kResetEvent && event.time <= times_[reading];
  });
}

std::set<PortName> Host::devices_read_at(std::size_t reading) const {
  std::set<PortName> devices;
  for (const VisiblePort& port : ports_) {
    const bool is_sampled =
        !result_.samples.ports.empty() && !result_.samples.ports[port.position].read_at.empty();
    if (!is_sampled || std::ranges::binary_search(result_.samples.ports[port.position].read_at, reading))
      devices.insert(devices.end(), port.name.owner());
  }
  if (reading == 0)
    blank_.for_each_device([&](PortName name, const DeviceReading& /*device*/) { devices.insert(name); });
  return devices;
}

Snapshot Host::snapshot_of(const std::set<PortName>& devices, std::size_t reading) const {
  Snapshot blank;
  for (const PortName name : devices)
    (name.kind == DeviceKind::Gpu ? blank.gpus : blank.switches)[name.device] = *blank_.device(name);
  return snapshot(reading, std::move(blank));
}

Snapshot Host::snapshot(std::size_t reading, Snapshot blank) const {
  Snapshot snapshot = std::move(blank);
  snapshot.shows_kernel_log = true;
  for (const VisiblePort& port : ports_) {
    auto& devices = port.name.kind == DeviceKind::Gpu ? snapshot.gpus : snapshot.switches;
    if (const auto device = devices.find(port.name.device); device != devices.end())
      add_link(port, reading, device->second);
  }
  for (auto& [number, gpu] : snapshot.gpus) {
    gpu.all_links_down = !gpu.links.empty() && gpu.remotes.empty();
    add_totals(gpu, parameters_);
  }
  add_rates(reading, snapshot);
  add_log(reading, snapshot);
  return snapshot;
}

void Host::clear_errors(PortName port, std::size_t reading) {
  const auto found = std::ranges::find(ports_, port, &VisiblePort::name);
  if (found == ports_.end()) return;
  note_clearing(ClearCommand::Errors, port.kind == DeviceKind::NvSwitch, record(*found, reading).truth.values,
                cleared_[found->position]);
}

PortRecord Host::record(const VisiblePort& port, std::size_t reading) const {
  return reading == last_reading() ? result_.ports[port.position] : port_at(result_, port.position, reading);
}

CounterValues Host::values(const VisiblePort& port, const PortRecord& record) const {
  const bool on_switch = port.name.kind == DeviceKind::NvSwitch;
  const Parameters& parameters = by_wire_.at(result_.ports[port.position].wire);
  CounterView registers = record.counters;
  if (const auto cleared = cleared_.find(port.position); cleared != cleared_.end()) {
    CounterView since = software_view(counted_since(cleared->second, record.truth.values),
                                      {&parameters.link, on_switch, parameters.counters});
    // The run may have cleared the port again, later.
    for (const CounterSpec& spec : counter_specs()) {
      const std::span<Count> shown = spec.values(registers.values);
      std::ranges::transform(shown, spec.values(since.values), shown.begin(), std::ranges::min);
    }
  }
  return read_counters(registers, parameters, on_switch);
}

void Host::add_link(const VisiblePort& port, std::size_t reading, DeviceReading& device) const {
  const PortRecord now = record(port, reading);
  LinkReading& link = device.links[port.name.link];
  link = {.status = status_of(now.state), .peer = port.peer, .values = values(port, now)};
  if (link.status == LinkStatus::Down) return;
  const LinkParameters& full = by_wire_.at(result_.ports[port.position].wire).link;
  link.mbytes_per_s = now.state == "active" ? link_mbytes_per_s(now.active_lanes, now.lane_rate_gbps)
                                            : link_mbytes_per_s(full.lanes, full.lane_rate_gbps);
  const bool is_off_bus =
      port.peer.kind == DeviceKind::NvSwitch && counts_as_nvlink5(parameters_.link.generation);
  device.remotes[port.name.link] =
      is_off_bus ? RemoteEnd{std::string(kNoBusId), 0} : RemoteEnd{bus_id_of(port.peer), port.peer.link};
}

/// Turns the totals behind DCGM's rates into their change since the reading before, or since the start.
void Host::add_rates(std::size_t reading, Snapshot& snapshot) const {
  const auto is_rate = [](const auto& held) { return counter(held.first.id).is_rate(); };
  for (const VisiblePort& port : ports_) {
    if (port.name.kind != DeviceKind::Gpu || snapshot.device(port.name) == nullptr) continue;
    DeviceReading& gpu = snapshot.gpus.at(port.name.device);
    std::erase_if(gpu.links.at(port.name.link).values, is_rate);
    if (reading == 0) continue;
    for (const auto& before : values(port, record(port, reading - 1))) {
      if (is_rate(before)) gpu.totals[before.first] -= std::min(before.second, gpu.totals[before.first]);
    }
  }
  const double seconds = in_units(times_[reading] - (reading == 0 ? 0 : times_[reading - 1]), kSecond);
  for (auto& [number, gpu] : snapshot.gpus) {
    for (auto& [slot, total] : gpu.totals) {
      const Counter& row = counter(slot.id);
      const double unit = row.form == CounterForm::RateInThousands ? 1000 : 1;
      if (row.is_rate())
        total = seconds > 0 ? static_cast<Count>(static_cast<double>(total) / seconds / unit) : 0;
    }
  }
}

void Host::add_log(std::size_t reading, Snapshot& snapshot) const {
  for (auto& [number, gpu] : snapshot.gpus) gpu.totals[{CounterId::LastXid}] = 0;
  for (auto& [number, chip] : snapshot.switches) {
    if (!counts_as_nvlink5(parameters_.link.generation))
      chip.totals = {{{CounterId::LastFatalSxid}, 0}, {{CounterId::LastNonFatalSxid}, 0}};
  }
  for (const auto& [time, message] : log_) {
    if (time > times_[reading] && reading != last_reading()) break;
    if (snapshot.device({message.source, *message.device}) == nullptr) continue;
    snapshot.log.push_back(message);
    if (message.source == DeviceKind::Gpu) {
      snapshot.gpus.at(*message.device).totals[{CounterId::LastXid}] = message.code;
    } else {
      const CounterId last = message.is_fatal ? CounterId::LastFatalSxid : CounterId::LastNonFatalSxid;
      snapshot.switches.at(*message.device).totals[{last}] = message.code;
    }
  }
}

}  // namespace nvlsim
