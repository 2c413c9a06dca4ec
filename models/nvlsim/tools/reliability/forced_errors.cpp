#include "nvlsim/tools/reliability/forced_errors.h"

namespace nvlsim {

ForcedErrors::ForcedErrors(const ErrorChain& chain, DamageRule rule, Amount amount, int damage)
    : chain_(chain), rule_(std::move(rule)), most_damage_(amount == Amount::Exactly ? damage + 1 : damage) {
  for (int lane = 0; lane < rule_.lanes; ++lane) {
    steps_.push_back({.lane = lane, .bit = -1, .counts = false, .opens_unit = true});
    for (int bit = 0; bit < rule_.lane_bits; bit += chain.symbol_bits)
      steps_.push_back({lane, bit, bit / rule_.unit_bits % rule_.stride == 0, bit % rule_.unit_bits == 0});
  }
  look_ahead(damage);
}

std::size_t ForcedErrors::slot(std::size_t step, State state) const {
  return ((step * (most_damage_ + 1) + state.damage) * rule_.gains.size() + state.errors_in_unit) * 2 +
         (state.wrong ? 1 : 0);
}

double ForcedErrors::chance_wrong(const Step& step, State state) const {
  if (step.bit < 0) return chain_.wrong_share();
  return state.wrong ? chain_.stay : chain_.enter;
}

bool ForcedErrors::shows_error(const Step& step, State state, bool wrong) const {
  return step.counts && (chain_.precoded ? wrong != state.wrong : wrong);
}

ForcedErrors::State ForcedErrors::after(const Step& step, State state, bool wrong) const {
  State next{wrong, step.opens_unit ? 0 : state.errors_in_unit, state.damage};
  if (shows_error(step, state, wrong)) {
    next.damage = std::min(most_damage_, next.damage + rule_.gains[next.errors_in_unit]);
    next.errors_in_unit = std::min(next.errors_in_unit + 1, static_cast<int>(rule_.gains.size()) - 1);
  }
  return next;
}

void ForcedErrors::look_ahead(int damage) {
  std::vector<State> states;
  for (int done = 0; done <= most_damage_; ++done) {
    for (int errors = 0; errors < std::ssize(rule_.gains); ++errors)
      states.insert(states.end(), {{false, errors, done}, {true, errors, done}});
  }
  ahead_.resize(slot(steps_.size() + 1, {}));
  for (const State state : states) ahead_[slot(steps_.size(), state)] = state.damage == damage ? 1 : 0;
  for (std::size_t n = steps_.size(); n-- > 0;) {
    for (const State state : states) {
      const double wrong = chance_wrong(steps_[n], state);
      ahead_[slot(n, state)] = wrong * ahead_[slot(n + 1, after(steps_[n], state, true))] +
                               (1 - wrong) * ahead_[slot(n + 1, after(steps_[n], state, false))];
    }
  }
}

void ForcedErrors::draw(Random& random, LaneBits& errors) const {
  State state;
  for (std::size_t n = 0; n < steps_.size(); ++n) {
    const Step& step = steps_[n];
    const double if_wrong = chance_wrong(step, state) * ahead_[slot(n + 1, after(step, state, true))];
    const bool wrong = random.uniform() * ahead_[slot(n, state)] <= if_wrong;
    if (shows_error(step, state, wrong))
      errors.lane[step.lane].flip(step.bit + static_cast<int>(random.below(chain_.symbol_bits)));
    state = after(step, state, wrong);
  }
}

}  // namespace nvlsim
