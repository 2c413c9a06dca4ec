// Lanes, Terminal and Switch. Each has a time base of its own, so that nothing but sockets joins them.
#include <deque>
#include <map>

#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/engine/api/port_handle.h"
#include "nvlsim/engine/api/setup.h"
#include "nvlsim/engine/api/terminal_device.h"
#include "nvlsim/engine/fabric/part_factory.h"
#include "nvlsim/engine/fabric/port_faults.h"
#include "nvlsim/hardware/link/link_port.h"
#include "nvlsim/hardware/nvswitch/nvswitch.h"

namespace nvlsim::components {

/// A Setup, read and checked. Nothing in it changes once its parts are made.
class LoadedSystem {
 public:
  explicit LoadedSystem(const Setup& setup)
      : scenario(scenario_of({.system = setup.system, .settings = setup.settings, .seed = setup.seed})),
        no_faults(scenario.faults, topology(), scenario.parameters(), scenario.seed),
        routes(topology()),
        parts(scenario, no_faults) {
    using enum Feature;
    const Features features =
        features_of(scenario.system) | Features{Simulation, Packets, Traffic, Routing, Errors, Relocking};
    for (const std::string& note : notes_on_unread_settings(scenario.system, features))
      SC_REPORT_INFO("/nvlsim/setup", note.c_str());
  }

  /// Components with the same setup share one.
  static std::shared_ptr<LoadedSystem> of(const Setup& setup) {
    static std::map<std::tuple<std::string, std::vector<std::string>, std::uint64_t>,
                    std::weak_ptr<LoadedSystem>>
        loaded;
    require_picoseconds();
    auto& known = loaded[{setup.system, setup.settings, setup.seed}];
    std::shared_ptr<LoadedSystem> system = known.lock();
    if (!system) known = system = std::make_shared<LoadedSystem>(setup);
    return system;
  }

  const Topology& topology() const { return scenario.system.topology; }

  DeviceId find(DeviceKind kind, int number) const {
    const auto& devices = topology().devices;
    const auto found = std::ranges::find_if(
        devices, [&](const Device& device) { return device.kind == kind && device.number == number; });
    if (found == devices.end())
      throw InputError("{} has no {}{}", scenario.system.name, device_stem(kind), number);
    return static_cast<DeviceId>(found - devices.begin());
  }

  PortId first_nvlink(int gpu) const {
    for (const PortId port : topology()[find(DeviceKind::Gpu, gpu)].ports) {
      if (topology()[port].kind == LinkKind::NvLink) return port;
    }
    throw InputError("gpu{} of {} has no NVLink", gpu, scenario.system.name);
  }

  const Scenario scenario;
  const FaultSchedule no_faults;
  const Routes routes;
  PartFactory parts;
};

/// What a device needs round it where there is no fabric.
struct DeviceBench {
  explicit DeviceBench(const Setup& setup)
      : system(LoadedSystem::of(setup)),
        timebase(system->scenario.parameters().window, system->scenario.parameters().window),
        monitors(system->scenario, system->no_faults) {}

  /// `add_waits` adds the device's own counts for a port.
  void adopt(TimedDevice& device, std::span<const PortId> ids,
             const std::function<void(int, PortCounts&)>& add_waits) {
    for (int position = 0; position < std::ssize(ids); ++position) {
      auto& port = static_cast<LinkPort&>(*device.ports()[position]);
      monitors.attach(ids[position], port.end(), device.timed_port(static_cast<LocalPort>(position)));
      handles.emplace_back(port, [&port, position, add_waits] {
        PortStatus status = port.status(kernel_time());
        status.open_stall.count_until(kernel_time(), status.counts);
        if (add_waits) add_waits(position, status.counts);
        return status.counts;
      });
    }
    monitors.start(0);
  }

  std::shared_ptr<LoadedSystem> system;
  Timebase timebase;
  PortFaults monitors;
  std::deque<PortHandle> handles;
};

namespace {

void require_thread(const char* function) {
  if (sc_core::sc_get_current_process_handle().proc_kind() != sc_core::SC_THREAD_PROC_ ||
      !sc_core::sc_is_running())
    report_bad_input(fmt::format("Terminal::{} waits, so it must be called from an SC_THREAD", function));
}

}  // namespace

struct Lanes::Model {
  explicit Model(const Setup& setup)
      : system(LoadedSystem::of(setup)), lanes(system->parts.make_lanes("lanes", system->first_nvlink(0))) {}

  std::shared_ptr<LoadedSystem> system;
  std::unique_ptr<nvlsim::Lanes> lanes;
};

Lanes::Lanes(const sc_core::sc_module_name& name, const Setup& setup, WireOutput& from, WireInput& to)
    : sc_module(name), model_(reporting([&] { return std::make_unique<Model>(setup); })) {
  from.bind(model_->lanes->input);
  model_->lanes->output.bind(to);
}

Lanes::~Lanes() = default;

struct Terminal::Model {
  Model(const Setup& setup, int gpu)
      : bench(setup),
        port(bench.system->first_nvlink(gpu)),
        device("device", bench.timebase,
               {1, [this](LocalPort,
                          Schedulable& wakeup) { return bench.system->parts.make_port(port, wakeup); }},
               bench.system->scenario.parameters().gpu.latency) {
    bench.adopt(device, {&port, 1}, {});
  }

  Packet packet_for(const Message& message) {
    const Topology& topology = bench.system->topology();
    const int most_bytes = bench.system->scenario.parameters().link.framing.max_payload_bytes;
    if (message.peer < 0 || message.peer >= topology.gpu_count())
      throw InputError("a message is for GPU {}; expected 0 to {}", message.peer, topology.gpu_count() - 1);
    const bool is_whole = message.bytes % kSectorBytes == 0 && message.bytes <= most_bytes;
    if (message.bytes < 1 || (message.bytes > std::min(kMaxMaskedBytes, most_bytes) && !is_whole))
      throw InputError("a message has {} bytes; expected 1 to {}, or a multiple of {} up to {}",
                       message.bytes, std::min(kMaxMaskedBytes, most_bytes), kSectorBytes, most_bytes);
    Packet packet{.source = topology[port].device,
                  .target = static_cast<DeviceId>(message.peer),
                  .tag = message.tag,
                  .opcode = Opcode::PostedWrite};
    packet.set_span(address, message.bytes);
    address = (address + most_bytes) % kPageBytes;
    return packet;
  }

  DeviceBench bench;
  PortId port;
  TerminalDevice device;
  std::uint64_t address = 0;
};

Terminal::Terminal(const sc_core::sc_module_name& name, const Setup& setup, int gpu)
    : sc_module(name), model_(reporting([&] { return std::make_unique<Model>(setup, gpu); })) {}

Terminal::~Terminal() = default;

Port& Terminal::port() { return model_->bench.handles.front(); }

void Terminal::wait_until_up() {
  require_thread("wait_until_up");
  model_->device.wait_until_up();
}

void Terminal::send(const Message& message) {
  require_thread("send");
  model_->device.send(reporting([&] { return model_->packet_for(message); }));
}

Terminal::Message Terminal::receive() {
  require_thread("receive");
  const Packet packet = model_->device.receive();
  return {.peer = static_cast<int>(packet.source), .bytes = packet.bytes, .tag = packet.tag};
}

struct Switch::Model {
  Model(const Setup& setup, int number)
      : bench(setup),
        id(bench.system->find(DeviceKind::NvSwitch, number)),
        device("device", bench.timebase, bench.system->parts.ports_of(id),
               bench.system->parts.switch_config(id)) {
    device.use_routes(bench.system->routes, 0);
    bench.adopt(device, bench.system->topology()[id].ports,
                [this](int input, PortCounts& counts) { device.count_stalls(input, kernel_time(), counts); });
  }

  DeviceBench bench;
  DeviceId id;
  NvSwitch device;
};

Switch::Switch(const sc_core::sc_module_name& name, const Setup& setup, int number)
    : sc_module(name), model_(reporting([&] { return std::make_unique<Model>(setup, number); })) {}

Switch::~Switch() = default;

int Switch::ports() const { return static_cast<int>(model_->bench.handles.size()); }

Port& Switch::port(int position) {
  if (position < 0 || position >= ports())
    report_bad_input(fmt::format("{} has no port {}; expected 0 to {}", name(), position, ports() - 1));
  return model_->bench.handles.at(position);
}

}  // namespace nvlsim::components
