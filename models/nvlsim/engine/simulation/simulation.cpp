#include "nvlsim/engine/simulation/simulation.h"

#include <sys/resource.h>

#include "nvlsim/data/result/unmeasured.h"
#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/engine/fabric/cost.h"
#include "nvlsim/engine/flow/flow_transport.h"
#include "nvlsim/engine/probes/packet_log.h"
#include "nvlsim/engine/probes/waveform.h"
#include "nvlsim/engine/simulation/policies.h"
#include "nvlsim/engine/simulation/run_features.h"
#include "nvlsim/engine/simulation/soak_driver.h"
#include "nvlsim/hardware/traffic/packet_transport.h"
#include "nvlsim/hardware/traffic/synthetic.h"
#include "nvlsim/hardware/traffic/workload_replay.h"

namespace nvlsim {

HostUsage host_usage() {
  rusage own{};
  rusage measurements{};
  getrusage(RUSAGE_SELF, &own);
  getrusage(RUSAGE_CHILDREN, &measurements);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return {seconds(own.ru_utime) + seconds(own.ru_stime) + seconds(measurements.ru_utime) +
              seconds(measurements.ru_stime),
          std::max(own.ru_maxrss, measurements.ru_maxrss) * 1024};
}

Simulation::Simulation(const Scenario& scenario, ProbeFiles& files, Fabric::Callers callers, StepSource steps)
    : scenario_(scenario), files_(files), fabric_("fabric", scenario, callers), manager_(fabric_.manager()) {
  if (std::holds_alternative<SyntheticTraffic>(scenario.work)) {
    driver_ =
        std::make_unique<SyntheticDriver>(scenario, fabric_.endpoints(), fabric_.scoreboard(), manager_);
  } else if (std::holds_alternative<Soak>(scenario.work)) {
    FluidTransport& transport = add_fluid_transport();
    driver_ = std::make_unique<SoakDriver>(scenario, *flows_, transport, manager_);
  } else if (std::holds_alternative<LongJob>(scenario.work)) {
    add_long_job(std::move(steps));
  } else {
    Transport& transport = has_frames(scenario.fidelity) ? add_packet_transport() : add_fluid_transport();
    if (files.timeline) transport.on_transfer = std::bind_front(&TransferLog::add, &transfers_);
    driver_ = std::make_unique<WorkloadReplay>(scenario, transport, manager_);
  }
  manager_.on_start([this](Time start) {
    driver_->start(start, manager_.starting_routes());
    if (flows_) flows_->start(start);
    if (scenario_.probes.zoom && !probes_.empty()) start_zoom(start);
  });
  for (Endpoint* endpoint : fabric_.endpoints()) endpoint->time_requests();
  attach_probes();
  if (scenario.sample_interval > 0) sampler_.emplace(scenario, fabric_, flows_ ? &flows_->model() : nullptr);
}

void Simulation::use_threads(int most) {
  const bool can_share =
      probes_.empty() && scenario_.rtl_ports.empty() && has_thread_safe_policies(scenario_);
  fabric_.timebase().use_threads(can_share ? most : 1);
}

void Simulation::tell_progress(const std::function<void(double)>& listener) {
  if (!listener) return;
  fabric_.timebase().heartbeat = [this, listener](Time now) {
    listener(now < manager_.start_time() ? 0 : driver_->progress(now));
  };
}

void Simulation::run() {
  try {
    do {
      with_kernel_errors([] { sc_core::sc_start(); });
    } while (lab_ && lab_->measure());
  } catch (const InputError&) {
    close_probes();
    throw;
  }
}

void Simulation::close_probes() {
  for (const auto& probe : probes_) probe->close();
}

Result Simulation::finish() {
  if (sampler_) sampler_->refuse_overrun();
  Time reading_time = fabric_.timebase().stop;
  if (manager_.end_time() == kNever) {
    // The kernel has run out of events with work undone.
    manager_.fail(std::max(manager_.start_time(), fabric_.scoreboard().last_delivery()),
                  "packets were lost for good, and nothing could go on");
    reading_time = (kernel_time() / kMillisecond + 2) * kMillisecond;
  }
  close_probes();
  return collect(reading_time);
}

Transport& Simulation::add_packet_transport() {
  transport_ = std::make_unique<PacketTransport>(fabric_.endpoints(), scenario_.parameters());
  return *transport_;
}

FluidTransport& Simulation::add_fluid_transport() {
  add_flow_device([&](RealPorts& ports) -> std::unique_ptr<FluidModel> {
    const FluidTransport::Context context{scenario_, fabric_.faults(), ports, manager_, manager_};
    if (scenario_.fidelity == Fidelity::Flow) return std::make_unique<FlowTransport>(context);
    return std::make_unique<SampledTransport>(context);
  });
  if (auto* sampled = dynamic_cast<SampledTransport*>(&flows_->model()))
    lab_ = std::make_unique<SamplingLab>(scenario_, fabric_, *flows_, *sampled);
  return static_cast<FluidTransport&>(flows_->model());
}

void Simulation::add_long_job(StepSource steps) {
  add_flow_device(
      [&](RealPorts& ports) { return std::make_unique<SteadyLoad>(scenario_, fabric_.faults(), ports); });
  driver_ = std::make_unique<LongJobDriver>(scenario_, fabric_, *flows_,
                                            static_cast<SteadyLoad&>(flows_->model()), std::move(steps));
}

void Simulation::add_flow_device(const FlowDevice::ModelFactory& make_model) {
  flows_ = std::make_unique<FlowDevice>("flows", fabric_.timebase(), scenario_, make_model);
  for (const Device& device : scenario_.system.topology.devices) {
    for (const PortId id : device.ports) {
      const Port& port = scenario_.system.topology[id];
      if (port.kind != LinkKind::Pcie) flows_->watch(id, fabric_.link_end(id), fabric_.timed_port(id));
    }
  }
  manager_.manage(*flows_);
}

void Simulation::start_zoom(Time start) {
  // The queues and the replay buffers have to fill.
  constexpr Time kLeadTime = 5 * kMicrosecond;
  const Time from = start + *scenario_.probes.zoom->from;
  const Time until = from + scenario_.probes.zoom->length;
  for (const auto& probe : probes_) std::tie(probe->from, probe->until) = std::pair(from, until);
  if (lab_) lab_->send_packets_from(std::max(start, from - kLeadTime));
  manager_.post(until, 0, [this](Time now) { manager_.finish(now); });
}

void Simulation::attach_probes() {
  const Probes& wanted = scenario_.probes;
  if (files_.vcd) probes_.push_back(make_waveform(*files_.vcd));
  if (wanted.packet_log != nullptr) probes_.push_back(make_packet_log(wanted.packet_log));
  for (const auto& probe : probes_) {
    if (wanted.zoom) probe->from = kNever;
    for (const PortId port : wanted.ports)
      probe->watch(scenario_.system.topology[port].name, fabric_.nvlink_port(port)->end());
  }
}

Result Simulation::collect(Time reading_time) {
  const Time end = manager_.end_time();
  const Time start = std::min(end, manager_.start_time());
  if (sampler_) sampler_->catch_up();
  const FluidModel::Totals totals =
      flows_ ? flows_->model().final_totals(reading_time) : FluidModel::Totals{};
  const Count packets = totals.delivered.packets;
  Result result = fabric_.result(start, end, reading_time,
                                 {packets, packets + totals.delivered.data_bytes / kFlitBytes, totals.ports});
  driver_->report(end, result);
  set_flags_apart(result);
  add_cost(scenario_.system, result);
  if (sampler_) result.samples = sampler_->finish(reading_time, totals.ports);
  if (flows_) flows_->model().describe(result);
  drop_unmeasured(result);
  // A long job knows what it has read only from its step.
  if (!result.job)
    std::ranges::move(notes_on_unread_settings(scenario_.system, features_of_run(scenario_, &result)),
                      std::back_inserter(result.notes));
  if (files_.timeline) transfers_.write(*files_.timeline, result);
  result.host = host_usage();
  return result;
}

}  // namespace nvlsim
