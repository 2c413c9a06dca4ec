#include "nvlsim/data/trace/msccl.h"

#include <pugixml.hpp>

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/match.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/step_order.h"

namespace nvlsim {
namespace {

using BlockStep = MscclAlgorithm::BlockStep;
using ThreadBlock = MscclAlgorithm::ThreadBlock;

constexpr std::int64_t kMostChunks = 1 << 24;

class Parser {
 public:
  explicit Parser(Input& input) : text_(input.rest()) { algorithm_.file = input.name(); }

  MscclAlgorithm run() {
    pugi::xml_document document;
    const pugi::xml_parse_result result =
        document.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
    try {
      if (!result) {
        move_to(result.offset);
        throw InputError("the XML is truncated or damaged: {}", result.description());
      }
      read_algorithm(document.child("algo"));
    } catch (const InputError& error) {
      throw InputError("line {}: {}", line_, error.what());
    }
    return std::move(algorithm_);
  }

 private:
  void move_to(std::ptrdiff_t offset) {
    const std::size_t end = std::clamp<std::ptrdiff_t>(offset, std::ptrdiff_t(offset_), std::ssize(text_));
    line_ += std::ranges::count(text_.substr(offset_, end - offset_), '\n');
    offset_ = end;
  }

  std::int64_t number(const pugi::xml_node& node, const char* key, std::int64_t lowest,
                      std::int64_t highest) {
    move_to(node.offset_debug());
    if (!node.attribute(key)) throw InputError("<{}> has no attribute {}", node.name(), key);
    const std::int64_t value = with_context(key, [&] { return parse_integer(node.attribute(key).value()); });
    return require_in_range(value, lowest, highest, key);
  }

  int index(const pugi::xml_node& node, const char* key, std::int64_t lowest, std::int64_t count) {
    return static_cast<int>(number(node, key, lowest, count - 1));
  }

  /// Each child goes where its `key` says, so there is exactly one for each place.
  template <class Child, class Read>
  std::vector<Child> children(const pugi::xml_node& parent, const char* name, const char* key, Read read) {
    const auto nodes = parent.children(name);
    std::vector<Child> all(std::distance(nodes.begin(), nodes.end()));
    std::vector<bool> is_taken(all.size());
    for (const pugi::xml_node& node : nodes) {
      const int place = index(node, key, 0, std::ssize(all));
      if (is_taken[place]) throw InputError("a second <{}> has {} {}", name, key, place);
      is_taken[place] = true;
      all[place] = read(node, place);
    }
    return all;
  }

  void read_algorithm(const pugi::xml_node& root) {
    if (!root.child("gpu"))
      throw InputError("found no <algo> with <gpu> elements; expected an MSCCL algorithm");
    gpu_count_ = number(root, "ngpus", 1, kMostReplayedRanks);
    const std::vector<std::string> protocols{"simple", "ll", "ll128"};
    algorithm_.protocol = protocols[choose("proto", root.attribute("proto").as_string("simple"), protocols)];
    const std::optional<Operation> operation = operation_named(root.attribute("coll").value());
    if (operation && is_plain_collective(*operation)) algorithm_.collective = kind_of(*operation);
    algorithm_.chunks_per_buffer = number(root, "nchunksperloop", 1, kMostChunks);
    algorithm_.min_bytes = root.attribute("minBytes").as_llong();
    algorithm_.max_bytes = root.attribute("maxBytes").as_llong();
    algorithm_.gpus =
        children<std::vector<ThreadBlock>>(root, "gpu", "id", [&](const pugi::xml_node& gpu, int id) {
          return children<ThreadBlock>(
              gpu, "tb", "id", [&](const pugi::xml_node& block, int) { return read_block(block, id); });
        });
    if (std::ssize(algorithm_.gpus) != gpu_count_) {
      throw InputError("found {} <gpu> elements; expected {}, as ngpus says", algorithm_.gpus.size(),
                       gpu_count_);
    }
  }

  ThreadBlock read_block(const pugi::xml_node& node, int gpu) {
    ThreadBlock block{.send_to = index(node, "send", -1, gpu_count_),
                      .receive_from = index(node, "recv", -1, gpu_count_),
                      .channel = index(node, "chan", 0, kMostChunks)};
    if (block.send_to == gpu || block.receive_from == gpu) throw InputError("GPU {} is its own peer", gpu);
    block.steps = children<BlockStep>(
        node, "step", "s", [&](const pugi::xml_node& step, int) { return read_step(step, block); });
    return block;
  }

  BlockStep read_step(const pugi::xml_node& node, const ThreadBlock& block) {
    // The letters say what a step does, in order: receive, reduce, copy, send. `re` and `ra` only reduce.
    static const std::vector<std::string> types{"s",   "rcs", "rrs", "rrcs", "r",
                                                "rrc", "cpy", "re",  "ra",   "nop"};
    const std::string& type = types[choose("step type", node.attribute("type").value(), types)];
    BlockStep step{.receives = type == "r" || (type.size() > 2 && type.starts_with('r')),
                   .sends = type.ends_with('s'),
                   .chunks = type == "nop" ? 0 : number(node, "cnt", 0, kMostChunks),
                   .line = line_};
    if ((step.sends && block.send_to < 0) || (step.receives && block.receive_from < 0)) {
      throw InputError("a step of type '{}' is in a thread block that has no such peer", type);
    }
    if (const int needed = index(node, "depid", -1, kMostSteps); needed >= 0) {
      step.dependency = {needed, index(node, "deps", 0, kMostSteps)};
    }
    return step;
  }

  std::string_view text_;
  std::size_t offset_ = 0;
  std::int64_t line_ = 1;
  std::int64_t gpu_count_ = 0;
  MscclAlgorithm algorithm_;
};

/// One GPU's steps, numbered through its thread blocks.
struct StepGraph {
  std::vector<std::pair<const ThreadBlock*, const BlockStep*>> nodes;
  std::vector<std::vector<std::uint32_t>> needs;

  explicit StepGraph(const std::vector<ThreadBlock>& blocks) {
    std::vector<std::uint32_t> first;
    for (const ThreadBlock& block : blocks) {
      first.push_back(static_cast<std::uint32_t>(nodes.size()));
      for (const BlockStep& step : block.steps) nodes.emplace_back(&block, &step);
    }
    for (const auto& [block, step] : nodes) {
      const auto own = static_cast<std::uint32_t>(needs.size());
      needs.push_back(step == block->steps.data() ? std::vector<std::uint32_t>{} : std::vector{own - 1});
      if (!step->dependency) continue;
      const auto [other, index] = *step->dependency;
      if (other >= std::ssize(blocks) || index >= std::ssize(blocks[other].steps)) {
        throw InputError("line {}: it waits for step {} of thread block {}, which does not exist", step->line,
                         index, other);
      }
      needs.back().push_back(first[other] + index);
    }
  }
};

void add_gpu(const std::vector<ThreadBlock>& blocks, std::int64_t chunk_bytes, std::uint32_t group,
             RankTrace& rank) {
  const StepGraph graph(blocks);
  const std::vector<std::uint32_t> order = dependency_order(graph.needs);
  if (const auto stuck = first_left_out(order, graph.nodes.size())) {
    throw InputError("line {}: the step can never start: its dependencies form a cycle",
                     graph.nodes[*stuck].second->line);
  }
  std::vector<std::uint32_t> end_of(graph.nodes.size());
  for (const std::uint32_t node : order) {
    const auto [block, step] = graph.nodes[node];
    std::vector<std::uint32_t> after = graph.needs[node];
    for (std::uint32_t& needed : after) needed = end_of[needed];
    const auto transfer = [&, tag = block->channel, own = step](Operation operation, int peer) {
      const Call call{.operation = operation,
                      .group = group,
                      .peer = peer,
                      .bytes = size_product(own->chunks, chunk_bytes),
                      .tag = tag,
                      .place = own->line};
      after = {rank.add_call(call, after)};
    };
    if (step->receives) transfer(Operation::Recv, block->receive_from);
    if (step->sends) transfer(Operation::Send, block->send_to);
    end_of[node] = after.size() == 1 ? after[0] : rank.add_compute(0, after);
  }
}

Capture capture_of(const MscclAlgorithm& algorithm, std::int64_t bytes) {
  Capture capture;
  capture.format = kMscclFormat.name;
  capture.single_kernel = true;
  capture.protocol = algorithm.protocol;
  capture.world_size = static_cast<int>(algorithm.gpus.size());
  const std::uint32_t everyone = capture.group("", rank_range(*capture.world_size));
  const std::int64_t chunk_bytes = (bytes + algorithm.chunks_per_buffer - 1) / algorithm.chunks_per_buffer;
  for (int gpu = 0; gpu < capture.world_size; ++gpu) {
    add_gpu(algorithm.gpus[gpu], chunk_bytes, everyone, capture.add_rank(gpu, algorithm.file));
  }
  if (algorithm.max_bytes > 0 && (bytes < algorithm.min_bytes || bytes >= algorithm.max_bytes)) {
    capture.note(fmt::format("MSCCL itself would use this algorithm only from {} to below {} bytes",
                             algorithm.min_bytes, algorithm.max_bytes));
  }
  return capture;
}

MscclAlgorithm parse_checked(Input& input) {
  MscclAlgorithm algorithm = Parser(input).run();
  if (msccl_workload(algorithm, algorithm.chunks_per_buffer).collectives.empty())
    throw InputError("the algorithm sends nothing");
  return algorithm;
}

class MscclReader : public Reader {
 public:
  void read(Input& input, Capture& /*capture*/) override {
    if (algorithm_) throw InputError("{} is an algorithm too; name only one", algorithm_->file);
    algorithm_ = parse_checked(input);
  }

  void finish(Capture& capture, const ReadContext& context) override {
    constexpr std::int64_t kDefaultBytes = 1 << 20;
    capture = capture_of(*algorithm_, context.options.buffer_bytes.value_or(kDefaultBytes));
    if (!context.options.buffer_bytes) {
      capture.note(
          fmt::format("an MSCCL algorithm has no size of its own; a buffer of {} is assumed (see --size)",
                      readable_size(kDefaultBytes)));
    }
  }

 private:
  std::optional<MscclAlgorithm> algorithm_;
};

bool is_msccl(std::string_view head) { return trim(head).starts_with('<') && contains(head, "<algo"); }

}  // namespace

const Format kMscclFormat{"msccl", is_msccl, make_reader<MscclReader>};

MscclAlgorithm read_msccl(const std::string& path) {
  std::vector<MscclAlgorithm> found;
  for_each_input(path, [&](Input& input, bool /*is_listed*/) {
    Input text = decoded(input);
    Input plain = without_markup(text, Prefixes::Removed);
    found.push_back(parse_checked(plain));
    return true;
  });
  if (found.size() != 1)
    throw InputError("{}: found {} algorithms; expected one", printable(path), found.size());
  return std::move(found.front());
}

Workload msccl_workload(const MscclAlgorithm& algorithm, std::int64_t bytes) {
  return match_ranks(capture_of(algorithm, bytes));
}

}  // namespace nvlsim
