#include "nvlsim/data/trace/token_routing.h"

#include <algorithm>
#include <cmath>

#include "nvlsim/data/trace/limits.h"

namespace nvlsim {
namespace {

/// Each expert's chance to be among a token's. What the most popular cannot take goes to the others.
std::vector<double> chances_by_rank(const Experts& experts) {
  std::vector<double> chances(experts.count);
  double weight_left = 0;
  for (std::int64_t rank = experts.count; rank > 0; --rank) {
    const double weight = std::pow(static_cast<double>(rank), -experts.skew);
    weight_left += weight;
    chances[rank - 1] = weight / weight_left;
  }
  auto picks_left = static_cast<double>(experts.top_k);
  for (double& chance : chances) picks_left -= chance = std::min(1.0, chance * picks_left);
  return chances;
}

}  // namespace

TokenRouting::TokenRouting(const Experts& experts, int gpus, std::int64_t tokens, std::seed_seq&& seeds)
    : tokens_(tokens), picks_(gpus), copies_before_(1) {
  // The engine's output is the same in every standard library; that of std::shuffle is not.
  std::mt19937 random(seeds);
  std::vector<double> chances = chances_by_rank(experts);
  for (std::size_t n = 0; n < chances.size(); ++n) std::swap(chances[n], chances[random() % (n + 1)]);
  for (std::int64_t expert = 0; expert < experts.count; ++expert)
    picks_[expert * gpus / experts.count] += chances[expert];
  for (const double picks : picks_) copies_before_.push_back(copies_before_.back() + std::min(1.0, picks));
}

/// Each source rounds at another point, so that few tokens do not all go to the same GPUs.
std::int64_t TokenRouting::copies(int source, int target) const {
  const auto before = [&](int gpu) {
    return static_cast<std::int64_t>(copies_before_[gpu] * static_cast<double>(tokens_) +
                                     (source + 0.5) / static_cast<double>(picks_.size()));
  };
  return before(target + 1) - before(target);
}

std::int64_t TokenRouting::expert_tokens(int gpu) const {
  return std::llround(picks_[gpu] * static_cast<double>(tokens_ * std::ssize(picks_)));
}

std::vector<std::int64_t> TokenRouting::splits(KernelKind kernel, int member,
                                               std::int64_t token_bytes) const {
  std::vector<std::int64_t> bytes(picks_.size());
  for (int peer = 0; peer < std::ssize(bytes); ++peer)
    bytes[peer] = size_product(kernel == KernelKind::Dispatch ? copies(member, peer) : copies(peer, member),
                               token_bytes);
  return bytes;
}

}  // namespace nvlsim
