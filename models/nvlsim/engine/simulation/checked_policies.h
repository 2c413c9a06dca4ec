// The model trusts its policies, so a user's is held to the rules of <nvlsim/plugin.h> here.
#pragma once

#include <algorithm>
#include <span>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/random.h"
#include "nvlsim/plugin.h"

namespace nvlsim {

/// Turns whatever a policy throws, and whatever it gets wrong, into an InputError that names it.
template <class Policy>
class Checked : public Policy {
 public:
  Checked(std::string label, const Factory<Policy>& make, const typename Policy::Config& config)
      : config_(config), label_(std::move(label)), policy_(guarded([&] { return make(config); })) {}

 protected:
  template <class Call>
  auto guarded(Call call) const {
    try {
      return call();
    } catch (const std::exception& error) {
      throw InputError("{}: {}", label_, error.what());
    }
  }

  /// For a policy that picks one of `count` things.
  template <class Call>
  int chosen(const char* thing, int count, Call call) const {
    return guarded([&] {
      const int choice = call();
      if (choice < 0 || choice >= count)
        throw InputError("it chose {} {}; expected 0 to {}", thing, choice, count - 1);
      return choice;
    });
  }

  typename Policy::Config config_;
  std::string label_;
  std::unique_ptr<Policy> policy_;
};

class CheckedArbiter final : public Checked<Arbiter> {
 public:
  using Checked::Checked;

  void match(const Requests& requests, std::vector<Match>& matches) override {
    guarded([&] {
      policy_->match(requests, matches);
      check(requests, matches);
    });
  }

 private:
  /// Far more than a fixed schedule over all ports needs.
  static constexpr int kMostEmptyMatchings = 100'000;

  void check(const Requests& requests, std::span<const Match> matches) {
    empty_matchings_ = matches.empty() ? empty_matchings_ + 1 : 0;
    if (empty_matchings_ == kMostEmptyMatchings)
      throw InputError("it granted none of the requests in {} arbitrations in a row", kMostEmptyMatchings);
    PortMask inputs;
    PortMask outputs;
    for (const auto [input, output] : matches) {
      const bool exists = std::min(input, output) >= 0 && std::max(input, output) < config_.ports;
      if (!exists || !requests.outputs.has(output) || !requests.inputs[output].has(input))
        throw InputError("invalid matching: input {} did not ask for output {}", input, output);
      if (inputs.has(input)) throw InputError("invalid matching: input {} is matched twice", input);
      if (outputs.has(output)) throw InputError("invalid matching: output {} is matched twice", output);
      inputs.add(input);
      outputs.add(output);
    }
  }

  int empty_matchings_ = 0;
};

class CheckedSpray final : public Checked<Spray> {
 public:
  using Checked::Checked;

  int choose(const Packet& packet, Links& links) override {
    return chosen("link", links.count, [&] { return policy_->choose(packet, links); });
  }
};

class CheckedRouter final : public Checked<Router> {
 public:
  using Checked::Checked;

  int choose(const Packet& packet, Ways& ways) override {
    return chosen("way", ways.count, [&] { return policy_->choose(packet, ways); });
  }
};

class CheckedErrorProcess final : public Checked<ErrorProcess> {
 public:
  using Checked::Checked;

  std::int64_t start(const Noise& noise) override {
    return noise.ber > 0 ? guarded([&] { return check(policy_->start(noise)); }) : Geometric::kEndless;
  }
  std::int64_t next_gap_bits() override {
    return guarded([&] { return check(policy_->next_gap_bits()); });
  }

 private:
  static std::int64_t check(std::int64_t bits) {
    if (bits < 0) throw InputError("it gave a gap of {} bits; expected 0 or more", bits);
    return std::min(bits, Geometric::kEndless);
  }
};

class CheckedPattern final : public Checked<TrafficPattern> {
 public:
  using Checked::Checked;

  bool sends() const override {
    return guarded([&] { return policy_->sends(); });
  }
  int next_target(Random& random) override {
    return guarded([&] {
      const int target = policy_->next_target(random);
      if (target < 0 || target >= config_.gpus || target == config_.gpu)
        throw InputError("it sent from GPU {} to GPU {}; expected another of 0 to {}", config_.gpu, target,
                         config_.gpus - 1);
      return target;
    });
  }
};

}  // namespace nvlsim
