#include "nvlsim/monitoring/telemetry/smi.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/telemetry/packed_ber.h"

namespace nvlsim {
namespace {

SmiView view_showing(const Counter& row) {
  if (row.id == CounterId::DataTx || row.id == CounterId::DataRx) return SmiView::Data;
  if (row.family == CounterFamily::Gpu) return SmiView::Raw;
  return row.id == CounterId::LaneCrc ? SmiView::LaneErrors : SmiView::Errors;
}

std::string smi_value(const Counter& row, Count value) {
  if (row.family == CounterFamily::Gpu) return fmt::format("{} {}", value, row.unit);
  // nvidia-smi unpacks the effective and the symbol BER, but not the raw one.
  return row.is_ber() && row.is_error() ? ber_text(value) : std::to_string(value);
}

std::string link_lines(const DeviceReading& gpu, int number, SmiView view) {
  const auto line = [&](const std::string& rest) { return fmt::format("\t Link {}: {}\n", number, rest); };
  if (view == SmiView::Remote) {
    const auto remote = gpu.remotes.find(number);
    return remote == gpu.remotes.end()
               ? ""
               : line(fmt::format("Remote Device {}: Link {}", remote->second.bus_id, remote->second.link));
  }
  if (!gpu.links.contains(number)) return "";
  const LinkReading& link = gpu.links.at(number);
  if (view == SmiView::Status) return line(link.is_inactive() ? "<inactive>" : speed_text(link.mbytes_per_s));
  std::string text;
  for (const auto& [slot, value] : link.values) {
    const Counter& row = counter(slot.id);
    if (!row.smi_label.empty() && view_showing(row) == view)
      text += line(fmt::format("{}: {}", with_element(row.smi_label, slot.element), smi_value(row, value)));
  }
  if (view == SmiView::LaneErrors && text.empty() && !link.values.empty())
    return line("Lane CRC Errors: N/A");
  const bool is_spaced = view == SmiView::Errors || view == SmiView::LaneErrors;
  return is_spaced && !text.empty() ? text + "\n" : text;
}

std::string gpu_lines(const DeviceReading& gpu, const SmiQuery& query) {
  std::string text = smi_heading(gpu);
  if (query.link && !gpu.links.contains(*query.link)) {
    throw InputError("-l is {}; GPU {} has {}", *query.link, gpu.index,
                     gpu.links.empty() ? "no NVLink"
                                       : fmt::format("links {} to {}", gpu.links.begin()->first,
                                                     gpu.links.rbegin()->first));
  }
  if (gpu.all_links_down)
    return text + "NVML: Unable to retrieve NVLink information as all links are inActive\n";
  for (int link = 0; link < kMaxEndpointPorts; ++link) {
    if (query.link.value_or(link) == link) text += link_lines(gpu, link, query.view);
  }
  return text;
}

const DeviceReading& gpu_called(const Snapshot& snapshot, const std::string& id) {
  const std::string wanted = lower_case(trim(id));
  for (const auto& [number, gpu] : snapshot.gpus) {
    if (wanted == std::to_string(gpu.index) || wanted == lower_case(gpu.uuid) ||
        plain_bus_id(id) == gpu.bus_id)
      return gpu;
  }
  throw InputError("-i is {}; expected 0 to {}, a UUID or a bus id", in_quotes(id), snapshot.gpus.size() - 1);
}

}  // namespace

std::vector<const DeviceReading*> gpus_called(const Snapshot& snapshot, const std::vector<std::string>& ids) {
  std::vector<const DeviceReading*> gpus;
  std::ranges::transform(ids, std::back_inserter(gpus),
                         [&](const std::string& id) { return &gpu_called(snapshot, id); });
  if (ids.empty())
    std::ranges::transform(snapshot.gpus, std::back_inserter(gpus),
                           [](const auto& held) { return &held.second; });
  return gpus;
}

std::string smi_heading(const DeviceReading& gpu) {
  return fmt::format("GPU {}: {} (UUID: {})\n", gpu.index, gpu.name, gpu.uuid);
}

std::string format_smi(const Snapshot& snapshot, const SmiQuery& query) {
  std::string text;
  for (const DeviceReading* gpu : gpus_called(snapshot, query.gpus)) text += gpu_lines(*gpu, query);
  return text;
}

bool is_layout_assumed(SmiView view, int generation) {
  return view == SmiView::LaneErrors || (view == SmiView::Errors && counts_as_nvlink5(generation));
}

std::string speed_text(int mbytes_per_s) { return fmt::format("{} GB/s", mbytes_per_s / 1000.0); }

}  // namespace nvlsim
