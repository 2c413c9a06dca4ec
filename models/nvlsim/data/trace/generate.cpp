#include "nvlsim/data/trace/generate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/trace/capture.h"
#include "nvlsim/data/trace/data_types.h"
#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/load.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/token_routing.h"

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
  require_in_range(model.shared_experts, 0, kMostParts, "--shared-experts");
  require_in_range(model.dense_layers, 0, kMostParts, "--dense-layers");
  require_in_range(model.tensor_parallel, 1, kMostReplayedRanks, "--tp");
  require_in_range(model.pipeline_parallel, 1, model.layers, "--pp");
  require_in_range(model.data_parallel, 1, kMostReplayedRanks, "--dp");
  require_in_range(model.expert_parallel, 1, kMostReplayedRanks, "--ep");
  require_in_range(model.tokens, 1, 16 * kWidest, "--tokens");
  require_in_range(model.microbatches, 1, kMostParts, "--microbatches");
  require_in_range(model.tflops, 0.001, 1e6, "--tflops");
  require_in_range(model.memory_tbps, 0.001, 1e3, "--memory-tbps");
  divides("--tp", model.tensor_parallel, "--hidden", model.hidden);
  require_in_range(model.expert_parallel, 1, model.experts, "--ep, which --experts bounds,");
  divides("--ep", model.expert_parallel, "--dp", model.data_parallel);
  const std::int64_t ranks = model.tensor_parallel * model.data_parallel * model.pipeline_parallel;
  require_in_range(ranks, 2, kMostReplayedRanks, "--tp x --dp x --pp");
}

/// Making a step that is past the limits would take long, so its communication is counted first.
void require_within_limits(const ModelStep& model) {
  const std::int64_t stage_ranks = model.tensor_parallel * model.data_parallel;
  const std::int64_t passes = model.microbatches * (model.is_training ? 2 : 1);
  const auto calls_among = [](std::int64_t members) { return members > 1 ? 1 : 0; };
  const std::int64_t expert_layers = std::max<std::int64_t>(0, model.layers - model.dense_layers);
  const std::int64_t exchanges = 2 * passes * expert_layers * calls_among(model.expert_parallel);
  const std::int64_t all_reduces = 2 * passes * model.layers * calls_among(model.tensor_parallel);
  const std::int64_t sends_and_receives = 2 * passes * (model.pipeline_parallel - 1);
  const std::int64_t weight_groups =
      calls_among(model.data_parallel) +
      calls_among(model.expert_parallel) * calls_among(model.data_parallel / model.expert_parallel);
  const std::int64_t weight_shares = model.is_training ? 2 * model.layers * weight_groups : 0;
  require_step_count(stage_ranks * (exchanges + all_reduces + sends_and_receives + weight_shares));
  // A layer's two blocks count even where they do not communicate, as each has to be gone through.
  require_step_count(stage_ranks * 2 * passes * model.layers);
  require_split_count(stage_ranks * exchanges * model.expert_parallel);
}

class RankProgram {
 public:
  RankProgram(const ModelStep& model, int rank, Capture& capture)
      : model_(model),
        dispatched_token_bytes_(data_type("-d", model.dispatch_type).bytes_of(model.hidden)),
        trace_(capture.add_rank(rank, "the generated step")) {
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
  std::int64_t own_experts() const { return (model_.experts + expert_.size - 1) / expert_.size; }
  std::int64_t ffn_weights() const { return expert_weights() * (own_experts() + model_.shared_experts); }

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

  void exchange(const TokenRouting& routing, KernelKind kernel, std::int64_t token_bytes) {
    std::vector<std::int64_t> splits = routing.splits(kernel, expert_.position, token_bytes);
    block_on(
        {.operation = Operation::AllToAll,
         .kernel = kernel,
         .bytes = std::reduce(splits.begin(), splits.end()),
         .summed_bytes = kernel == KernelKind::Combine ? size_product(activation_bytes(), model_.top_k) : 0,
         .splits = std::move(splits)},
        expert_);
  }

  void feed_forward(std::int64_t layer, std::int64_t microbatch, double passes) {
    const bool is_dense = layer < model_.dense_layers;
    const std::int64_t local_weights =
        expert_weights() * (model_.shared_experts + (is_dense ? model_.top_k : 0));
    multiply(model_.tokens, local_weights, local_weights, passes);
    if (!is_dense) {
      const TokenRouting routing({model_.experts, model_.top_k, model_.expert_skew},
                                 static_cast<int>(expert_.size), model_.tokens,
                                 {model_.seed, model_.seed >> 32, layer, microbatch});
      exchange(routing, KernelKind::Dispatch, dispatched_token_bytes_);
      const std::int64_t tokens = routing.expert_tokens(expert_.position);
      multiply(tokens, expert_weights(), expert_weights() * std::min(tokens, own_experts()), passes);
      exchange(routing, KernelKind::Combine, model_.hidden * kValueBytes);
    }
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
  std::int64_t dispatched_token_bytes_;
  RankTrace& trace_;
  Axis tensor_{}, data_{}, expert_{}, expert_data_{}, pipeline_{};
  double pending_ps_ = 0;  // compute that is in no step yet
  std::vector<std::uint32_t> last_;
  std::vector<std::uint32_t> in_background_;
};

}  // namespace

ModelStep deepseek_v3() {
  // Its latent attention has 187 million weights in a layer, as plain attention has with this kv_hidden.
  return {.layers = 61,
          .hidden = 7168,
          .kv_hidden = 5884,
          .ffn_hidden = 2048,
          .experts = 256,
          .top_k = 8,
          .shared_experts = 1,
          .dense_layers = 3,
          .dispatch_type = "fp8",
          .tensor_parallel = 1,
          .data_parallel = 8,
          .expert_parallel = 8};
}

Workload generate_step(const ModelStep& model) {
  check(model);
  require_within_limits(model);
  Capture capture;
  capture.world_size =
      static_cast<int>(model.tensor_parallel * model.data_parallel * model.pipeline_parallel);
  for (int rank = 0; rank < capture.world_size; ++rank) RankProgram(model, rank, capture).write();
  return to_workload(std::move(capture), {});
}

}  // namespace nvlsim
