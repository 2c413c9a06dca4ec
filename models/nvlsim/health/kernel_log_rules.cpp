// What each Xid and SXid says of the machine. The rules of DCGM are as of version 4.6.0.
#include <fmt/core.h>

#include <set>

#include "nvlsim/core/text.h"
#include "nvlsim/health/findings.h"
#include "nvlsim/telemetry/kernel_log.h"

namespace nvlsim {
namespace {

MachineHealth health_of(const KernelMessage& message, HealthPolicy policy) {
  const MachineHealth lesser =
      policy == HealthPolicy::Strict ? MachineHealth::Faulty : MachineHealth::Suspect;
  if (message.source == DeviceKind::NvSwitch) {
    if (message.is_fatal) return MachineHealth::Faulty;
    return message.text.starts_with("Correctable") ? MachineHealth::Healthy : lesser;
  }
  if (message.code == kXidNvlinkError || message.code == kXidFallenOffBus) return MachineHealth::Faulty;
  if (message.code < kFirstNvlink5Xid || message.code > kLastNvlink5Xid) return MachineHealth::Healthy;
  // NVIDIA's catalogue of Xids says to ignore this one.
  if (contains(message.text, "NETIR_BER_EVENT") && policy != HealthPolicy::Strict)
    return MachineHealth::Healthy;
  return message.is_fatal ? MachineHealth::Faulty : lesser;
}

std::string_view comment_on(const KernelMessage& message, MachineHealth health) {
  if (message.source == DeviceKind::NvSwitch)
    return health == MachineHealth::Healthy ? "corrected"
           : message.is_fatal               ? "DCGM error 15"
                                            : "DCGM warning 16";
  if (message.code == kXidRecoveryAction) return "follows from another Xid";
  if (message.code == kXidPeerFailed) return "often a peer's fault; DCGM's rules leave it out";
  if (health == MachineHealth::Healthy) return "not a fault of NVLink";
  return message.code >= kFirstNvlink5Xid ? "DCGM's rules leave it out" : "DCGM fails it";
}

}  // namespace

void check_kernel_log(const Snapshot& snapshot, HealthPolicy policy, HealthFindings& findings) {
  std::set<std::tuple<std::string, std::optional<int>, int, std::optional<int>, MachineHealth>> told;
  for (const KernelMessage& message : snapshot.log) {
    const MachineHealth health = health_of(message, policy);
    if (!told.emplace(message.bus_id, message.device, message.code, message.link, health).second) continue;
    const bool is_sxid = message.source == DeviceKind::NvSwitch;
    // The words of a register dump say nothing to a reader.
    const std::string_view words = trim(std::string_view(message.text).substr(0, message.text.find("(0x")));
    HealthFinding finding{
        health,
        is_sxid ? "sxid" : "xid",
        {},
        fmt::format("{} {}{}, {} ({})", is_sxid ? "SXid" : "Xid", message.code,
                    message.device ? "" : " at " + message.bus_id, words, comment_on(message, health))};
    const bool names_own_link = message.link && message.code != kXidPeerFailed;
    if (message.device)
      finding.places = {
          {message.source, *message.device, names_own_link ? *message.link : PortName::kWholeDevice}};
    findings.push_back(std::move(finding));
  }
}

}  // namespace nvlsim
