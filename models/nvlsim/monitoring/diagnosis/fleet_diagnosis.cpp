#include "nvlsim/monitoring/diagnosis/fleet_diagnosis.h"

#include <utility>

#include "nvlsim/base/core/text.h"
#include "nvlsim/data/scenario/presets.h"
#include "nvlsim/monitoring/diagnosis/twin.h"
#include "nvlsim/monitoring/telemetry/gpu_model.h"

namespace nvlsim {
namespace {

using SharedSystem = std::shared_ptr<const System>;

int nodes_of(const Topology& topology) {
  return topology.devices[topology.gpu_count() - 1].node.value_or(0) + 1;
}

class SystemGuesses {
 public:
  /// The preset with such GPUs, and as many in a host or in all. Null if there is none.
  SharedSystem for_host(const Snapshot& host) {
    if (host.gpus.empty()) return nullptr;
    const std::pair key(host.gpus.begin()->second.name, host.gpus.rbegin()->first + 1);
    const auto [known, is_new] = known_.try_emplace(key);
    if (is_new) known->second = guess(key.first, key.second);
    return known->second;
  }

 private:
  static SharedSystem guess(const std::string& name, int gpus) {
    const std::optional<GpuModel> model = gpu_model_named(name);
    SharedSystem similar;
    for (const std::string& preset : model ? system_preset_names() : std::vector<std::string>()) {
      const TomlValue file = system_preset(preset);
      const TomlValue* own = file.find("gpu_model");
      if (own == nullptr || gpu_model_named(own->text()) != model) continue;
      auto system = std::make_shared<const System>(load_resolved_system(preset));
      if (std::ssize(system->topology.gpus_of_node(0)) != gpus && system->topology.gpu_count() != gpus)
        continue;
      if (own->text() == name) return system;
      if (!similar) similar = std::move(system);
    }
    return similar;
  }

  std::map<std::pair<std::string, int>, SharedSystem> known_;
};

/// One NVLink domain.
struct Machine {
  SharedSystem system;
  Evidence evidence;
  std::map<int, std::string> host_of_gpu;
  std::string name;
};

void absorb(Snapshot& whole, Snapshot part) {
  whole.gpus.merge(part.gpus);
  whole.switches.merge(part.switches);
  std::ranges::move(part.log, std::back_inserter(whole.log));
  std::ranges::move(part.reports, std::back_inserter(whole.reports));
  whole.shows_kernel_log |= part.shows_kernel_log;
  whole.unread.add(part.unread);
}

class FleetReader {
 public:
  FleetReader(const std::vector<PastedHost>& hosts, const DiagnosisRequest& request)
      : hosts_(hosts), request_(request) {}

  bool is_done() const { return next_ == hosts_.size(); }

  /// A rack takes the next hosts in the order of their names.
  Machine next_machine() {
    const std::size_t first = next_;
    std::optional<Snapshot> read = hosts_[next_].after();
    Machine machine{request_.system ? request_.system : guesses_.for_host(*read)};
    if (!machine.system && hosts_[next_].before) machine.system = guesses_.for_host(hosts_[next_].before());
    // Boards of one kind number their direct links in many ways.
    const bool is_wired =
        request_.system || (machine.system && machine.system->topology.count(DeviceKind::NvSwitch) > 0);
    const bool is_rack =
        is_wired && hosts_.size() > 1 && read->gpus.size() <= machine.system->topology.gpus_of_node(0).size();
    std::optional<std::int64_t> node = first == 0 ? request_.node : std::nullopt;
    if (is_rack) node = node.value_or(0);
    do {
      const PastedHost& host = hosts_[next_++];
      Evidence own = evidence_from(host.before ? std::optional(host.before()) : std::nullopt,
                                   read ? *std::exchange(read, std::nullopt) : host.after(), request_.elapsed,
                                   is_wired ? machine.system : nullptr, node);
      add_host(machine, host.name, std::move(own), next_ == first + 1);
    } while (is_rack && !is_done() && ++*node < nodes_of(machine.system->topology));
    machine.name = next_ == first + 1 ? hosts_[first].name
                                      : fmt::format("{} to {}", hosts_[first].name, hosts_[next_ - 1].name);
    return machine;
  }

 private:
  static void add_host(Machine& machine, const std::string& name, Evidence own, bool is_first) {
    for (const auto& [number, gpu] : own.now.gpus) machine.host_of_gpu[number] = name;
    if (is_first) {
      machine.evidence = std::move(own);
      return;
    }
    absorb(machine.evidence.now, std::move(own.now));
    if (own.before) absorb(*machine.evidence.before, std::move(*own.before));
  }

  const std::vector<PastedHost>& hosts_;
  const DiagnosisRequest& request_;
  SystemGuesses guesses_;
  std::size_t next_ = 0;
};

void run_twin(const Evidence& evidence, const SharedSystem& system, const DiagnosisRequest& request,
              Diagnosis& diagnosis) {
  if (request.job_on && !system)
    throw InputError("--trace needs --system, as the text does not say what machine it is from");
  const std::optional<CollectiveWork> job =
      request.job_on ? std::optional(request.job_on(*system)) : std::nullopt;
  if (system) {
    check_twin(evidence, *system, job, diagnosis);
  } else if (!diagnosis.fault_file.empty()) {
    diagnosis.notes.emplace_back("give --system to have the fault file run, and its counters compared");
  }
}

/// A far end that only a guess has named.
void forget_switch_ports(const Evidence& evidence, std::vector<SuspectLink>& suspects) {
  for (SuspectLink& suspect : suspects) {
    if (suspect.peer && suspect.peer->kind == DeviceKind::NvSwitch &&
        evidence.now.link(*suspect.peer) == nullptr) {
      suspect.peer.reset();
      suspect.address = "a switch";
    }
  }
}

void name_host(const Machine& machine, SuspectLink& suspect) {
  if (!suspect.port || suspect.port->kind != DeviceKind::Gpu) {
    suspect.host = machine.name;
  } else if (const DeviceReading* gpu = machine.evidence.now.device(*suspect.port)) {
    suspect.host = machine.host_of_gpu.at(suspect.port->device);
    if (gpu->index != suspect.port->device) suspect.gpu_on_host = gpu->index;
  }
}

void add_machine(const Machine& machine, Diagnosis& own, bool is_fleet, Diagnosis& all) {
  for (const std::string& note : own.notes) {
    const std::string placed = own.suspects.empty() && is_fleet ? machine.name + ": " + note : note;
    if (std::ranges::count(all.notes, placed) == 0) all.notes.push_back(placed);
  }
  for (SuspectLink& suspect : own.suspects) {
    if (is_fleet) name_host(machine, suspect);
    all.suspects.push_back(suspect);
  }
}

/// With its links as the run had them. Null unless it ran on a preset.
SharedSystem system_behind(const Host& host) {
  const Result& result = host.result();
  if (std::ranges::count(system_preset_names(), result.system) == 0) return nullptr;
  const System preset = load_resolved_system(result.system);
  std::vector<std::string> settings;
  for (const ParameterRecord& record : preset.parameters.records()) {
    const auto own = std::ranges::find(result.parameters, record.key, &ParameterValues::value_type::first);
    const bool shapes_counters = record.key.starts_with("link.") || record.key.starts_with("counters.") ||
                                 record.key.starts_with("topology.");
    if (shapes_counters && own != result.parameters.end() && to_text(own->second) != to_text(record.value))
      settings.push_back(record.key + "=" + to_text(own->second));
  }
  return std::make_shared<const System>(settings.empty() ? preset
                                                         : load_resolved_system(result.system, settings));
}

}  // namespace

Diagnosis diagnose_hosts(const std::vector<PastedHost>& hosts, const DiagnosisRequest& request) {
  Diagnosis all{.verdict = MachineHealth::Healthy};
  std::optional<Machine> worst;
  std::optional<decltype(SuspectLink().severity())> highest;
  int ailing_machines = 0;
  for (FleetReader reader(hosts, request); !reader.is_done();) {
    Machine machine = reader.next_machine();
    Diagnosis own = diagnose(machine.evidence, request.policy);
    all.verdict = std::max(all.verdict, own.verdict);
    if (!request.system) forget_switch_ports(machine.evidence, own.suspects);
    add_machine(machine, own, hosts.size() > 1, all);
    ailing_machines += own.suspects.empty() ? 0 : 1;
    if (worst && (own.suspects.empty() || own.suspects[0].severity() <= highest)) continue;
    if (!own.suspects.empty()) highest = own.suspects[0].severity();
    all.fault_file = own.fault_file;
    worst = std::move(machine);
  }
  std::ranges::stable_sort(all.suspects, std::greater(), &SuspectLink::severity);
  if (ailing_machines > 1)
    all.notes.push_back(fmt::format("{} machines have suspects; the fault file and the twin are those of {}",
                                    ailing_machines, worst->name));
  if (ailing_machines > 0 && !request.system && worst->system)
    all.notes.push_back(
        fmt::format("the machine is taken to be {}; --system names another", worst->system->name));
  run_twin(worst->evidence, worst->system, request, all);
  return all;
}

Diagnosis diagnose_result(const Host& host, std::size_t reading, const DiagnosisRequest& request) {
  Evidence evidence = evidence_from(host, std::nullopt, reading);
  const SharedSystem system = request.system ? request.system : system_behind(host);
  // A result does not say which switches share a tray.
  if (system && system->topology.gpu_count() == host.topology().gpu_count())
    evidence.topology = {system, &system->topology};
  Diagnosis diagnosis = diagnose(evidence, request.policy);
  run_twin(evidence, system, request, diagnosis);
  return diagnosis;
}

}  // namespace nvlsim
