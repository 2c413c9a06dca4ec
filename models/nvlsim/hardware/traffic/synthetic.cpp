#include "nvlsim/hardware/traffic/synthetic.h"

#include "nvlsim/hardware/traffic/flow_generator.h"
#include "nvlsim/hardware/traffic/load.h"
#include "nvlsim/hardware/traffic/synthetic_generator.h"

namespace nvlsim {

SyntheticDriver::SyntheticDriver(const Scenario& scenario, std::span<Endpoint* const> endpoints,
                                 Scoreboard& scoreboard, JobControl& control)
    : scenario_(scenario),
      traffic_(std::get<SyntheticTraffic>(scenario.work)),
      gpus_(endpoints.first(scenario.system.topology.gpu_count())),
      generators_(gpus_.size()),
      meter_(traffic_),
      control_(control),
      may_stall_(std::ranges::count(scenario.faults, FaultKind::PortStall, &Fault::kind) > 0),
      idle_slots_(traffic_.load) {
  scoreboard.attach(meter_);
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    gpus_[gpu]->install_generator([this, &scenario, gpu](const char* name) {
      const auto listener = std::bind_front(&SyntheticDriver::on_report, this);
      std::unique_ptr<OpenLoopGenerator> generator;
      if (traffic_.flows.empty()) {
        generator = std::make_unique<SyntheticGenerator>(name, scenario, *gpus_[gpu], idle_slots_, listener);
      } else {
        generator = std::make_unique<FlowGenerator>(name, scenario, *gpus_[gpu], meter_, listener);
      }
      generators_[gpu] = generator.get();
      return generator;
    });
  }
}

void SyntheticDriver::start(Time time, const Routes& /*routes*/) {
  start_ = time;
  meter_.start(time);
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu)
    gpus_[gpu]->post(time, 0, std::bind_front(&OpenLoopGenerator::start, generators_[gpu]));
  // Nobody waits for a posted write, so none would time out behind a stalled port.
  if (may_stall_) control_.expect_end_after(time + traffic_.duration);
}

void SyntheticDriver::report(Time /*end*/, Result& result) const {
  double offering_flits_per_ps = 0;
  std::vector<Time> lags(traffic_.flows.empty() ? gpus_.size() : traffic_.flows.size());
  for (int gpu = 0; gpu < std::ssize(gpus_); ++gpu) {
    if (generators_[gpu]->sends()) offering_flits_per_ps += full_flits_per_ps(scenario_, gpu);
    generators_[gpu]->report_lags(lags);
  }
  result.notes.insert(result.notes.end(), traffic_.notes.begin(), traffic_.notes.end());
  meter_.report(scenario_.parameters(), offering_flits_per_ps, lags, is_stationary(scenario_), result);
  for (std::size_t flow = 0; flow < traffic_.flows.size(); ++flow)
    result.flows[flow].offered_gbytes_per_s = offered_gbytes_per_s(scenario_, traffic_.flows[flow]);
}

void SyntheticDriver::on_report(const GeneratorReport& report) {
  stopped_generators_ += report.is_first ? 1 : 0;
  packets_under_way_ += report.packets_under_way;
  last_event_ = std::max(last_event_, report.last_event);
  if (stopped_generators_ == gpus_.size() && packets_under_way_ <= 0) control_.finish(last_event_);
}

}  // namespace nvlsim
