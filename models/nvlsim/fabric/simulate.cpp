#include "nvlsim/fabric/simulate.h"

#include <sys/resource.h>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/fabric/child_process.h"
#include "nvlsim/fabric/fabric.h"
#include "nvlsim/fabric/packet_log.h"
#include "nvlsim/fabric/run_features.h"
#include "nvlsim/fabric/sampler.h"
#include "nvlsim/fabric/soak_driver.h"
#include "nvlsim/fabric/transfer_log.h"
#include "nvlsim/fabric/waveform.h"
#include "nvlsim/flow/flow_device.h"
#include "nvlsim/flow/limits.h"
#include "nvlsim/result/packed.h"
#include "nvlsim/result/unmeasured.h"
#include "nvlsim/rtl/rtl_limits.h"
#include "nvlsim/scenario/unread_settings.h"
#include "nvlsim/traffic/packet_transport.h"
#include "nvlsim/traffic/synthetic.h"
#include "nvlsim/traffic/workload_replay.h"

namespace nvlsim {
namespace {

HostUsage host_usage() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss * 1024};
}

/// The simulation's process writes these. Its parent owns them, so they go however that process ends.
struct ProbeFiles {
  explicit ProbeFiles(const Probes& wanted) {
    if (!wanted.vcd_file.empty()) vcd.emplace(wanted.vcd_file);
    if (!wanted.timeline_file.empty()) timeline.emplace(wanted.timeline_file);
  }

  void commit() {
    if (vcd) vcd->commit();
    if (timeline) timeline->commit();
  }

  std::optional<DraftFile> vcd;
  std::optional<DraftFile> timeline;
};

class Simulation {
 public:
  Simulation(const Scenario& scenario, ProbeFiles& files)
      : scenario_(scenario), files_(files), fabric_(scenario), manager_(fabric_.manager()) {
    if (std::holds_alternative<SyntheticTraffic>(scenario.work)) {
      driver_ =
          std::make_unique<SyntheticDriver>(scenario, fabric_.endpoints(), fabric_.scoreboard(), manager_);
    } else if (std::holds_alternative<Soak>(scenario.work)) {
      add_flow_transport();
      driver_ = std::make_unique<SoakDriver>(scenario, *flows_, manager_);
    } else {
      Transport& transport =
          scenario.fidelity == Fidelity::Flow ? add_flow_transport() : add_packet_transport();
      if (files.timeline) transport.on_transfer = std::bind_front(&TransferLog::add, &transfers_);
      driver_ = std::make_unique<WorkloadReplay>(scenario, manager_.healthy_routes(), transport, manager_);
    }
    manager_.on_start([this](Time start) {
      driver_->start(start);
      if (flows_) flows_->start(start);
    });
    for (Endpoint* endpoint : fabric_.endpoints()) endpoint->time_requests();
    attach_probes();
    if (scenario.sample_interval > 0)
      sampler_.emplace(scenario, fabric_, flows_ ? &flows_->transport() : nullptr);
  }

  Result run(const ProgressCallback& on_progress) {
    if (on_progress) {
      fabric_.timebase().heartbeat = [&](Time now) {
        on_progress(now < manager_.start_time() ? 0 : driver_->progress(now));
      };
    }
    run_kernel();
    if (sampler_) sampler_->refuse_overrun();
    Time reading_time = fabric_.timebase().stop;
    if (manager_.end_time() == kNever) {
      // The kernel has run out of events with work undone.
      manager_.fail(std::max(manager_.start_time(), fabric_.scoreboard().last_delivery()),
                    "packets were lost for good, and nothing could go on");
      reading_time = (kernel_time() / kMillisecond + 2) * kMillisecond;
    }
    refuse_if_doomed();
    for (const auto& probe : probes_) probe->close();
    return collect(reading_time);
  }

 private:
  void run_kernel() {
    try {
      sc_core::sc_start();
    } catch (const sc_core::sc_report&) {
      // The kernel keeps only an exception's text. A probe that could not write says so again.
      for (const auto& probe : probes_) probe->close();
      throw;
    }
  }

  /// A sound fabric fails only for a timer that is shorter than what it waits for.
  void refuse_if_doomed() const {
    if (!scenario_.faults.empty() || scenario_.parameters().link.ber > 0 ||
        std::holds_alternative<Soak>(scenario_.work))
      return;
    const std::optional<FabricManager::Expiry> expiry = manager_.fatal_expiry();
    if (!expiry) return;
    std::vector<std::string> settings;
    for (const std::string_view key : expiry->keys)
      settings.push_back(
          fmt::format("{} is {}", key, to_text(scenario_.system.parameters.record(key).value)));
    throw InputError("{}; expected more, as {} although nothing is faulty", join(settings, " and "),
                     expiry->consequence);
  }

  Transport& add_packet_transport() {
    transport_ = std::make_unique<PacketTransport>(fabric_.endpoints(), scenario_.parameters());
    return *transport_;
  }

  Transport& add_flow_transport() {
    flows_ = std::make_unique<FlowDevice>("flows", fabric_.timebase(), scenario_, fabric_.faults(), manager_,
                                          manager_);
    for (const Device& device : scenario_.system.topology.devices) {
      for (const PortId id : device.ports) {
        const Port& port = scenario_.system.topology[id];
        if (port.kind != LinkKind::Pcie) flows_->watch(id, fabric_.link_end(id), fabric_.timed_port(id));
      }
    }
    manager_.manage(*flows_);
    return flows_->transport();
  }

  void attach_probes() {
    const Probes& wanted = scenario_.probes;
    if (files_.vcd) probes_.push_back(make_waveform(*files_.vcd));
    if (wanted.packet_log != nullptr) probes_.push_back(make_packet_log(wanted.packet_log));
    for (const auto& probe : probes_) {
      for (const PortId port : wanted.ports)
        probe->watch(scenario_.system.topology[port].name, fabric_.managed_end(port));
    }
  }

  Result collect(Time reading_time) {
    const Time end = manager_.end_time();
    const Time start = std::min(end, manager_.start_time());
    if (sampler_) sampler_->catch_up();
    const FlowTransport::Books books =
        flows_ ? flows_->transport().close_books(reading_time) : FlowTransport::Books{};
    const Count packets = books.delivered.packets;
    Result result = fabric_.result(start, end, reading_time,
                                   {packets, packets + books.delivered.data_bytes / kFlitBytes, books.ports});
    driver_->report(end, result);
    set_flags_apart(result);
    if (sampler_) result.samples = sampler_->finish(reading_time, books.ports);
    if (flows_) admit_flow_limits(scenario_, result);
    drop_unmeasured(result);
    std::ranges::move(notes_on_unread_settings(scenario_.system, features_of_run(scenario_, &result)),
                      std::back_inserter(result.notes));
    if (files_.timeline) transfers_.write(*files_.timeline, result);
    result.host = host_usage();
    return result;
  }

  const Scenario& scenario_;
  ProbeFiles& files_;
  Fabric fabric_;
  FabricManager& manager_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<FlowDevice> flows_;  // in its place, at the flow level
  std::unique_ptr<Driver> driver_;
  std::vector<std::unique_ptr<Probe>> probes_;
  std::optional<Sampler> sampler_;
  TransferLog transfers_{scenario_};
};

}  // namespace

void check_runnable(const Scenario& scenario) {
  check_rtl(scenario);
  check(scenario);
  if (const std::string obstacle = scenario.fidelity == Fidelity::Flow ? flow_obstacle(scenario) : "";
      !obstacle.empty())
    throw InputError("the flow level cannot run this: {}; use --fidelity packet", obstacle);
}

std::vector<std::string> notes_before_running(const Scenario& scenario) {
  return notes_on_unread_settings(scenario.system, features_of_run(scenario, nullptr));
}

Result simulate(const Scenario& scenario, const ProgressCallback& on_progress) {
  check_runnable(scenario);
  ProbeFiles files(scenario.probes);
  // Taking a large fabric's modules apart takes the kernel longer than simulating them, so the child never
  // does.
  std::optional<Simulation> simulation;
  const std::string packed =
      run_in_child([&] { return pack(simulation.emplace(scenario, files).run(on_progress)); });
  files.commit();
  return unpack(packed);
}

}  // namespace nvlsim
