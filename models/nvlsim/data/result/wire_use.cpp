#include "nvlsim/data/result/wire_use.h"

#include <map>
#include <numeric>

#include "nvlsim/base/protocol/packet.h"
#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {
namespace {

double flags_per_data_byte(std::string_view protocol) {
  const Lines lines = protocol == "ll" ? kLlLines : protocol == "ll128" ? kLl128Lines : Lines{};
  return static_cast<double>(lines.wire_bytes - lines.payload_bytes) / lines.payload_bytes;
}

void add(WireUse& sum, const WireUse& use, double weight) {
  sum.wire += use.wire * weight;
  for (std::size_t n = 0; n < sum.parts.size(); ++n) sum.parts[n] += use.parts[n] * weight;
}

GpuWireUse mean_of_senders(const std::vector<PortRecord>& ports) {
  std::map<std::string_view, WireUse> by_gpu;
  for (const PortRecord& port : ports) {
    if (port.wire_use && port.id.starts_with("gpu")) add(by_gpu[port.device()], *port.wire_use, 1);
  }
  std::erase_if(by_gpu, [](const auto& gpu) { return gpu.second[WirePart::Payload] == 0; });
  GpuWireUse senders{.gpus = static_cast<int>(by_gpu.size())};
  for (const auto& [gpu, use] : by_gpu) add(senders.mean, use, 1.0 / senders.gpus);
  return senders;
}

}  // namespace

double WireUse::sending_share() const {
  const double on = wire - (*this)[WirePart::LanesOff];
  const double sent = std::accumulate(parts.begin(), parts.begin() + index(WirePart::CreditStall), 0.0);
  return on > 0 ? sent / on : 0;
}

WireUse account_for_wire(const PortCounts& counts, const WireFacts& facts) {
  using enum WirePart;
  const double duration_ns = in_units(facts.duration, kNanosecond);
  const auto rate_of = [&](Count bytes) { return static_cast<double>(bytes) / duration_ns; };
  const auto worth_of = [&](Count ps) {
    return facts.gbytes_per_s * facts.rate_while_up * in_units(static_cast<Time>(ps), facts.duration);
  };
  WireUse use{.wire = facts.gbytes_per_s};
  use[Payload] = rate_of(counts.data_tx_bytes);
  use[RequestsAndResponses] = rate_of(counts.dataless_tx_bytes);
  use[Headers] = std::max(0.0, rate_of(counts.raw_tx_bytes) - use[Payload] - use[RequestsAndResponses]);
  use[Replay] = rate_of(counts.replayed_flits_tx * kFlitBytes);
  use[Framing] = rate_of(counts.framing_tx_bytes);
  use[Coding] = (rate_of(counts.raw_tx_bytes) + use[Framing] + use[Replay]) * (facts.coding_factor - 1);
  use[CreditStall] = worth_of(counts.credit_stall_ps);
  use[ReplayStall] = worth_of(counts.replay_stall_ps);
  const double on = worth_of(facts.time_up);
  const double taken = std::accumulate(use.parts.begin(), use.parts.end(), 0.0);
  // The counts are read a moment after the end, and a failed job goes on sending until then.
  if (taken > on) std::ranges::for_each(use.parts, [&](double& part) { part *= on / taken; });
  use[LanesOff] = std::max(0.0, use.wire - on);
  use[Idle] = std::max(0.0, on - taken);
  return use;
}

void set_flags_apart(Result& result) {
  double data_bytes = 0;
  double flag_bytes = 0;
  for (const CollectiveRecord& record : result.collectives) {
    const double sent = record.bus_gbytes_per_s() * in_units(record.duration, kNanosecond) * record.gpus;
    data_bytes += sent;
    flag_bytes += sent * flags_per_data_byte(record.protocol);
  }
  if (flag_bytes == 0) return;
  for (std::vector<PortRecord>* ports : {&result.ports, &result.host_ports}) {
    for (PortRecord& port : *ports) {
      if (!port.wire_use) continue;
      WireUse& use = *port.wire_use;
      use[WirePart::Flags] = use[WirePart::Payload] * flag_bytes / (data_bytes + flag_bytes);
      use[WirePart::Payload] -= use[WirePart::Flags];
    }
  }
}

GpuWireUse gpu_wire_use(const Result& result) {
  const GpuWireUse over_nvlink = mean_of_senders(result.ports);
  return over_nvlink.gpus > 0 ? over_nvlink : mean_of_senders(result.host_ports);
}

const PortRecord* busiest_port(const Result& result) {
  const PortRecord* busiest = nullptr;
  double most = 0;
  for (const std::vector<PortRecord>* ports : {&result.ports, &result.host_ports}) {
    for (const PortRecord& port : *ports) {
      if (!port.wire_use || port.wire_use->sending_share() <= most) continue;
      most = port.wire_use->sending_share();
      busiest = &port;
    }
  }
  return busiest;
}

}  // namespace nvlsim
