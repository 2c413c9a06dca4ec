#include "nvlsim/engine/flow/fluid_transport.h"

#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/units.h"

namespace nvlsim {

FluidTransport::FluidTransport(const Context& context)
    : network_(context.scenario, context.schedule, context.ports),
      control_(context.control),
      errors_(context.errors) {}

void FluidTransport::set_alarm(DeviceId member, std::uint32_t token, Time at) {
  post(at, [this, member, token](Time now) { client_->on_alarm(member, token, now); });
}

void FluidTransport::saturate(bool saturated, Time now) {
  network_.links.saturate(saturated, now);
  halt_if_poisoned(now);
}

void FluidTransport::set_format(PortId port, LineFormat format, Time now) {
  network_.links.set_format(port, format, now);
  if (!failed_) on_links_changed(now);
  halt_if_poisoned(now);
}

void FluidTransport::use_routes(const Routes& routes, Time now) {
  if (failed_) return;
  settle(now);
  network_.paths.use_routes(routes);
  mover_->on_routes_changed();
  try {
    on_links_changed(now);
  } catch (const Unreachable& unreachable) {
    fail(now, unreachable);
  }
}

void FluidTransport::on_links_changed(Time now) {
  network_.on_links_changed();
  mover_->on_links_changed(now);
}

void FluidTransport::post(Time time, Task task) {
  tasks_.push_back({time, posted_++, std::move(task)});
  std::push_heap(tasks_.begin(), tasks_.end(), std::greater());
}

Time FluidTransport::next_due() const {
  if (failed_) return kNever;
  return std::min({tasks_.empty() ? kNever : tasks_.front().time, network_.links.next_due(),
                   mover_->next_due(), timeout_due()});
}

void FluidTransport::step(Time now) {
  now_ = now;
  try {
    dispatch(now);
  } catch (const Unreachable& unreachable) {
    fail(now, unreachable);
  }
  halt_if_poisoned(now);
}

/// The mover comes last, so that all that happens at one instant shares one rating.
void FluidTransport::dispatch(Time now) {
  if (now >= kLatestEnd) {
    fail(now, fmt::format("the job takes longer than {}", readable_time(kLatestEnd)));
  } else if (!tasks_.empty() && tasks_.front().time == now) {
    std::pop_heap(tasks_.begin(), tasks_.end(), std::greater());
    const Task task = std::move(tasks_.back().task);
    tasks_.pop_back();
    task(now);
  } else if (network_.links.next_due() == now) {
    if (network_.links.on_due(now)) on_links_changed(now);
  } else if (mover_->next_due() != now) {
    halt(now);
    errors_.on_timeout(mover_->longest_silence().from, mover_->longest_silence().target, now);
  } else if (network_.needs_steering()) {
    settle(now);
    network_.steer();
    mover_->on_links_changed(now);
  } else {
    mover_->step(now);
  }
}

void FluidTransport::settle(Time now) {
  mover_->enter_progress(now);
  network_.ledger.settle();
}

Time FluidTransport::timeout_due() const {
  return std::min(kNever, mover_->longest_silence().since + network_.parameters.gpu.request_timeout);
}

FluidTransport::Totals FluidTransport::final_totals(Time now) {
  const Time moved_until = failed_ ? now_ : now;
  settle(moved_until);
  Totals totals{network_.ledger.counts(), network_.ledger.delivered()};
  network_.links.count_saturating_packets(now, totals.ports);
  network_.links.count_replays(now, totals.ports);
  mover_->count_stalls(now, totals.ports);
  return totals;
}

FluidTransport::CountSnapshot FluidTransport::snapshot(Time now) const {
  Ledger copy = network_.ledger;
  mover_->enter_progress(copy, failed_ ? std::min(now, now_) : now);
  copy.settle();
  CountSnapshot snapshot{copy.counts(), network_.links.expected_until(now)};
  network_.links.count_saturating_packets(now, snapshot.ports);
  mover_->count_stalls(now, snapshot.ports);
  return snapshot;
}

void FluidTransport::halt_if_poisoned(Time now) {
  if (failed_ || !network_.links.poisoner()) return;
  halt(now);
  errors_.on_poison(network_.topology.across(*network_.links.poisoner()), now);
}

void FluidTransport::halt(Time now) {
  now_ = now;
  failed_ = true;
}

void FluidTransport::fail(Time now, const std::string& reason) {
  halt(now);
  control_.fail(now, reason);
}

void FluidTransport::fail(Time now, Unreachable unreachable) {
  halt(now);
  errors_.on_unreachable(unreachable.from, unreachable.target, now);
}

}  // namespace nvlsim
