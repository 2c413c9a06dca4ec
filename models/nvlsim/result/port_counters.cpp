#include "nvlsim/result/port_counters.h"

#include <algorithm>

namespace nvlsim {
namespace {

bool exists(Needs needs, PortTraits port) {
  if (port.link == nullptr) return needs == Needs::Nothing;
  switch (needs) {
    case Needs::PacketReplay: return port.link->replay.unit == RetryUnit::Packet;
    case Needs::CodewordRetry: return port.link->replay.unit == RetryUnit::Codeword;
    case Needs::Fec: return port.link->fec.code != FecCode::None;
    case Needs::ReedSolomon: return port.link->fec.code >= FecCode::Rs544;
    case Needs::Switch: return port.on_switch;
    default: return true;
  }
}

int register_bits(const CounterWidths& bits, PortTraits port) {
  const int generation = port.link == nullptr ? 0 : port.link->generation;
  // Generation 5's widths are not public; its driver returns 64 bits.
  if (generation > 4 && bits.gpu > 0) return 64;
  if (port.on_switch) return generation > 3 ? bits.later_switch : bits.nvswitch;
  return generation > 3 ? bits.later_gpu : bits.gpu;
}

}  // namespace

CounterView truth_view(const PortCounts& counts, PortTraits port) {
  CounterView view{.values = counts, .lanes = port.link == nullptr ? 0 : port.link->lanes};
  for (std::size_t n = 0; n < counter_specs().size(); ++n)
    view.present[n] = exists(counter_specs()[n].needs, port);
  return view;
}

CounterView software_view(const PortCounts& counts, PortTraits port) {
  CounterView view = truth_view(counts, port);
  for (std::size_t n = 0; n < counter_specs().size(); ++n) {
    const CounterSpec& spec = counter_specs()[n];
    const int bits = register_bits(spec.bits, port);
    if (bits == 0) view.present[n] = false;
    const Count highest = bits == 0 ? 0 : ~Count{0} >> (64 - bits);
    for (Count& value : spec.values(view.values)) value = std::min(value, highest);
  }
  return view;
}

}  // namespace nvlsim
