#include <array>
#include <memory>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/topology/bisection.h"
#include "nvlsim/base/topology/graphviz.h"
#include "nvlsim/base/topology/smi_matrix.h"
#include "nvlsim/data/scenario/system_bandwidth.h"
#include "nvlsim/data/scenario/unread_settings.h"
#include "nvlsim/tools/cli/commands.h"
#include "nvlsim/tools/cli/json_output.h"
#include "nvlsim/tools/cli/output.h"
#include "nvlsim/tools/cli/system_options.h"

namespace nvlsim {
namespace {

struct TopoOptions {
  SystemOptions system;
  std::string node;
  bool json = false;
  bool dot = false;
};

struct Interconnect {
  LinkKind kind;
  std::string_view key;
  std::string_view title;
};
constexpr std::array<Interconnect, 3> kInterconnects{{{LinkKind::NvLink, "nvlink", "NVLink"},
                                                      {LinkKind::C2c, "c2c", "NVLink-C2C"},
                                                      {LinkKind::Pcie, "pcie", "PCIe"}}};

std::string readable_rate(double gbytes_per_s) {
  return gbytes_per_s >= 10'000 ? fmt::format("{:.1f} TB/s", gbytes_per_s / 1000)
                                : fmt::format("{:.4g} GB/s", gbytes_per_s);
}

std::string title_of(const Interconnect& interconnect, const Parameters& parameters) {
  if (interconnect.kind == LinkKind::C2c) return std::string(interconnect.title);
  if (is_nvlink(interconnect.kind) && parameters.link.protocol != LinkProtocol::NvLink)
    return parameters.link.protocol == LinkProtocol::UaLink ? "UALink" : "Ethernet";
  return fmt::format("{} {}", interconnect.title,
                     is_nvlink(interconnect.kind) ? parameters.link.generation : parameters.pcie.generation);
}

void print_matrix_and_totals(const System& system, const std::vector<int>& gpus) {
  const Parameters& parameters = system.parameters.values();
  const Topology& topology = system.topology;
  // Staged traffic crosses the host bridge; peer-to-peer traffic crosses one PCIe switch.
  const std::string_view over_pcie = parameters.pcie.path == PciePath::HostStaged ? "PHB" : "PIX";
  if (parameters.link.protocol == LinkProtocol::NvLink)
    print_text(fmt::format("{}\n", format_smi_matrix(nvlink_matrix(topology, gpus), over_pcie)));
  if (std::ssize(gpus) < topology.gpu_count()) {
    print_text(fmt::format(
        "This host's GPU0 to GPU{} are gpu{} to gpu{}. The totals below are the whole system's.\n\n",
        gpus.size() - 1, gpus.front(), gpus.back()));
  }
  print_text(fmt::format("{}{}\n\n", printable(system.name),
                         system.description.empty() ? "" : fmt::format(" ({})", system.description)));

  constexpr std::string_view kRow = "{:<12}{:>14}{:>13}{:>13}{:>13}\n";
  print_text(fmt::format(kRow, "both ways", "links per GPU", "per GPU", "aggregate", "bisection"));
  for (const Interconnect& interconnect : kInterconnects) {
    if (topology.count(interconnect.kind) == 0) continue;
    const Bandwidth bandwidth = advertised_bandwidth(system, interconnect.kind);
    print_text(fmt::format(
        kRow, title_of(interconnect, parameters), bandwidth.links_per_gpu,
        readable_rate(bandwidth.per_gpu_gbytes_per_s), readable_rate(bandwidth.aggregate_gbytes_per_s),
        interconnect.kind == LinkKind::C2c ? "-" : readable_rate(bandwidth.bisection_gbytes_per_s)));
  }
  if (topology.gpu_count() > kMostGpusHalvedEveryWay) {
    print_text(fmt::format("\nThe bisection parts gpu0-{} from the rest.\n", topology.gpu_count() / 2 - 1));
  }
}

void print_json(const System& system, const std::vector<int>& gpus) {
  const Topology& topology = system.topology;
  Json json{{"system", system.name}, {"notes", system.notes}, {"gpus", gpus}};
  json["generation"] =
      topology.count(LinkKind::NvLink) > 0 ? Json(system.parameters.values().link.generation) : nullptr;
  json["switches"] = topology.count(DeviceKind::NvSwitch);
  json["nvlinks"] = nvlink_matrix(topology, gpus);
  for (const Interconnect& interconnect : kInterconnects) {
    if (topology.count(interconnect.kind) == 0) continue;
    const Bandwidth bandwidth = advertised_bandwidth(system, interconnect.kind);
    json["bandwidth"][std::string(interconnect.key)] = {{"links_per_gpu", bandwidth.links_per_gpu},
                                                        {"per_gpu_GBps", bandwidth.per_gpu_gbytes_per_s},
                                                        {"aggregate_GBps", bandwidth.aggregate_gbytes_per_s},
                                                        {"bisection_GBps", bandwidth.bisection_gbytes_per_s}};
  }
  print_text(json_text(json, /*indent=*/-1));
}

void show_topology(const TopoOptions& options) {
  if (options.json && options.dot) throw InputError("found both --json and --dot; expected one of them");
  options.system.load_plugins();
  const System system = load_system(options.system.system, options.system.settings);
  check_policy_names(system.parameters.values());
  std::vector<int> gpus = first_numbers(system.topology.gpu_count());
  std::optional<int> node;
  if (!options.node.empty()) {
    gpus = with_context("--node", [&] { return system.topology.gpus_of_node(parse_integer(options.node)); });
    node = system.topology.devices[gpus.front()].node;
  }
  tell_notes(system.notes);
  tell_notes(notes_on_unread_settings(system, features_of(system) | Features{Feature::Topo}));
  if (options.dot) {
    print_text(to_graphviz(system.topology, node));
  } else if (options.json) {
    print_json(system, gpus);
  } else {
    print_matrix_and_totals(system, gpus);
  }
}

}  // namespace

void add_topo_command(Command program) {
  auto options = std::make_shared<TopoOptions>();
  Command command = program.subcommand("topo", "Print the matrix of nvidia-smi topo -m, and the bandwidth");
  options->system.declare(command);
  command.option("--node", "N", options->node, "Show only what this host sees");
  command.flag("--json", options->json, "Print JSON");
  command.flag("--dot", options->dot, "Print a graph for Graphviz");
  command.action([options] {
    show_topology(*options);
    return ExitStatus::Done;
  });
}

}  // namespace nvlsim
