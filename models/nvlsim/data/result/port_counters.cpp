#include "nvlsim/data/result/port_counters.h"

#include <algorithm>

#include "nvlsim/base/protocol/framing.h"

namespace nvlsim {
namespace {

bool exists(Needs needs, PortTraits port) {
  if (port.link == nullptr) return needs == Needs::Nothing;
  switch (needs) {
    case Needs::PacketReplay: return port.link->replay.unit != RetryUnit::Codeword;
    case Needs::CodewordRetry: return port.link->replay.unit == RetryUnit::Codeword;
    case Needs::Fec: return port.link->fec.code != FecCode::None;
    case Needs::ReedSolomon: return port.link->fec.code >= FecCode::Rs544;
    case Needs::Switch: return port.on_switch;
    case Needs::OwnFraming: return !has_nvlink_format(*port.link);
    default: return true;
  }
}

int own_bits(const CounterRegister& bits, PortTraits port) {
  const int generation = port.link == nullptr ? 0 : port.link->generation;
  // The open protocols' registers are their vendors' own.
  if (port.link != nullptr && port.link->protocol != LinkProtocol::NvLink) return 0;
  // Generation 5's widths are not public; its driver returns 64 bits.
  if (generation > 4) return bits.group == CounterGroup::TruthOnly ? 0 : 64;
  if (port.on_switch) return generation > 3 ? bits.later_switch : bits.nvswitch;
  return generation > 3 ? bits.later_gpu : bits.gpu;
}

}  // namespace

int register_bits(const CounterSpec& spec, PortTraits port) {
  const int own = exists(spec.needs, port) ? own_bits(spec.shown_in, port) : 0;
  const int error_bits = port.on_switch ? port.counters.switch_error_bits : port.counters.gpu_error_bits;
  const int chosen = spec.shown_in.group == CounterGroup::Errors ? error_bits : port.counters.throughput_bits;
  return own > 0 && chosen > 0 ? chosen : own;
}

CounterView truth_view(const PortCounts& counts, PortTraits port) {
  CounterView view{.values = counts, .lanes = port.link == nullptr ? 0 : port.link->lanes};
  for (std::size_t n = 0; n < counter_specs().size(); ++n)
    view.present[n] = exists(counter_specs()[n].needs, port);
  return view;
}

CounterView software_view(const PortCounts& counts, PortTraits port) {
  CounterView view = truth_view(counts, port);
  if (port.counters.crc_counts == CrcCounting::Sequence)
    view.values.crc_flit_errors = counts.crc_error_sequences;
  for (std::size_t n = 0; n < counter_specs().size(); ++n) {
    const CounterSpec& spec = counter_specs()[n];
    const Count highest = highest_count(register_bits(spec, port));
    const bool wraps =
        spec.shown_in.group == CounterGroup::Throughput || port.counters.error_overflow == Overflow::Wrap;
    view.present[n] = highest > 0;
    for (Count& value : spec.values(view.values)) value = wraps ? value & highest : std::min(value, highest);
  }
  return view;
}

}  // namespace nvlsim
