#include <map>
#include <optional>

#include "nvlsim/base/core/parallel.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/topology/place.h"
#include "nvlsim/engine/api/port_handle.h"
#include "nvlsim/engine/api/setup.h"
#include "nvlsim/engine/simulation/simulate.h"
#include "nvlsim/engine/simulation/simulation.h"

namespace nvlsim::components {
namespace {

Scenario with_frames(Scenario scenario, const std::string& fidelity) {
  require_picoseconds();
  scenario.fidelity =
      choose("fidelity", fidelity, {"auto", "packet", "bit"}) == 2 ? Fidelity::Bit : Fidelity::Packet;
  check_runnable(scenario);
  return scenario;
}

}  // namespace

struct Fabric::Model {
  Model(Scenario work, const RunSetup& setup)
      : scenario(with_frames(std::move(work), setup.fidelity)),
        files(scenario.probes),
        simulation(scenario, files, nvlsim::Fabric::Callers::OtherProcesses) {
    nvlsim::Fabric& fabric = simulation.fabric();
    for (std::size_t number = 0; number < scenario.system.topology.ports.size(); ++number) {
      const auto id = static_cast<PortId>(number);
      if (fabric.nvlink_port(id) == nullptr) continue;
      handles.try_emplace(id, *fabric.nvlink_port(id), [&fabric, id] {
        return fabric.status_of(id, std::min(kernel_time(), fabric.timebase().stop)).counts;
      });
    }
  }

  PortId find(const std::string& name) const {
    const Place place = find_place(scenario.system.topology, name);
    if (place.ports.size() != 1 || !place.rx || !place.tx || place.lane)
      throw InputError("{} is not one port; expected a name such as gpu0.link0", in_quotes(name));
    return place.ports.front();
  }

  RunResult finish() {
    const bool has_run = sc_core::sc_start_of_simulation_invoked();
    if (!has_run || (kernel_time() < simulation.fabric().timebase().stop && sc_core::sc_pending_activity()))
      throw InputError("the job has not ended; call sc_start() without a time first");
    const Result finished = simulation.finish();
    if (finished.failure) SC_REPORT_WARNING("/nvlsim/job", finished.failure->c_str());
    return RunResult(finished);
  }

  Scenario scenario;
  ProbeFiles files;
  Simulation simulation;
  std::map<PortId, PortHandle> handles;
  std::optional<RunResult> result;
};

Fabric::Fabric(const sc_core::sc_module_name& name, const RunSetup& setup, const std::string& collective,
               std::int64_t bytes)
    : sc_module(name), model_(reporting([&] {
        return std::make_unique<Model>(collective_scenario(setup, collective, bytes), setup);
      })) {}

Fabric::Fabric(const sc_core::sc_module_name& name, const RunSetup& setup, const std::string& trace_path)
    : sc_module(name),
      model_(reporting([&] { return std::make_unique<Model>(trace_scenario(setup, trace_path), setup); })) {}

Fabric::~Fabric() = default;

Port& Fabric::port(const std::string& name) {
  return model_->handles.at(reporting([&] { return model_->find(name); }));
}

void Fabric::splice(const std::string& port, WireInput& input, WireOutput& output) {
  reporting([&] {
    require_elaboration("splice()");
    const PortId sender = model_->find(port);
    output.bind(model_->simulation.fabric().open_wire(sender));
    model_->handles.at(sender).output().bind(input);
  });
}

void Fabric::use_threads(int most) {
  reporting([&] {
    require_elaboration("use_threads()");
    model_->simulation.use_threads(require_in_range(most, 1, kMostThreads, "the number of threads"));
  });
}

RunResult Fabric::result() {
  if (!model_->result) model_->result = reporting([&] { return model_->finish(); });
  return *model_->result;
}

}  // namespace nvlsim::components
