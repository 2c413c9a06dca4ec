// The numbers with which the drivers log errors: a GPU's Xids, and a switch's SXids.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nvlsim {

constexpr int kXidNvlinkError = 74;  // up to generation 4
constexpr int kXidFallenOffBus = 79;
constexpr int kFirstNvlink5Xid = 144;
constexpr int kXidPeerFailed = 145;
constexpr int kXidLinkEvent = 149;
constexpr int kLastNvlink5Xid = 150;
constexpr int kXidRecoveryAction = 154;

constexpr int kSxidRecovery = 20002;
constexpr int kSxidErrorRate = 20009;
constexpr int kSxidLinkFault = 20034;

/// For a name such as "Xid 74" or "sxid:20034"; none for a name of another form. Throws InputError for a code
/// that is not known to concern NVLink.
std::optional<std::string> explain_kernel_code(std::string_view name);

}  // namespace nvlsim
