// Workloads of SimAI and AICB: a header with the parallelism, then a row for each layer, the same on all
// ranks.
#include <algorithm>
#include <array>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

enum class Axis : std::uint8_t { Tensor, Data, Expert, ExpertData };

struct Phase {
  Time compute_time;
  std::vector<Operation> operations;
  Axis axis;
  std::int64_t bytes;
};

struct Layer {
  std::int64_t line;
  Phase forward;
  Phase input_gradient;
  Phase weight_gradient;
  Time update_time;
};

/// Three columns: nanoseconds of compute, the collective, its bytes.
Phase parse_phase(const std::string_view* columns, Axis axis) {
  Phase phase{.compute_time = duration_of(parse_number(columns[0]), kNanosecond),
              .axis = axis,
              .bytes = parse_size(columns[2])};
  std::string name = lower_case(columns[1]);
  for (const auto& [ending, named] :
       {std::pair("_dp_ep", Axis::ExpertData), std::pair("_ep", Axis::Expert)}) {
    if (!name.ends_with(ending)) continue;
    name.resize(name.rfind(ending));
    phase.axis = named;
  }
  if (name == "allreducealltoall") {
    phase.operations = {Operation::AllReduce, Operation::AllToAll};
  } else if (const auto operation = operation_named(name); operation && is_plain_collective(*operation)) {
    phase.operations = {*operation};
  } else if (name != "none") {
    throw unknown_name(
        "collective", columns[1],
        {"NONE", "ALLREDUCE", "ALLGATHER", "REDUCESCATTER", "ALLTOALL", "ALLREDUCEALLTOALL", "BROADCAST"});
  }
  return phase;
}

class SimAiReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    if (!capture.ranks.empty()) throw InputError("a SimAI workload is one file; name only one");
    capture.add_rank(0, input.name());
    std::optional<std::int64_t> declared;
    for_each_line(input, [&](std::string_view line, std::int64_t number) {
      const std::vector<std::string_view> words = words_of(line);
      if (words.empty()) return;
      if (policy_.empty()) {
        read_header(words);
      } else if (!declared) {
        declared = with_context("the count of rows", [&] { return parse_integer(line); });
        require_step_count(*declared);
      } else if (std::ssize(layers_) < *declared) {
        read_layer(words, number);
      } else {
        capture.omissions.add(fmt::format("rows after the {} that the workload declares", *declared));
      }
    });
    if (std::ssize(layers_) < declared.value_or(1)) {
      throw InputError("the workload is truncated: found {} rows; expected {}", layers_.size(),
                       declared.value_or(1));
    }
  }

  void finish(Capture& capture, const ReadContext& context) override {
    const int replica = as_rank_count(std::int64_t{tensor_} * pipeline_);
    const int world =
        all_gpus_.value_or(std::max(context.options.all_ranks.value_or(1) / replica, 1) * replica);
    const int data = world / replica;
    if (world % replica != 0 || data % expert_ != 0) {
      throw InputError("{}: {} GPUs do not divide into groups of {} (tensor) x {} (pipeline) x {} (expert)",
                       capture.ranks.at(0).file, world, tensor_, pipeline_, expert_);
    }
    if (all_gpus_ || context.options.all_ranks) capture.world_size = world;
    if (!all_gpus_ && capture.world_size) {
      capture.note(fmt::format("the workload does not give all_gpus; {} are assumed (see --gpus)", world));
    }
    if (pipeline_ > 1)
      capture.note("the rows describe one pipeline stage; sends between stages (pp_comm) are left out");
    capture.ranks_are_alike = true;
    groups_ = {capture.group("tp", rank_range(tensor_)), capture.group("dp", rank_range(data, 0, tensor_)),
               capture.group("ep", rank_range(expert_, 0, tensor_)),
               capture.group("dp_ep", rank_range(data / expert_, 0, tensor_ * expert_))};
    if (policy_ == "MICRO") return add_rows_in_order(capture);
    add_training_step(capture);
  }

 private:
  using Steps = std::vector<std::uint32_t>;

  void read_header(const std::vector<std::string_view>& words) {
    policy_ = words[0];
    for (std::size_t i = 1; i + 1 < words.size(); ++i) {
      const auto count = [&] {
        return with_context(words[i], [&] { return as_rank_count(parse_integer(words[i + 1])); });
      };
      if (words[i] == "model_parallel_NPU_group:") tensor_ = count();
      if (words[i] == "pp:") pipeline_ = count();
      if (words[i] == "ep:") expert_ = count();
      if (words[i] == "all_gpus:") all_gpus_ = count();
    }
  }

  void read_layer(const std::vector<std::string_view>& words, std::int64_t line) {
    constexpr std::size_t kColumns = 12;
    if (words.size() != kColumns) throw InputError("found {} columns; expected {}", words.size(), kColumns);
    layers_.push_back({line, parse_phase(&words[2], Axis::Tensor), parse_phase(&words[5], Axis::Tensor),
                       parse_phase(&words[8], Axis::Data),
                       duration_of(parse_number(words[11]), kNanosecond)});
  }

  Steps communicate(const Phase& phase, std::int64_t line, Steps after, Capture& capture,
                    Time compute_time) const {
    RankTrace& rank = capture.ranks.at(0);
    for (const Operation operation : phase.operations) {
      const Call call{.operation = operation,
                      .knows_root = false,
                      .group = groups_[static_cast<int>(phase.axis)],
                      .bytes = phase.bytes,
                      .place = line};
      after = {rank.add_call(call, after, std::exchange(compute_time, 0))};
    }
    return compute_time > 0 ? Steps{rank.add_compute(compute_time, after)} : after;
  }

  void add_rows_in_order(Capture& capture) const {
    Steps last;
    for (const Layer& layer : layers_) {
      for (const Phase* phase : {&layer.forward, &layer.input_gradient, &layer.weight_gradient}) {
        last = communicate(*phase, layer.line, last, capture, phase->compute_time);
      }
    }
  }

  /// Forward through the rows and then back. Only the update waits for the weight gradients.
  void add_training_step(Capture& capture) const {
    RankTrace& rank = capture.ranks.at(0);
    Steps last;
    for (const Layer& layer : layers_)
      last = communicate(layer.forward, layer.line, last, capture, layer.forward.compute_time);
    Steps gradients;
    double update_ps = 0;
    for (std::size_t row = layers_.size(); row-- > 0;) {
      const Layer& layer = layers_[row];
      last = communicate(layer.input_gradient, layer.line, last, capture, layer.input_gradient.compute_time);
      last = {rank.add_compute(layer.weight_gradient.compute_time, last)};
      gradients.push_back(communicate(layer.weight_gradient, layer.line, last, capture, 0).front());
      update_ps += static_cast<double>(layer.update_time);
    }
    rank.add_compute(duration_of(update_ps, 1), gradients);
  }

  std::string policy_;
  int tensor_ = 1;
  int pipeline_ = 1;
  int expert_ = 1;
  std::optional<int> all_gpus_;
  std::vector<Layer> layers_;
  std::array<std::uint32_t, 4> groups_{};  // by Axis
};

bool is_simai(std::string_view head) {
  head = trim(head);
  const std::string_view policy = head.substr(0, head.find_first_of(kBlankCharacters));
  return policy.starts_with("HYBRID_") || policy == "MICRO" || policy == "DATA";
}

}  // namespace

const Format kSimAiFormat{"simai", is_simai, make_reader<SimAiReader>};

}  // namespace nvlsim
