#include "nvlsim/nvswitch/response_guard.h"

namespace nvlsim {

void ResponseGuard::hold_out(Requests& requests, PortMask busy_inputs, PortMask busy_outputs, Time now) {
  if (now - surveyed_at_ > kPatience / 8) {
    oldest_entry_ = queues_.oldest_entry(kResponseVc);
    surveyed_at_ = now;
  }
  PortMask holding;
  for (const int output : queues_.requested_outputs(kResponseVc) & busy_outputs)
    holding |= overdue_among(queues_.requests(kResponseVc, output) - busy_inputs, output, now);
  if (holding.empty()) return;
  holding_inputs_ |= holding;
  for (const int output : PortMask(requests.outputs)) {
    PortMask& inputs = requests.inputs[output];
    inputs -= holding - overdue_among(inputs & holding, output, now);
    if (inputs.empty()) requests.outputs.remove(output);
  }
}

bool ResponseGuard::end_hold(Match grant, Time now) {
  holding_inputs_.remove(grant.input);
  if (next_entry(grant.input, grant.output) == kNever) return false;
  draining_inputs_.add(grant.input);
  granted_at_[grant.input] = now;
  return true;
}

bool ResponseGuard::renews(Match grant) {
  if (next_entry(grant.input, grant.output) <= granted_at_[grant.input]) return true;
  draining_inputs_.remove(grant.input);
  return false;
}

PortMask ResponseGuard::overdue_among(PortMask inputs, int output, Time now) {
  PortMask overdue;
  for (const int input : inputs) {
    if (now - next_entry(input, output) > kPatience) overdue.add(input);
  }
  return overdue;
}

/// When the response that could cross next entered the switch, or kNever if none could.
Time ResponseGuard::next_entry(int input, int output) {
  if (outputs_.full(kResponseVc).has(output) || !queues_.requests(kResponseVc, output).has(input))
    return kNever;
  const InputQueues::Waiting& head = queues_[queues_.head(input, kResponseVc, output)];
  return head.packet.opcode == Opcode::Response ? head.entered : kNever;
}

}  // namespace nvlsim
