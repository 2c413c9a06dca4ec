#include "nvlsim/hardware/traffic/synthetic.h"

namespace nvlsim {

SyntheticDriver::SyntheticDriver(const Scenario& scenario, std::span<Endpoint* const> endpoints,
                                 Scoreboard& scoreboard, JobControl& control)
    : system_(scenario.system),
      traffic_(std::get<SyntheticTraffic>(scenario.work)),
      gpus_(endpoints.first(system_.topology.gpu_count())),
      generators_(gpus_.size()),
      scoreboard_(scoreboard),
      control_(control),
      may_stall_(std::ranges::count(scenario.faults, FaultKind::PortStall, &Fault::kind) > 0),
      idle_slots_(traffic_.load) {
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    gpus_[gpu]->install_generator([this, &scenario, gpu](const char* name) {
      auto generator = std::make_unique<SyntheticGenerator>(
          name, scenario, *gpus_[gpu], idle_slots_, std::bind_front(&SyntheticDriver::on_report, this));
      generators_[gpu] = generator.get();
      return generator;
    });
  }
}

void SyntheticDriver::start(Time time) {
  start_ = time;
  scoreboard_.measure_between(time + warm_up(), time + traffic_.duration);
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu)
    gpus_[gpu]->post(time, 0, std::bind_front(&SyntheticGenerator::start, generators_[gpu]));
  // Nobody waits for a posted write, so none would time out behind a stalled port.
  if (may_stall_) control_.expect_end_after(time + traffic_.duration);
}

void SyntheticDriver::report(Time /*end*/, Result& result) const {
  double offering_flits_per_ps = 0;
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    if (generators_[gpu]->sends()) offering_flits_per_ps += flits_per_ps(system_, static_cast<DeviceId>(gpu));
  }
  const double capacity = offering_flits_per_ps * static_cast<double>(traffic_.duration - warm_up());
  result.traffic.accepted_load =
      capacity == 0 ? 0
                    : flits_of_load(system_.parameters.values(), scoreboard_.measured_packets(),
                                    scoreboard_.measured_flits()) /
                          capacity;
}

void SyntheticDriver::on_report(const GeneratorReport& report) {
  stopped_generators_ += report.is_first ? 1 : 0;
  packets_under_way_ += report.packets_under_way;
  last_event_ = std::max(last_event_, report.last_event);
  if (stopped_generators_ == gpus_.size() && packets_under_way_ <= 0) control_.finish(last_event_);
}

}  // namespace nvlsim
