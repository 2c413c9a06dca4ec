#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "nvlsim/engine/fabric/fabric.h"
#include "nvlsim/engine/flow/flow_device.h"
#include "nvlsim/engine/job/long_job_driver.h"
#include "nvlsim/engine/probes/probe.h"
#include "nvlsim/engine/probes/sampler.h"
#include "nvlsim/engine/probes/transfer_log.h"
#include "nvlsim/engine/simulation/sampling_lab.h"

namespace nvlsim {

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

/// Of this process and those that it has waited for.
HostUsage host_usage();

/// A fabric with its work and its probes. Its owner calls run(), or at a level with frames may run the kernel
/// itself.
class Simulation {
 public:
  /// `scenario` and `files` outlive it. A long job needs `steps`.
  Simulation(const Scenario& scenario, ProbeFiles& files, Fabric::Callers callers = Fabric::Callers::None,
             StepSource steps = {});

  Fabric& fabric() { return fabric_; }
  /// At most so many, and one if a probe, RTL or a plug-in needs that.
  void use_threads(int most);
  /// Now and then, from 0 to 1. `listener` may be empty.
  void tell_progress(const std::function<void(double share)>& listener);
  const LongJobDriver& long_job() const { return static_cast<const LongJobDriver&>(*driver_); }
  /// Null but at the sampled level.
  SamplingLab* lab() { return lab_.get(); }
  /// Until the job, or the stretch of a zoom, has ended. Throws InputError.
  void run();
  /// Throws InputError if a probe could not write.
  void close_probes();
  /// Once, when the job has ended or the kernel has run out of events. Throws InputError.
  Result finish();

 private:
  Transport& add_packet_transport();
  FluidTransport& add_fluid_transport();
  void add_flow_device(const FlowDevice::ModelFactory& make_model);
  void add_long_job(StepSource steps);
  void start_zoom(Time start);
  void attach_probes();
  Result collect(Time reading_time);

  const Scenario& scenario_;
  ProbeFiles& files_;
  Fabric fabric_;
  FabricManager& manager_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<FlowDevice> flows_;  // in its place, at the levels without frames
  std::unique_ptr<SamplingLab> lab_;
  std::unique_ptr<Driver> driver_;
  std::vector<std::unique_ptr<Probe>> probes_;
  std::optional<Sampler> sampler_;
  TransferLog transfers_{scenario_};
};

}  // namespace nvlsim
