#include "nvlsim/data/trace/generate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/trace/capture.h"
#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/load.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kValueBytes = 2;
/// Adam reads and writes three FP32 states; a gradient goes in, and a weight comes out.
constexpr double kOptimizerBytesPerWeight = 28;

void check(const ModelStep& model) {
  const auto divides = [](std::string_view flag, std::int64_t parts, std::string_view whole_flag,
                          std::int64_t whole) {
    if (whole % parts != 0)
      throw InputError("{} is {}; expected a divisor of {}, which is {}", flag, parts, whole_flag, whole);
  };
  constexpr std::int64_t kWidest = 1 << 20;
  constexpr std::int64_t kMostParts = 4096;
  require_in_range(model.layers, 1, kMostParts, "--layers");
  require_in_range(model.hidden, 1, kWidest, "--hidden");
  require_in_range(model.kv_hidden, 1, kWidest, "--kv-hidden");
  require_in_range(model.ffn_hidden, 1, kWidest, "--ffn-hidden");
  require_in_range(model.experts, 1, kMostParts, "--experts");
  require_in_range(model.top_k, 1, model.experts, "--top-k");
  require_in_range(model.expert_skew, 0, 4, "--expert-skew");
  require_in_range(model.tensor_parallel, 1, kMostReplayedRanks, "--tp");
  require_in_range(model.pipeline_parallel, 1, model.layers, "--pp");
  require_in_range(model.data_parallel, 1, kMostReplayedRanks, "--dp");
  require_in_range(model.expert_parallel, 1, kMostReplayedRanks, "--ep");
  require_in_range(model.tokens, 1, 16 * kWidest, "--tokens");
  require_in_range(model.microbatches, 1, kMostParts, "--microbatches");
  require_in_range(model.tflops, 0.001, 1e6, "--tflops");
  require_in_range(model.memory_tbps, 0.001, 1e3, "--memory-tbps");
  divides("--tp", model.tensor_parallel, "--hidden", model.hidden);
  divides("--ep", model.expert_parallel, "--experts", model.experts);
  divides("--ep", model.expert_parallel, "--dp", model.data_parallel);
  const std::int64_t ranks = model.tensor_parallel * model.data_parallel * model.pipeline_parallel;
  require_in_range(ranks, 2, kMostReplayedRanks, "--tp x --dp x --pp");
  const std::int64_t steps_per_layer = (model.expert_parallel > 1 ? 4 : 2) * (model.is_training ? 2 : 1);
  require_step_count(model.tensor_parallel * model.data_parallel * model.layers * model.microbatches *
                     steps_per_layer);
}

/// How many of one replica's tokens go to each member of an expert-parallel group.
std::vector<std::int64_t> routed_tokens(const ModelStep& model, std::int64_t layer, std::int64_t microbatch) {
  // The engine's output is the same in every standard library; that of std::shuffle is not.
  std::seed_seq seeds{model.seed, model.seed >> 32, layer, microbatch};
  std::mt19937 random(seeds);
  std::vector<double> popularity;
  for (std::int64_t expert = 1; expert <= model.experts; ++expert) {
    popularity.push_back(std::pow(static_cast<double>(expert), -model.expert_skew));
    std::swap(popularity.back(), popularity[random() % popularity.size()]);
  }
  const double scale =
      static_cast<double>(model.tokens * model.top_k) / std::reduce(popularity.begin(), popularity.end());
  std::vector<std::int64_t> tokens(model.expert_parallel);
  double sum = 0;
  for (std::int64_t expert = 0; expert < model.experts; ++expert) {
    const std::int64_t before = std::llround(sum * scale);
    sum += popularity[expert];
    tokens[expert * model.expert_parallel / model.experts] += std::llround(sum * scale) - before;
  }
  return tokens;
}

class RankProgram {
 public:
  RankProgram(const ModelStep& model, int rank, Capture& capture)
      : model_(model), trace_(capture.add_rank(rank, "the generated step")) {
    const auto group = [&](const char* name, std::int64_t count, std::int64_t stride) {
      return Axis{capture.group(name, grid_group(rank, static_cast<int>(count), static_cast<int>(stride))),
                  count, static_cast<int>(rank / stride % count)};
    };
    const std::int64_t tp = model.tensor_parallel;
    tensor_ = group("tp", tp, 1);
    data_ = group("dp", model.data_parallel, tp);
    expert_ = group("ep", model.expert_parallel, tp);
    expert_data_ =
        group("expert dp", model.data_parallel / model.expert_parallel, tp * model.expert_parallel);
    pipeline_ = group("pp", model.pipeline_parallel, tp * model.data_parallel);
  }

  /// One forward, one backward: a stage runs ahead by as many microbatches as there are stages after it.
  void write() {
    const std::int64_t count = model_.microbatches;
    const std::int64_t ahead =
        model_.is_training ? std::min(pipeline_.size - 1 - pipeline_.position, count) : count;
    for (std::int64_t microbatch = 0; microbatch < count + ahead; ++microbatch) {
      if (microbatch < count) forward(microbatch);
      if (microbatch >= ahead && model_.is_training) backward(microbatch - ahead);
    }
    if (model_.is_training) update();
    flush();
  }

 private:
  struct Axis {
    std::uint32_t group;
    std::int64_t size;
    int position;
  };

  std::int64_t first_layer(std::int64_t stage) const { return model_.layers * stage / pipeline_.size; }
  std::int64_t activation_bytes() const { return model_.tokens * model_.hidden * kValueBytes; }
  // Weights of one layer on this GPU. The feed-forward block is gated, so it has three matrices.
  std::int64_t attention_weights() const {
    return 2 * model_.hidden * (model_.hidden + model_.kv_hidden) / tensor_.size;
  }
  std::int64_t expert_weights() const { return 3 * model_.hidden * model_.ffn_hidden / tensor_.size; }
  std::int64_t ffn_weights() const { return expert_weights() * (model_.experts / expert_.size); }

  /// A roofline: the time to multiply, or the time to read the weights.
  void multiply(std::int64_t tokens, std::int64_t weights_per_token, std::int64_t weights_read,
                double passes) {
    const double arithmetic_ps =
        2 * static_cast<double>(tokens) * static_cast<double>(weights_per_token) / model_.tflops;
    const double memory_ps = static_cast<double>(weights_read * kValueBytes) / model_.memory_tbps;
    pending_ps_ += passes * std::max(arithmetic_ps, memory_ps);
  }

  Time take_pending() {
    return duration_of(std::round(std::exchange(pending_ps_, 0) / kNanosecond), kNanosecond);
  }

  void flush() {
    if (pending_ps_ > 0) last_ = {trace_.add_compute(take_pending(), last_)};
  }

  void block_on(Call call, const Axis& axis) {
    call.group = axis.group;
    if (axis.size > 1) last_ = {trace_.add_call(std::move(call), last_, take_pending())};
  }

  void overlap(Call call, const Axis& axis) {
    if (axis.size == 1) return;
    flush();
    call.group = axis.group;
    in_background_.push_back(trace_.add_call(std::move(call), last_));
  }

  void attention(double passes) {
    multiply(model_.tokens, attention_weights(), attention_weights(), passes);
    block_on({.bytes = activation_bytes()}, tensor_);
  }

  void feed_forward(std::int64_t layer, std::int64_t microbatch, double passes) {
    std::vector<std::int64_t> splits{model_.tokens * model_.top_k};
    if (expert_.size > 1) splits = routed_tokens(model_, layer, microbatch);
    const std::int64_t from_each = splits[expert_.position];
    const auto exchange = [&](std::vector<std::int64_t> tokens) {
      for (std::int64_t& share : tokens) share = size_product(share, model_.hidden * kValueBytes);
      block_on({.operation = Operation::AllToAll,
                .bytes = std::reduce(tokens.begin(), tokens.end()),
                .splits = tokens},
               expert_);
    };
    exchange(splits);
    const std::int64_t received = from_each * expert_.size;
    multiply(received, expert_weights(), expert_weights() * std::min(received, model_.experts / expert_.size),
             passes);
    exchange(std::vector(expert_.size, from_each));
    block_on({.bytes = activation_bytes()}, tensor_);
  }

  /// With the stage `direction` away, if there is one. Each tensor-parallel rank passes its part.
  void pass_activations(Operation operation, int direction) {
    const int stage = pipeline_.position + direction;
    if (stage < 0 || stage >= pipeline_.size) return;
    const Call call{.operation = operation, .peer = stage, .bytes = activation_bytes() / tensor_.size};
    if (operation == Operation::Send) return overlap(call, pipeline_);
    block_on(call, pipeline_);
  }

  void forward(std::int64_t microbatch) {
    pass_activations(Operation::Recv, -1);
    for (std::int64_t layer = first_layer(pipeline_.position); layer < first_layer(pipeline_.position + 1);
         ++layer) {
      attention(1);
      feed_forward(layer, microbatch, 1);
    }
    pass_activations(Operation::Send, +1);
  }

  void backward(std::int64_t microbatch) {
    pass_activations(Operation::Recv, +1);
    for (std::int64_t layer = first_layer(pipeline_.position + 1);
         layer-- > first_layer(pipeline_.position);) {
      feed_forward(layer, microbatch, 2);
      attention(2);
      if (microbatch == model_.microbatches - 1) share_layer(Operation::ReduceScatter);
    }
    pass_activations(Operation::Send, -1);
  }

  void share_layer(Operation operation) {
    const bool has_own_group = expert_.size > 1;
    const std::int64_t common = attention_weights() + (has_own_group ? 0 : ffn_weights());
    overlap({.operation = operation, .bytes = size_product(common, kValueBytes)}, data_);
    if (has_own_group)
      overlap({.operation = operation, .bytes = size_product(ffn_weights(), kValueBytes)}, expert_data_);
  }

  /// Each replica updates its shard of the weights, and then they gather them.
  void update() {
    flush();
    last_.insert(last_.end(), in_background_.begin(), in_background_.end());
    const std::int64_t layers = first_layer(pipeline_.position + 1) - first_layer(pipeline_.position);
    const std::int64_t shard = attention_weights() / data_.size + ffn_weights() / expert_data_.size;
    pending_ps_ = static_cast<double>(layers) * static_cast<double>(shard) * kOptimizerBytesPerWeight /
                  model_.memory_tbps;
    for (std::int64_t layer = 0; layer < layers; ++layer) share_layer(Operation::AllGather);
  }

  const ModelStep& model_;
  RankTrace& trace_;
  Axis tensor_{}, data_{}, expert_{}, expert_data_{}, pipeline_{};
  double pending_ps_ = 0;  // compute that is in no step yet
  std::vector<std::uint32_t> last_;
  std::vector<std::uint32_t> in_background_;
};

}  // namespace

Workload generate_step(const ModelStep& model) {
  check(model);
  Capture capture;
  capture.world_size =
      static_cast<int>(model.tensor_parallel * model.data_parallel * model.pipeline_parallel);
  for (int rank = 0; rank < capture.world_size; ++rank) RankProgram(model, rank, capture).write();
  return to_workload(std::move(capture), {});
}

}  // namespace nvlsim
