#include "nvlsim/engine/api/port_handle.h"

#include <numeric>

#include "nvlsim/base/core/units.h"
#include "nvlsim/hardware/kernel/crew.h"

namespace nvlsim::components {

void require_elaboration(std::string_view action) {
  if (sc_core::sc_get_status() != sc_core::SC_ELABORATION)
    throw InputError("{} must come before sc_start()", action);
}

void sc_trace(sc_core::sc_trace_file* file, const LinkSignals& signals, const std::string& name) {
  for (const auto* signal : {&signals.state, &signals.active_lanes, &signals.replay_flits,
                             &signals.header_credits_in_use, &signals.data_credits_in_use})
    sc_core::sc_trace(file, *signal, name + "." + signal->basename());
}

PortHandle::PortHandle(NvLinkPort& port, Counts counts) : port_(port), counts_(std::move(counts)) {
  port.end().watch_states(*this);
}

const LinkSignals& PortHandle::signals() {
  if (probe_) return probe_->signals;
  reporting([] { require_elaboration("asking for a port's signals"); });
  probe_ = std::make_unique<SignalProbe>(sc_core::sc_gen_unique_name("link_signals"), port_.end());
  return probe_->signals;
}

std::uint64_t PortHandle::count(const std::string& name) {
  std::vector<std::string> names;
  for (const CounterSpec& spec : counter_specs()) names.emplace_back(spec.name);
  PortCounts counts = counts_();
  const std::span<Count> values =
      counter_specs()[reporting([&] { return choose("count", name, names); })].values(counts);
  return std::accumulate(values.begin(), values.end(), Count{0});
}

void PortHandle::on_change(const ManagedEnd& /*end*/, const StateChange& change) {
  // A port that is left unbound never finds a partner.
  if (change.to != LinkState::Fault || port_.output().size() == 0) return;
  const std::string text =
      fmt::format("{} gave its link up at {}: {}{}", port_.name(), exact_time(change.time),
                  change.trigger <= Trigger::GiveUp ? "the partner sent " : "", name_of(change.trigger));
  when_alone([text] { SC_REPORT_WARNING("/nvlsim/link", text.c_str()); });
}

}  // namespace nvlsim::components
