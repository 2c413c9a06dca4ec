// What each Xid and SXid says of the machine. The rules of DCGM are as of version 4.6.0.
#include <fmt/core.h>

#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/health/findings.h"
#include "nvlsim/monitoring/telemetry/kernel_codes.h"

namespace nvlsim {
namespace {

struct CodeRuling {
  MachineHealth health;
  std::string_view comment;
  bool is_dcgm_incident = false;
};

CodeRuling ruling_on_sxid(const KernelMessage& message, HealthPolicy policy) {
  if (message.is_fatal) return {MachineHealth::Faulty, "DCGM error 15", true};
  if (message.text.starts_with("Correctable")) return {MachineHealth::Healthy, "corrected"};
  return {health_of_warning(policy), "DCGM warning 16", true};
}

CodeRuling ruling_on_other_xid(const KernelMessage& message, HealthPolicy policy) {
  if (message.cause && nvlink_kernel_code(*message.cause) != nullptr)
    return {health_of_warning(policy), "its cause is a fault of NVLink"};
  if (contains(lower_case(message.text), "nvlink"))
    return {MachineHealth::Unknown, "not a code of NVLink, but it names it"};
  if (message.code > kLastKnownXid) return {MachineHealth::Unknown, "newer than the codes that nvlsim knows"};
  return {MachineHealth::Healthy, "not a fault of NVLink"};
}

/// `is_explained` says whether the log has another Xid of the same GPU, which Xid 154 may follow from.
CodeRuling ruling_on_xid(const KernelMessage& message, bool is_explained, HealthPolicy policy) {
  const KernelCode* known = nvlink_kernel_code(message.code);
  if (known == nullptr) return ruling_on_other_xid(message, policy);
  if (message.code == kXidRecoveryAction) {
    return is_explained || contains(message.text, "to 0x0 (None)")
               ? CodeRuling{MachineHealth::Healthy, "follows from another Xid"}
               : CodeRuling{MachineHealth::Unknown, "follows from another Xid, which the text does not show"};
  }
  if (known->dcgm == DcgmRuling::Fails) return {MachineHealth::Faulty, "DCGM fails it", true};
  if (contains(message.text, "NETIR_BER_EVENT") && policy != HealthPolicy::Strict)
    return {MachineHealth::Healthy, "NVIDIA's catalogue of Xids says to ignore it"};
  return {message.is_fatal ? MachineHealth::Faulty : health_of_warning(policy),
          message.code == kXidPeerFailed     ? "often a peer's fault; DCGM's rules leave it out"
          : known->dcgm == DcgmRuling::Warns ? "DCGM warns of it"
                                             : "DCGM's rules leave it out",
          known->dcgm == DcgmRuling::Warns};
}

}  // namespace

void check_kernel_log(const Snapshot& snapshot, HealthPolicy policy, HealthFindings& findings) {
  std::set<std::pair<std::string, std::optional<int>>> explained;
  for (const KernelMessage& message : snapshot.log) {
    if (message.code != kXidRecoveryAction) explained.emplace(message.bus_id, message.device);
  }
  std::set<std::tuple<std::string, std::optional<int>, int, std::optional<int>, MachineHealth>> told;
  for (const KernelMessage& message : snapshot.log) {
    const bool is_sxid = message.source == DeviceKind::NvSwitch;
    const auto [health, comment, is_dcgm_incident] =
        is_sxid ? ruling_on_sxid(message, policy)
                : ruling_on_xid(message, explained.contains({message.bus_id, message.device}), policy);
    if (!told.emplace(message.bus_id, message.device, message.code, message.link, health).second) continue;
    // The words of a register dump say nothing to a reader.
    const std::string_view words = trim(std::string_view(message.text).substr(0, message.text.find("(0x")));
    const bool needs_address = !message.device && !message.bus_id.empty();
    HealthFinding finding{health,
                          is_sxid ? "sxid" : "xid",
                          {},
                          fmt::format("{}{}, {} ({})", message.title(),
                                      needs_address ? " at " + message.bus_id : "", words, comment),
                          is_dcgm_incident};
    const bool names_own_link = message.link && message.code != kXidPeerFailed;
    if (message.device)
      finding.places = {
          {message.source, *message.device, names_own_link ? *message.link : PortName::kWholeDevice}};
    findings.push_back(std::move(finding));
  }
}

}  // namespace nvlsim
