#include "nvlsim/hardware/nvswitch/sharp_unit.h"

#include <algorithm>
#include <functional>

#include "nvlsim/base/protocol/spray.h"
#include "nvlsim/hardware/nvswitch/narrow_port_mask.h"
#include "nvlsim/port_mask.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostOpenSums = 1 << 16;  // that a tag can name

}  // namespace

template <class Mask>
SharpUnit<Mask>::SharpUnit(const sc_core::sc_module_name& name, const SwitchConfig& config,
                           std::span<DevicePort* const> ports, OutputBuffers<Mask>& outputs)
    : sc_module(name),
      parameters_(config.parameters.sharp),
      groups_(config.groups),
      device_(config.device),
      latency_(config.parameters.latency),
      ports_(ports.begin(), ports.end()),
      outputs_(outputs),
      trunk_rule_(config.virtual_channels > 2 ? VcRule::Force1 : VcRule::Keep),
      inputs_(ports.size()) {
  for (int port = 0; port < std::ssize(ports); ++port) {
    inputs_[port].gang = config.gangs[port];
    if (config.is_trunk[port]) trunks_.add(port);
  }
}

template <class Mask>
void SharpUnit<Mask>::use_routes(const Routes& routes) {
  routes_ = &routes;
  forks_.clear();
  for (std::size_t slot = 0; slot < sums_.size(); ++slot) {
    if (!sums_[slot].awaited.empty()) close(static_cast<std::uint16_t>(slot));
  }
}

template <class Mask>
void SharpUnit<Mask>::accept(int input, Packet&& packet, Time now) {
  if (packet.opcode == Opcode::Sum) return add(input, packet, now);
  inputs_[input].requests.push(std::move(packet));
  backlog_.add(input);
}

template <class Mask>
void SharpUnit<Mask>::copy(Time now) {
  for (Mask waiting = backlog_; !waiting.empty();) {
    const int input = waiting.first_from(next_input_);
    if (copy_from(input, now)) {
      next_input_ = (input + 1) % Mask::kPorts;
    } else {
      waiting.remove(input);
    }
    waiting = waiting & backlog_;
  }
}

/// True if the input's first request has now gone everywhere.
template <class Mask>
bool SharpUnit<Mask>::copy_from(int input, Time now) {
  Input& in = inputs_[input];
  Packet& request = in.requests.front();
  if (in.outputs_left.empty() && !begin(input, request)) return false;
  const Vc trunk_vc = apply(trunk_rule_, request.vc);
  const Mask full = (outputs_.full(trunk_vc) & trunks_) | (outputs_.full(request.vc) - trunks_);
  for (const int output : in.outputs_left - full) {
    Packet copy = request;
    if (trunks_.has(output)) copy.vc = trunk_vc;
    outputs_.enqueue(output, copy, now, now + latency_);
  }
  in.outputs_left = in.outputs_left & full;
  if (!in.outputs_left.empty()) return false;
  ports_[input]->buffers.release_in_order(request, now + latency_);
  in.requests.pop();
  if (in.requests.empty()) backlog_.remove(input);
  return true;
}

/// False while a reducing read has to wait for room for its sum.
template <class Mask>
bool SharpUnit<Mask>::begin(int input, Packet& request) {
  Input& in = inputs_[input];
  const bool reduces = request.opcode == Opcode::ReducingRead;
  if (reduces && (in.open_flits + request.spanned_flits() > parameters_.buffer_flits ||
                  (free_slots_.empty() && sums_.size() == kMostOpenSums))) {
    return false;
  }
  in.outputs_left = branch_outputs(input, request);
  if (!reduces || in.outputs_left.empty()) return true;

  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<std::uint16_t>(sums_.size()));
    sums_.emplace_back();
  }
  const std::uint16_t slot = free_slots_.back();
  free_slots_.pop_back();
  sums_[slot] = {.sum = answer_to(request), .awaited = in.outputs_left, .input = input};
  in.open_flits += request.spanned_flits();
  request.tag = slot;
  request.tracer.watched = false;
  return true;
}

template <class Mask>
Mask SharpUnit<Mask>::branch_outputs(int input, const Packet& request) {
  Mask outputs;
  if (index(request.target) >= groups_.size()) return outputs;
  const Fork& fork = fork_of(index(request.target));
  // It was sent by the routes before a failure, and will be sent again. A sum without all its terms would be
  // wrong.
  if (!fork.reaches_all && !trunks_.has(input)) return outputs;
  for (const Branch& branch : fork.branches) {
    if (trunks_.has(input) && branch.lies_beyond(static_cast<LocalPort>(input))) continue;
    outputs.add(branch.ports[switch_spray(request, inputs_[input].gang, branch.ports.size())]);
  }
  return outputs;
}

template <class Mask>
const Fork& SharpUnit<Mask>::fork_of(std::size_t group) {
  const auto [found, fresh] = forks_.try_emplace(group);
  if (fresh) found->second = fork_at(*routes_, device_, groups_[group]);
  return found->second;
}

template <class Mask>
void SharpUnit<Mask>::add(int input, const Packet& term, Time now) {
  OpenSum* open = term.tag < sums_.size() ? &sums_[term.tag] : nullptr;
  // Answers to sums that were dropped may still come.
  if (open == nullptr || !open->awaited.has(input) || open->sum.target != term.target ||
      open->sum.source != term.source || open->sum.address != term.address) {
    return ports_[input]->buffers.release_in_order(term, now + latency_);
  }
  if (adder_busy_since_ + static_cast<Time>(adder_free_ps_) < now) {
    adder_busy_since_ = now;
    adder_free_ps_ = 0;
  }
  if (open->terms++ > 0)
    adder_free_ps_ += double{kNanosecond} * term.bytes / kOperandBytes / parameters_.gflops;
  const Time done = adder_busy_since_ + static_cast<Time>(adder_free_ps_) + latency_;
  ports_[input]->buffers.release_in_order(term, done);

  Packet& sum = open->sum;
  sum.poisoned = sum.poisoned || term.poisoned;
  sum.tracer.tainted |= term.tracer.tainted;
  if (term.payload) {
    if (!sum.payload) sum.payload = new Payload(sum.data_flits);
    std::ranges::transform(sum.payload->bytes, term.payload->bytes, sum.payload->bytes.begin(), std::plus());
  }
  open->awaited.remove(input);
  if (!open->awaited.empty()) return;
  outputs_.enqueue(open->input, sum, now, done);
  close(term.tag);
}

template <class Mask>
void SharpUnit<Mask>::close(std::uint16_t slot) {
  OpenSum& open = sums_[slot];
  inputs_[open.input].open_flits -= open.sum.data_flits;
  open.awaited = {};
  free_slots_.push_back(slot);
}

template class SharpUnit<PortMask>;
template class SharpUnit<NarrowPortMask>;

}  // namespace nvlsim
