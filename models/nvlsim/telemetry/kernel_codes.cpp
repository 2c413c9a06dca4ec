#include "nvlsim/telemetry/kernel_codes.h"

#include <array>
#include <cctype>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"

namespace nvlsim {
namespace {

struct KernelCode {
  int code;
  const char* meaning;
  const char* logged_when = nullptr;  // by the model
};

constexpr int kFirstSxid = 10000;

// The meanings follow NVIDIA's open kernel modules, and its catalogue of Xids as leptonai/gpud has it.
// clang-format off
constexpr std::array kKernelCodes{
  KernelCode{kXidNvlinkError, "an error on one of the GPU's NVLinks, up to generation 4", "a link of the GPU dies"},
  KernelCode{kXidFallenOffBus, "the GPU has fallen off the bus, and the far ends of its links fail after it", "a gpu_down fault strikes"},
  KernelCode{kFirstNvlink5Xid, "an error in the SAW unit of generation 5"},
  KernelCode{kXidPeerFailed, "an error in the RLW unit of generation 5; often the fault lies with the peer that logs Xid 149", "the job fails and no link of this GPU has died"},
  KernelCode{146, "an error in the TLW unit of generation 5"},
  KernelCode{147, "an error in the TREX unit of generation 5"},
  KernelCode{148, "an error in the NVLPW_CTRL unit of generation 5"},
  KernelCode{kXidLinkEvent, "an event on a link of generation 5 (NETIR): fatal if the link went down, and otherwise a report of its BER", "a link of the GPU dies, or passes link.monitor.errors"},
  KernelCode{kLastNvlink5Xid, "an error in the MSE unit of generation 5"},
  KernelCode{kXidRecoveryAction, "the GPU needs a recovery action, such as a reset; it follows from another Xid", "the first link of a GPU of generation 5 dies"},
  KernelCode{20001, "a switch port has replayed; not fatal"},
  KernelCode{kSxidRecovery, "a switch port has gone through a short recovery; not fatal", "a link of the switch recovers"},
  KernelCode{20008, "a switch port has seen a breach of the link layer's protocol; fatal"},
  KernelCode{kSxidErrorRate, "a switch port has received too many errors in a short time; not fatal", "a port of the switch passes link.monitor.errors"},
  KernelCode{20010, "a switch port has received too many errors over a long time; not fatal"},
  KernelCode{20012, "a switch port has counted too many CRC errors; not fatal"},
  KernelCode{kSxidLinkFault, "a switch port's training has gone into its fault state (LTSSM Fault Up); fatal", "a link of the switch dies"},
  KernelCode{20035, "a switch port's training has gone into its fault state (LTSSM Fault Down); fatal"},
};
// clang-format on

std::string title_of(const KernelCode& known) {
  return fmt::format("{} {}", known.code < kFirstSxid ? "Xid" : "SXid", known.code);
}

std::string letters_and_digits(std::string_view text) {
  std::string kept = lower_case(text);
  std::erase_if(kept, [](unsigned char c) { return std::isalnum(c) == 0; });
  return kept;
}

}  // namespace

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
