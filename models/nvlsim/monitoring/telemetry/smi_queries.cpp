#include "nvlsim/monitoring/telemetry/smi_queries.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/smi_matrix.h"
#include "nvlsim/monitoring/telemetry/fabric_info.h"
#include "nvlsim/monitoring/telemetry/kernel_codes.h"
#include "nvlsim/monitoring/telemetry/served_result.h"
#include "nvlsim/monitoring/telemetry/smi.h"

namespace nvlsim {
namespace {

struct FabricField {
  std::string_view title;
  std::string_view name;  // for --query-gpu
  std::string value;
};

/// The first four stand before the heading Health.
constexpr std::size_t kFieldsBeforeHealth = 4;

std::vector<FabricField> fabric_fields(const Host& host, const DeviceReading& gpu) {
  using enum FabricHealth;
  const std::optional<FabricHealth> health = fabric_health(host, gpu);
  std::vector<FabricField> fields{
      {"State", "fabric.state", "Completed"},
      {"Status", "fabric.status", "Success"},
      {"CliqueId", "fabric.cliqueid", std::to_string(kCliqueId)},
      {"ClusterUUID", "fabric.clusteruuid", std::string(kClusterUuid)},
      {"Summary", "fabric.health.summary",
       health == Healthy     ? "Healthy"
       : health == Unhealthy ? "Unhealthy"
                             : "Limited Capacity"},
      {"Bandwidth", "fabric.health.bandwidth", health == Healthy ? "Full" : "Degraded"},
      {"Route Recovery in progress", "fabric.health.route_recovery_in_progress", "False"},
      {"Route Unhealthy", "fabric.health.route_unhealthy", health == Unhealthy ? "True" : "False"},
      {"Access Timeout Recovery", "fabric.health.access_timeout_recovery", "False"}};
  for (FabricField& field : fields) {
    if (!health) field.value = "N/A";
  }
  return fields;
}

std::string queried_value(const Host& host, const DeviceReading& gpu, const std::string& field) {
  if (field == "index") return std::to_string(gpu.index);
  if (field == "count") return std::to_string(host.gpus().size());
  if (field == "name" || field == "gpu_name") return gpu.name;
  if (field == "uuid" || field == "gpu_uuid") return gpu.uuid;
  if (field == "pci.bus_id" || field == "gpu_bus_id") return gpu.bus_id;
  if (field == "driver_version") return std::string(kServedDriverVersion);
  if (field == "gpu_recovery_action")
    return value_of(gpu.totals, {CounterId::LastXid}) == Count{kXidRecoveryAction} ? "Drain and Reset"
                                                                                   : "None";
  const std::vector<FabricField> fabric = fabric_fields(host, gpu);
  const auto found = std::ranges::find(fabric, field, &FabricField::name);
  return found == fabric.end() || found->value == "N/A" ? "[N/A]" : found->value;
}

int links_up_to(const DeviceReading& gpu, DeviceKind kind, std::optional<int> device) {
  return static_cast<int>(std::ranges::count_if(gpu.links, [&](const auto& held) {
    const LinkReading& link = held.second;
    return !link.is_inactive() && link.peer && link.peer->kind == kind &&
           device.value_or(link.peer->device) == link.peer->device;
  }));
}

}  // namespace

std::string format_smi_list(const GpuList& gpus) {
  std::string text;
  for (const DeviceReading* gpu : gpus) text += smi_heading(*gpu);
  return text;
}

std::string format_smi_topo(const Snapshot& snapshot) {
  NvlinkMatrix matrix;
  for (const auto& [number, gpu] : snapshot.gpus) {
    std::vector<int>& row = matrix.emplace_back();
    for (const auto& [other_number, other] : snapshot.gpus) {
      const int switched =
          std::min(links_up_to(gpu, DeviceKind::NvSwitch, {}), links_up_to(other, DeviceKind::NvSwitch, {}));
      row.push_back(other_number == number ? 0 : switched + links_up_to(gpu, DeviceKind::Gpu, other_number));
    }
  }
  return format_smi_matrix(matrix, "PIX");
}

std::string format_smi_query(const Host& host, const GpuList& gpus) {
  const auto line = [](int depth, std::string_view title, std::string_view value) {
    constexpr int kTitleColumns = 42;
    return fmt::format("{:{}}{:<{}}: {}\n", "", 4 * depth, title, kTitleColumns - 4 * depth, value);
  };
  std::string text = "\n==============NVSMI LOG==============\n\n" +
                     line(0, "Driver Version", kServedDriverVersion) + "\n" +
                     line(0, "Attached GPUs", std::to_string(host.gpus().size()));
  for (const DeviceReading* gpu : gpus) {
    text += fmt::format("GPU {}\n", gpu->bus_id) + line(1, "Product Name", gpu->name) +
            line(1, "GPU UUID", gpu->uuid) + "    Fabric\n";
    const std::vector<FabricField> fields = fabric_fields(host, *gpu);
    for (std::size_t n = 0; n < fields.size(); ++n)
      text += (n == kFieldsBeforeHealth ? "        Health\n" : "") +
              line(n < kFieldsBeforeHealth ? 2 : 3, fields[n].title, fields[n].value);
    text += '\n';
  }
  return text;
}

std::string format_smi_csv(const Host& host, const GpuList& gpus, const std::vector<std::string>& fields,
                           bool has_header) {
  std::string text = has_header ? printable(join(fields, ", ")) + '\n' : "";
  for (const DeviceReading* gpu : gpus) {
    std::vector<std::string> cells;
    cells.reserve(fields.size());
    for (const std::string& field : fields) cells.push_back(queried_value(host, *gpu, lower_case(field)));
    text += join(cells, ", ") + '\n';
  }
  return text;
}

}  // namespace nvlsim
