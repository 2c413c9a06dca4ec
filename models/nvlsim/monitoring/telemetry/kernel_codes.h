// The numbers with which the drivers log errors: a GPU's Xids, and a switch's SXids.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace nvlsim {

constexpr int kXidNvlinkError = 74;  // up to generation 4
constexpr int kXidFallenOffBus = 79;
constexpr int kXidTrainingFailed = 136;
constexpr int kXidPeerFailed = 145;
constexpr int kXidLinkEvent = 149;
constexpr int kXidRecoveryAction = 154;
/// The last that driver 595 names. A higher one may concern NVLink.
constexpr int kLastKnownXid = 176;

constexpr int kSxidRecovery = 20002;
constexpr int kSxidErrorRate = 20009;
constexpr int kSxidLinkFault = 20034;

/// What DCGM 4.6.0's health check makes of an Xid.
enum class DcgmRuling : std::uint8_t { None, Warns, Fails };

struct KernelCode {
  int code;
  bool is_fatal;  // where no line of the log says
  DcgmRuling dcgm;
  const char* meaning;
  const char* logged_when = nullptr;  // by the model
  const char* in_exporter = nullptr;  // dcgm-exporter's title, for an Xid that the model logs
};

/// Null for a code that is not known to concern NVLink.
const KernelCode* nvlink_kernel_code(int code);

/// For a name such as "Xid 74" or "sxid:20034"; none for a name of another form. Throws InputError for a code
/// that is not known to concern NVLink.
std::optional<std::string> explain_kernel_code(std::string_view name);

}  // namespace nvlsim
