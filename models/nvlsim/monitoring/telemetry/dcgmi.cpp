#include "nvlsim/monitoring/telemetry/dcgmi.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/monitoring/telemetry/packed_ber.h"

namespace nvlsim {
namespace {

constexpr int kLeastLettersOfGpu = 18;

constexpr std::array kLinkRows{CounterId::CrcFlit, CounterId::CrcData, CounterId::Replay,
                               CounterId::Recovery};
constexpr std::array kNvlink5Rows{
    CounterId::Malformed,       CounterId::BufferOverrun,   CounterId::RxErrors,
    CounterId::RxRemoteErrors,  CounterId::RxGeneralErrors, CounterId::SymbolErrors,
    CounterId::EffectiveErrors, CounterId::TxDiscards,      CounterId::LinkIntegrity,
    CounterId::SymbolBer,       CounterId::EffectiveBer};

char letter_of(LinkStatus status) {
  return status == LinkStatus::Down ? 'D' : status == LinkStatus::Disabled ? 'X' : 'U';
}

/// `unlisted` stands for a link that the device's reading lacks.
std::string status_letters(std::string_view title, const DeviceReading& device, int least, char unlisted) {
  std::string text = fmt::format("    {} {}:\n       ", title, device.index);
  const int links = std::max(least, device.links.empty() ? 0 : device.links.rbegin()->first + 1);
  for (int link = 0; link < links; ++link) {
    const auto found = device.links.find(link);
    text += ' ';
    text += found == device.links.end() ? unlisted : letter_of(found->second.status);
  }
  return text + "\n";
}

DcgmiBlock block_of(std::string title, std::span<const CounterId> rows, const CounterValues& values) {
  DcgmiBlock block{std::move(title)};
  for (const CounterId id : rows) {
    const std::optional<Count> value = value_of(values, {id});
    const std::string shown = !value                 ? "N/A"
                              : counter(id).is_ber() ? ber_text(*value)
                                                     : std::to_string(*value);
    block.rows.emplace_back(counter(id).dcgmi_label, shown);
  }
  return block;
}

}  // namespace

std::string format_dcgmi_status(const Snapshot& snapshot) {
  std::string text = "+----------------------+\n|  NvLink Link Status  |\n+----------------------+\nGPUs:\n";
  for (const auto& [number, gpu] : snapshot.gpus)
    text += status_letters("gpuId", gpu, kLeastLettersOfGpu, '_');
  std::string switches;
  for (const auto& [number, chip] : snapshot.switches) {
    if (chip.is_known_to_dcgm()) switches += status_letters("physicalId", chip, 0, 'X');
  }
  return fmt::format("{}NvSwitches:\n{}\nKey: Up=U, Down=D, Disabled=X, Not Supported=_\n", text,
                     switches.empty() ? "    No NvSwitches found.\n" : switches);
}

std::vector<DcgmiBlock> dcgmi_error_blocks(const DeviceReading& gpu) {
  if (gpu.totals.contains({CounterId::BufferOverrun}))
    return {block_of("Error Detail", kNvlink5Rows, gpu.totals)};
  std::vector<DcgmiBlock> blocks;
  for (const auto& [number, link] : gpu.links) {
    if (!link.values.empty())
      blocks.push_back(block_of(fmt::format("Link {}", number), kLinkRows, link.values));
  }
  return blocks;
}

std::string format_dcgmi_table(const std::vector<std::string>& heading, const DcgmiRows& rows) {
  const auto rule = [](char line) {
    return fmt::format("+{}+{}+\n", std::string(29, line), std::string(48, line));
  };
  std::string text = rule('-');
  for (const std::string& line : heading) text += fmt::format("| {:<77}|\n", line);
  text += rule('=');
  for (const auto& [label, value] : rows) text += fmt::format("| {:<28}| {:<47}|\n", label, value);
  return text + rule('-');
}

std::string format_dcgmi_errors(const DeviceReading& gpu) {
  DcgmiRows rows;
  for (const DcgmiBlock& block : dcgmi_error_blocks(gpu)) {
    rows.emplace_back(block.title, "");
    for (const auto& [label, value] : block.rows) rows.emplace_back("-> " + label, value);
  }
  return format_dcgmi_table({kDcgmiErrorsTitle, fmt::format("GPU {}", gpu.index)}, rows);
}

std::string format_dcgmi(const Snapshot& snapshot) {
  std::string text = format_dcgmi_status(snapshot);
  for (const auto& [number, gpu] : snapshot.gpus) text += format_dcgmi_errors(gpu);
  return text;
}

}  // namespace nvlsim
