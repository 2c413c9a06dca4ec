#include "nvlsim/monitoring/telemetry/kernel_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/names.h"
#include "nvlsim/monitoring/telemetry/wiring.h"

namespace nvlsim {
namespace {

constexpr std::string_view kNoProcess = "pid='<unknown>', name=<unknown>, ";

/// The line of Xids 144 to 150. Bits 17 to 13 of its first word repeat the link.
std::string nvlink5_text(std::string_view unit, std::string_view severity, int link, unsigned first_word) {
  return fmt::format("{} {} i0 Link {:02} (0x{:08x} 0x00000000 0x00000000 0x00000000 0x00000000 0x00000000)",
                     unit, severity, link, first_word | link % 32 << 13);
}

class KernelLog {
 public:
  KernelLog(const Result& result, const Topology& topology, int generation, const Snapshot& host)
      : result_(result), topology_(topology), is_nvlink5_(counts_as_nvlink5(generation)), host_(host) {}

  void add(const Event& event) {
    if (result_.job && event.kind == "job_failed") return add_bystanders(event.time);
    if (event.kind == "job_restarted") return forget_failures();
    if (event.injected_kind() == "gpu_down") return add_lost_gpus(event);
    const std::optional<PortName> port = port_named(event.place);
    if (!port || host_.device(*port) == nullptr || lost_.contains(port->owner())) return;
    if (port->kind == DeviceKind::NvSwitch) {
      // The switches of generation 5 have no driver on the host.
      if (!is_nvlink5_) add_for_switch(event, *port);
    } else if (event.kind == "fault") {
      add_dead_link(event.time, *port);
    } else if (event.kind == "error_rate" && is_nvlink5_) {
      log(event.time, *port, kXidLinkEvent, false,
          nvlink5_text("NETIR_BER_EVENT", "Nonfatal XC0", port->link, 0x00000011));
    }
  }

  /// The GPUs that waited for a dead peer log an error of their own.
  void add_bystanders(Time time) {
    if (!is_nvlink5_) return;
    for (const auto& [number, gpu] : host_.gpus) {
      const PortName name{DeviceKind::Gpu, number};
      if (!stricken_.contains(name) && !lost_.contains(name))
        log(time, {name.kind, number, 0}, kXidPeerFailed, false,
            nvlink5_text("RLW_SRC_TRACK", "Nonfatal XC1", 0, 0x00700004));
    }
  }

  std::vector<std::pair<Time, KernelMessage>> finish() {
    std::ranges::stable_sort(messages_, {}, &std::pair<Time, KernelMessage>::first);
    return std::move(messages_);
  }

 private:
  void forget_failures() {
    lost_.clear();
    stricken_.clear();
  }

  void add_lost_gpus(const Event& event) {
    // The event's ports hold the far ends too, which are GPUs unless a switch is in between.
    const bool names_gpus = canonical(event.place).starts_with("gpu");
    const std::vector<int> named =
        names_gpus ? NumberedName(trim(event.place), {"gpu"}).numbers : std::vector<int>();
    for (const PortName port : ports_struck_by(event, topology_)) {
      const bool is_meant =
          port.kind == DeviceKind::Gpu && (named.empty() || std::ranges::count(named, port.device) > 0);
      if (is_meant && host_.device(port) != nullptr && lost_.insert(port.owner()).second)
        log(event.time, port.owner(), kXidFallenOffBus, true,
            fmt::format("{}GPU has fallen off the bus.", kNoProcess));
    }
  }

  void add_dead_link(Time time, PortName port) {
    if (!is_nvlink5_) {
      return log(
          time, port, kXidNvlinkError, true,
          fmt::format("{}NVLink: fatal error detected on link {}(0x0, 0x0, 0x10000, 0x0, 0x0, 0x0, 0x0)",
                      kNoProcess, port.link));
    }
    log(time, port, kXidLinkEvent, true,
        nvlink5_text("NETIR_LINK_EVT ", "Fatal   XC0", port.link, 0x021405c6));
    if (stricken_.insert(port.owner()).second)
      log(time, port.owner(), kXidRecoveryAction, false,
          "GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)");
  }

  void add_for_switch(const Event& event, PortName port) {
    const auto add_sxid = [&](int code, bool is_fatal, std::string_view what) {
      log(event.time, port, code, is_fatal,
          fmt::format("{}, Link {:02} {}", is_fatal ? "Fatal" : "Non-fatal", port.link, what));
    };
    if (event.kind == "fault") add_sxid(kSxidLinkFault, true, "LTSSM Fault Up");
    if (event.kind == "recovery") add_sxid(kSxidRecovery, false, "TX Recovery Short");
    if (event.kind == "error_rate") add_sxid(kSxidErrorRate, false, "RX Short Error Rate");
  }

  void log(Time time, PortName place, int code, bool is_fatal, std::string text) {
    messages_.emplace_back(
        time, KernelMessage{.uptime_s = in_units(result_.training_time + time, kSecond),
                            .source = place.kind,
                            .device = place.device,
                            .bus_id = host_.device(place)->bus_id,
                            .code = code,
                            .link = place.is_whole_device() ? std::nullopt : std::optional(place.link),
                            .is_fatal = is_fatal,
                            .text = std::move(text)});
  }

  const Result& result_;
  const Topology& topology_;
  bool is_nvlink5_;
  const Snapshot& host_;
  std::set<PortName> lost_;
  std::set<PortName> stricken_;  // GPUs with a dead link
  std::vector<std::pair<Time, KernelMessage>> messages_;
};

}  // namespace

std::vector<std::pair<Time, KernelMessage>> kernel_messages(const Result& result, const Topology& topology,
                                                            int generation, const Snapshot& host) {
  KernelLog log(result, topology, generation, host);
  for (const Event& event : result.events) log.add(event);
  if (result.failure && !result.job) log.add_bystanders(result.sim_time);
  return log.finish();
}

std::string format_dmesg(const Snapshot& snapshot) {
  std::string text;
  std::set<int> introduced;
  for (const KernelMessage& message : snapshot.log) {
    const std::string stamp = fmt::format("[{:12.6f}]", message.uptime_s);
    // The kernel's domains have four digits, and a GPU's address lacks the function.
    const std::string address = lower_case(message.bus_id.substr(4));
    const std::string gpu_address = address.substr(0, address.find('.'));
    if (message.source == DeviceKind::NvSwitch) {
      text += fmt::format("{} nvidia-nvswitch{}: SXid (PCI:{}): {}, {}\n", stamp, *message.device, address,
                          message.code, message.text);
      continue;
    }
    if (message.device && introduced.insert(*message.device).second)
      text += fmt::format("{} NVRM: GPU at PCI:{}: {}\n", stamp, gpu_address,
                          snapshot.gpus.at(*message.device).uuid);
    text += fmt::format("{} NVRM: Xid (PCI:{}): {}, {}\n", stamp, gpu_address, message.code, message.text);
  }
  return text;
}

}  // namespace nvlsim
