#include "nvlsim/monitoring/telemetry/kernel_codes.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

constexpr int kFirstSxid = 10000;

// The meanings follow nverror.h of NVIDIA's open kernel modules 595, and its catalogue of Xids as
// leptonai/gpud has it.
constexpr auto declare_kernel_codes() {
  using enum DcgmRuling;
  // clang-format off
  return std::to_array<KernelCode>({
  {kXidNvlinkError, true, Fails, "an error on one of the GPU's NVLinks, up to generation 4", "a link of the GPU dies", "NVLINK Error"},
  {kXidFallenOffBus, true, Fails, "the GPU has fallen off the bus, and the far ends of its links fail after it", "a gpu_down fault strikes", "GPU has fallen off the bus"},
  {108, false, None, "a peer could not translate an address that came over NVLink; often the program's fault"},
  {121, false, Warns, "a corrected error on NVLink-C2C, the link to a Grace CPU"},
  {kXidTrainingFailed, true, None, "a link failed to train"},
  {137, false, Warns, "an access over NVLink lacked the privilege; often the program's fault"},
  {144, false, None, "an error in the SAW unit of generation 5"},
  {kXidPeerFailed, false, None, "an error in the RLW unit of generation 5; often the fault lies with the peer that logs Xid 149", "the job fails and no link of this GPU has died", "NVLINK: RLW Error"},
  {146, false, None, "an error in the TLW unit of generation 5"},
  {147, false, None, "an error in the TREX unit of generation 5"},
  {148, false, None, "an error in the NVLPW_CTRL unit of generation 5"},
  {kXidLinkEvent, true, None, "an event on a link of generation 5 (NETIR): fatal if the link went down, and otherwise a report of its BER", "a link of the GPU dies, or passes link.monitor.errors", "NVLINK: NETIR Error"},
  {150, false, None, "an error in the MSE unit of generation 5"},
  {kXidRecoveryAction, false, None, "the GPU needs a recovery action, such as a reset; it follows from another Xid", "the first link of a GPU of generation 5 dies", "GPU Recovery Action Changed"},
  {155, true, None, "an NVLink error that software has raised; the GPU needs a reset"},
  {166, false, None, "confidential traffic came before the link was set up to encrypt it"},
  {170, false, None, "another NVLink error in the mode of confidential computing"},
  {173, true, None, "NVLink-C2C, the link to a Grace CPU, has failed"},
  {20001, false, Warns, "a switch port has replayed; not fatal"},
  {kSxidRecovery, false, Warns, "a switch port has gone through a short recovery; not fatal", "a link of the switch recovers"},
  {20008, true, Fails, "a switch port has seen a breach of the link layer's protocol; fatal"},
  {kSxidErrorRate, false, Warns, "a switch port has received too many errors in a short time; not fatal", "a port of the switch passes link.monitor.errors"},
  {20010, false, Warns, "a switch port has received too many errors over a long time; not fatal"},
  {20012, false, Warns, "a switch port has counted too many CRC errors; not fatal"},
  {kSxidLinkFault, true, Fails, "a switch port's training has gone into its fault state (LTSSM Fault Up); fatal", "a link of the switch dies"},
  {20035, true, Fails, "a switch port's training has gone into its fault state (LTSSM Fault Down); fatal"},
  });
  // clang-format on
}
constexpr auto kKernelCodes = declare_kernel_codes();

std::string title_of(const KernelCode& known) {
  return fmt::format("{} {}", known.code < kFirstSxid ? "Xid" : "SXid", known.code);
}

std::string letters_and_digits(std::string_view text) {
  std::string kept = lower_case(text);
  std::erase_if(kept, [](unsigned char c) { return std::isalnum(c) == 0; });
  return kept;
}

}  // namespace

const KernelCode* nvlink_kernel_code(int code) {
  const auto* found = std::ranges::find(kKernelCodes, code, &KernelCode::code);
  return found != kKernelCodes.end() ? found : nullptr;
}

std::optional<std::string> explain_kernel_code(std::string_view name) {
  const std::string typed = letters_and_digits(name);
  const std::string_view kind = std::string_view(typed).substr(0, typed.find_last_not_of("0123456789") + 1);
  if (kind != "xid" && kind != "sxid") return std::nullopt;
  std::vector<std::string> titles;
  for (const KernelCode& known : kKernelCodes) {
    titles.push_back(title_of(known));
    if (letters_and_digits(titles.back()) != typed) continue;
    return fmt::format("{} is a line of the kernel log: {}\n{}\n", titles.back(), known.meaning,
                       known.logged_when == nullptr
                           ? "The model never logs it, but `counters check` reads it."
                           : fmt::format("The model logs it when {}, which is assumed.", known.logged_when));
  }
  throw InputError("found {}; expected a code that concerns NVLink: {}", in_quotes(name), join(titles, ", "));
}

}  // namespace nvlsim
