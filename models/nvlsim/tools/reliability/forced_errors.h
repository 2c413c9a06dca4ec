// The importance sampler: a lane's own error chain, conditioned on doing a chosen amount of damage. Every
// pattern drawn then has the same likelihood ratio, chance(), however small that is and however bursty the
// chain. Merely raising the error rate would not do: with bursts it gives either no damage or far too much.
#pragma once

#include <vector>

#include "nvlsim/base/coding/error_odds.h"
#include "nvlsim/base/coding/lane_bits.h"
#include "nvlsim/base/core/random.h"

namespace nvlsim {

/// How wrong bits add up to damage. Each lane's bits go in units, such as the symbols of a code.
struct DamageRule {
  int lanes;
  int lane_bits;
  int unit_bits = 1;
  /// Only every nth unit is looked at: those of one codeword among several interleaved.
  int stride = 1;
  /// What a unit's first error adds, its second, and so on; the last holds for all further ones.
  std::vector<int> gains{1};
};

class ForcedErrors {
 public:
  enum class Amount : std::uint8_t { Exactly, AtLeast };

  ForcedErrors(const ErrorChain& chain, DamageRule rule, Amount amount, int damage);

  /// That the chain, left to itself, does this damage.
  double chance() const { return ahead_.front(); }
  /// Flips the wrong bits of the units that the rule looks at. chance() must be above 0.
  void draw(Random& random, LaneBits& errors) const;

 private:
  /// One line symbol. Each lane opens with one that lies before the stretch, and sets the chain's state.
  struct Step {
    int lane;
    int bit;
    bool counts;
    bool opens_unit;
  };
  struct State {
    bool wrong = false;
    int errors_in_unit = 0;
    int damage = 0;
  };

  std::size_t slot(std::size_t step, State state) const;
  double chance_wrong(const Step& step, State state) const;
  bool shows_error(const Step& step, State state, bool wrong) const;
  State after(const Step& step, State state, bool wrong) const;
  void look_ahead(int damage);

  ErrorChain chain_;
  DamageRule rule_;
  int most_damage_;  // stands for all above it too
  std::vector<Step> steps_;
  std::vector<double> ahead_;  // by slot(): the chance of ending with the wanted damage
};

}  // namespace nvlsim
