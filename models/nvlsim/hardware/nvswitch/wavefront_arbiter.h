#pragma once

#include "nvlsim/plugin.h"

namespace nvlsim {

/// Tamir and Chi's wrapped wavefront. The cells on one diagonal of the request matrix never compete, so the
/// diagonals are served one after another, which gives a maximal matching in one pass.
template <class Mask>
class WavefrontArbiter final : public BasicArbiter<Mask> {
 public:
  explicit WavefrontArbiter(const ArbiterConfig& config) : ports_(config.ports) {}

  void match(const BasicRequests<Mask>& requests, std::vector<Match>& matches) override {
    Mask diagonals;
    for (const int output : requests.outputs) {
      for (const int input : requests.inputs[output]) diagonals.add((input + output) % ports_);
    }
    Mask open_outputs = requests.outputs;
    Mask taken_inputs;
    // The first diagonal with a request leads, and goes last next time, so that none is starved.
    const int leading = diagonals.first_from(next_diagonal_);
    next_diagonal_ = (leading + 1) % ports_;
    while (!diagonals.empty() && !open_outputs.empty()) {
      const int diagonal = diagonals.first_from(leading);
      diagonals.remove(diagonal);
      for (const int output : open_outputs) {
        const int input = (diagonal + ports_ - output) % ports_;
        if (!(requests.inputs[output] - taken_inputs).has(input)) continue;
        matches.push_back({input, output});
        taken_inputs.add(input);
        open_outputs.remove(output);
      }
    }
  }

 private:
  int ports_;
  int next_diagonal_ = 0;
};

}  // namespace nvlsim
