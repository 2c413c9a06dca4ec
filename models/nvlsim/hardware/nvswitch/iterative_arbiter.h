// Request, grant, accept: each output grants one of its requests, each input accepts one of its grants, and
// the ports left over try again. The arbiters of this family differ only in how a port chooses.
#pragma once

#include <utility>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/plugin.h"

namespace nvlsim {

template <class Mask, template <class> class Policy>
class IterativeArbiter final : public BasicArbiter<Mask> {
 public:
  explicit IterativeArbiter(const ArbiterConfig& config) : policy_(config), iterations_(config.iterations) {}

  void match(const BasicRequests<Mask>& requests, std::vector<Match>& matches) override {
    Mask open_outputs = requests.outputs;
    Mask taken_inputs;
    for (int iteration = 0; iteration < iterations_ && !open_outputs.empty(); ++iteration) {
      Mask granted_inputs;
      for (const int output : open_outputs) {
        const Mask asking = requests.inputs[output] - taken_inputs;
        if (asking.empty()) continue;
        const int input = policy_.grant(output, asking, requests);
        grants_[input].add(output);
        granted_inputs.add(input);
      }
      for (const int input : granted_inputs) {
        const Match match{input, policy_.accept(input, std::exchange(grants_[input], {}), requests)};
        policy_.matched(match, iteration);
        open_outputs.remove(match.output);
        matches.push_back(match);
      }
      taken_inputs |= granted_inputs;
    }
  }

 private:
  Policy<Mask> policy_;
  int iterations_;
  std::array<Mask, Mask::kPorts> grants_{};  // by input
};

/// McKeown's iSLIP. A pointer moves only past a grant that was accepted in the first iteration, which makes
/// the outputs fall out of step and keeps later iterations from starving anyone.
template <class Mask>
class Islip {
 public:
  explicit Islip(const ArbiterConfig& /*config*/) {}

  int grant(int output, Mask inputs, const BasicRequests<Mask>&) const {
    return inputs.first_from(next_input_[output]);
  }
  int accept(int input, Mask outputs, const BasicRequests<Mask>&) const {
    return outputs.first_from(next_output_[input]);
  }
  void matched(Match match, int iteration) {
    if (iteration > 0) return;
    next_input_[match.output] = after(match.input);
    next_output_[match.input] = after(match.output);
  }

 protected:
  /// Past the last port there are no requests, so the search goes round by itself.
  static LocalPort after(int port) { return static_cast<LocalPort>((port + 1) & (Mask::kPorts - 1)); }

  std::array<LocalPort, Mask::kPorts> next_input_{};
  std::array<LocalPort, Mask::kPorts> next_output_{};
};

/// As iSLIP, but an output moves on whether or not its grant is accepted.
template <class Mask>
class RoundRobin : public Islip<Mask> {
 public:
  using Islip<Mask>::Islip;

  int grant(int output, Mask inputs, const BasicRequests<Mask>& requests) {
    const int input = Islip<Mask>::grant(output, inputs, requests);
    this->next_input_[output] = this->after(input);
    return input;
  }
  void matched(Match match, int /*iteration*/) {
    this->next_output_[match.input] = this->after(match.output);
  }
};

template <class Mask, class Cost>
int cheapest(Mask ports, Cost cost) {
  int best = ports.first();
  for (const int port : ports) best = cost(port) < cost(best) ? port : best;
  return best;
}

/// Each port prefers the partner that it was matched with longest ago.
template <class Mask>
class LeastRecentlyUsed {
 public:
  explicit LeastRecentlyUsed(const ArbiterConfig& config)
      : ports_(config.ports), last_match_(ports_ * ports_) {}

  int grant(int output, Mask inputs, const BasicRequests<Mask>&) const {
    return cheapest(inputs, [&](int input) { return last_match_[input * ports_ + output]; });
  }
  int accept(int input, Mask outputs, const BasicRequests<Mask>&) const {
    return cheapest(outputs, [&](int output) { return last_match_[input * ports_ + output]; });
  }
  void matched(Match match, int /*iteration*/) {
    last_match_[match.input * ports_ + match.output] = ++matches_;
  }

 private:
  int ports_;
  std::vector<std::uint64_t> last_match_;
  std::uint64_t matches_ = 0;
};

template <class Mask>
class OldestFirst {
 public:
  explicit OldestFirst(const ArbiterConfig&) {}

  static int grant(int output, Mask inputs, const BasicRequests<Mask>& requests) {
    return cheapest(inputs, [&](int input) { return requests.waiting_since(input, output); });
  }
  static int accept(int input, Mask outputs, const BasicRequests<Mask>& requests) {
    return cheapest(outputs, [&](int output) { return requests.waiting_since(input, output); });
  }
  void matched(Match, int /*iteration*/) {}
};

/// Parallel iterative matching (Anderson and others): every choice is random.
template <class Mask>
class Pim {
 public:
  explicit Pim(const ArbiterConfig& config) : random_(config.random) {}

  int grant(int /*output*/, Mask inputs, const BasicRequests<Mask>&) { return any_of(inputs); }
  int accept(int /*input*/, Mask outputs, const BasicRequests<Mask>&) { return any_of(outputs); }
  void matched(Match, int /*iteration*/) {}

 private:
  int any_of(Mask ports) {
    auto port = ports.begin();
    for (std::uint32_t skipped = random_.below(ports.size()); skipped > 0; --skipped) ++port;
    return *port;
  }

  Random random_;
};

}  // namespace nvlsim
