#include <fmt/core.h>

#include <memory>

#include "nvlsim/data/scenario/presets.h"
#include "nvlsim/data/scenario/system_bandwidth.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/json_output.h"
#include "nvlsim/tools/cli/output.h"

namespace nvlsim {
namespace {

void list_systems(bool as_json) {
  constexpr std::string_view kRow = "{:<17} {:>4} {:>8} {:>6} {:>5} {:>5}  {}\n";
  Json listed = Json::array();
  std::string table =
      fmt::format(kRow, "system", "GPUs", "switches", "NVLink", "links", "GB/s", "description");
  for (const std::string& name : system_preset_names()) {
    const System system = load_system(name);
    const bool has_nvlink = system.topology.count(LinkKind::NvLink) > 0;
    const int generation = system.parameters.values().link.generation;
    const bool is_nvidias = has_nvlink && system.parameters.values().link.protocol == LinkProtocol::NvLink;
    const int switches = system.topology.count(DeviceKind::NvSwitch);
    const Bandwidth bandwidth = advertised_bandwidth(system, has_nvlink ? LinkKind::NvLink : LinkKind::Pcie);
    table += fmt::format(kRow, name, system.topology.gpu_count(), switches,
                         is_nvidias ? std::to_string(generation) : "-", bandwidth.links_per_gpu,
                         std::round(bandwidth.per_gpu_gbytes_per_s), system.description);
    listed.push_back({{"name", name},
                      {"description", system.description},
                      {"gpu_model", system.gpu_model},
                      {"gpus", system.topology.gpu_count()},
                      {"switches", switches},
                      {"generation", is_nvidias ? Json(generation) : nullptr},
                      {"links_per_gpu", bandwidth.links_per_gpu},
                      {"per_gpu_GBps", bandwidth.per_gpu_gbytes_per_s}});
  }
  print_text(as_json ? json_text(listed)
                     : table + "\nLinks and GB/s are for one GPU; GB/s adds both directions.\n");
}

}  // namespace

void add_systems_command(Command program) {
  auto json = std::make_shared<bool>();
  Command command = program.subcommand("systems", "List the presets");
  command.flag("--json", *json, "Print JSON");
  command.action([json] {
    list_systems(*json);
    return ExitStatus::Done;
  });
}

}  // namespace nvlsim
