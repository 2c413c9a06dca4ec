#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "nvlsim/engine/fabric/fabric.h"
#include "nvlsim/engine/flow/flow_device.h"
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

/// A fabric with its work and its probes. Its owner calls run(), or at a level with frames may run the kernel
/// itself.
class Simulation {
 public:
  /// `scenario` and `files` outlive it.
  Simulation(const Scenario& scenario, ProbeFiles& files, Fabric::Callers callers = Fabric::Callers::None);

  Fabric& fabric() { return fabric_; }
  /// From 0 to 1.
  double progress(Time now) const { return now < manager_.start_time() ? 0 : driver_->progress(now); }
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
  Transport& add_fluid_transport();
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
