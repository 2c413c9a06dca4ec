// Chakra execution traces: for each rank, a file of length-prefixed protobuf nodes that form a graph.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/formats/chakra_records.h"
#include "nvlsim/data/trace/formats/chakra_schema.h"
#include "nvlsim/data/trace/formats/foreign.h"
#include "nvlsim/data/trace/formats/kernel_names.h"
#include "nvlsim/data/trace/formats/pytorch.h"
#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/step_order.h"

namespace nvlsim {
namespace {

using namespace chakra;

/// What `trace convert` had to leave out stays known.
std::optional<Coverage> inherited_coverage(const Record& record) {
  if (record.attribute("left_out").list.empty()) return std::nullopt;
  const auto tally = [&](std::string_view key) {
    const std::vector<std::int64_t>& figures = record.attribute(key).list;
    if (figures.size() != 4)
      throw InputError("the attribute {} has {} numbers; expected 4", key, figures.size());
    return Coverage::Tally{as_size(figures[0]), as_size(figures[1]),
                           require_in_range(figures[2], 0, kNever, key),
                           static_cast<double>(require_in_range(figures[3], 0, kNever, key))};
  };
  return Coverage{record.attribute("unit").text == "kernels" ? "kernels" : "records", tally("modelled"),
                  tally("left_out")};
}

struct Node {
  std::int64_t id;
  Time compute_time = 0;
  std::pair<bool, std::int64_t> engine;  // whether it is the host, and its thread or stream
  std::unique_ptr<Call> call;
  std::vector<std::int64_t> control_deps;
  std::vector<std::int64_t> data_deps;
};

/// For each node, the nodes that it waits for.
std::vector<std::vector<std::uint32_t>> link(const std::vector<Node>& nodes, const std::string& file,
                                             Capture& capture) {
  std::unordered_map<std::int64_t, std::uint32_t> index_of;
  for (const Node& node : nodes) {
    if (!index_of.try_emplace(node.id, index_of.size()).second)
      throw InputError("two nodes have the id {}", node.id);
  }
  // In converted traces ctrl_deps names the calling operator, which ends after its callees.
  const bool has_data_deps =
      std::ranges::any_of(nodes, [](const Node& node) { return !node.data_deps.empty(); });
  std::vector<std::vector<std::uint32_t>> needs;
  for (const Node& node : nodes) {
    needs.emplace_back();
    for (const std::int64_t id : has_data_deps ? node.data_deps : node.control_deps) {
      if (const auto needed = index_of.find(id); needed != index_of.end()) {
        needs.back().push_back(needed->second);
      } else if (has_data_deps) {
        capture.obstruct(
            fmt::format("{}: node {} can never start: it depends on node {}, which is not in the file", file,
                        node.id, id));
      }
    }
  }
  return needs;
}

/// Turns the graph into steps. An engine computes one thing at a time, in the order of the file.
void schedule(std::vector<Node>& nodes, std::vector<std::vector<std::uint32_t>> needs, RankTrace& rank) {
  const std::vector<std::uint32_t> order = dependency_order(needs);
  if (const auto stuck = first_left_out(order, nodes.size())) {
    throw InputError("node {} can never start: its dependencies form a cycle", nodes[*stuck].id);
  }
  std::vector<std::uint32_t> step_of(nodes.size());
  std::map<std::pair<bool, std::int64_t>, std::uint32_t> last_on_engine;
  for (const std::uint32_t index : order) {
    Node& node = nodes[index];
    std::vector<std::uint32_t>& after = needs[index];
    if (node.compute_time > 0) {
      const auto [last, is_first] = last_on_engine.try_emplace(node.engine, index);
      if (!is_first) after.push_back(std::exchange(last->second, index));
    }
    for (std::uint32_t& needed : after) needed = step_of[needed];
    step_of[index] = node.call ? rank.add_call(std::move(*node.call), std::move(after))
                               : rank.add_compute(node.compute_time, std::move(after));
  }
}

class ChakraReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    capture.place_name = "node";
    RankTrace& rank = add_rank_by_file_name(input, capture);
    std::vector<Node> nodes = read_nodes(input, rank, capture);
    if (nodes.empty()) throw InputError("the trace is empty: it has no nodes");
    schedule(nodes, link(nodes, rank.file, capture), rank);
  }

  /// Every member of a group repeats the first rank's calls in it.
  void require_within_limits(const Capture& capture, const ReadContext& context) override {
    if (capture.ranks.size() > 1) return;
    const GroupTable table = context.group_table();
    std::int64_t steps = 0;
    std::int64_t splits = 0;
    for (const Call& call : capture.ranks.begin()->second.calls) {
      const auto group = table.find(capture.groups[call.group].name);
      const bool is_listed = group != table.end() && !is_point_to_point(call.operation);
      steps += is_listed ? std::ssize(group->second) : 1;
      if (call.operation == Operation::AllToAll) splits += std::ssize(call.splits) * std::ssize(call.splits);
    }
    require_step_count(steps);
    require_split_count(splits);
  }

  void finish(Capture& capture, const ReadContext& context) override {
    const bool names_groups =
        std::ranges::any_of(capture.groups, [](const Group& group) { return !group.name.empty(); });
    GroupTable table = names_groups ? context.group_table() : GroupTable{};
    table.merge(declared_.members);
    // So far the groups have only names.
    std::vector<std::uint32_t> defined;
    for (const Group& group : std::vector(capture.groups)) {
      const auto found = table.find(group.name);
      if (found != table.end()) {
        defined.push_back(capture.group(group.name, found->second));
      } else if (group.name.empty() || group.name == "0") {
        defined.push_back(capture.group(""));
      } else {
        throw InputError(
            "{}: the trace uses group {}, which nothing defines; name the group file with --groups",
            capture.ranks.begin()->second.file, in_quotes(group.name));
      }
    }
    for (auto& [number, rank] : capture.ranks) {
      for (Call& call : rank.calls) call.group = defined[call.group];
    }
    for (const auto& [name, members] : table) capture.group(name, members);
    capture.world_size = declared_.world_size;
    infer_world_size(capture);
    if (capture.world_size_is_inferred) capture.world_size = std::max(*capture.world_size, highest_peer_ + 1);
  }

 private:
  std::vector<Node> read_nodes(Input& input, RankTrace& rank, Capture& capture) {
    std::vector<Node> nodes;
    std::int64_t offset = 0;
    try {
      for (; const auto record = next_record(input); offset = input.offset()) {
        if (offset == 0 && !is_node(*record)) {
          if (!capture.coverage) capture.coverage = inherited_coverage(decode_metadata(*record));
          continue;
        }
        require_step_count(++node_count_);
        nodes.push_back(interpret(decode_node(*record), rank, capture));
      }
    } catch (const protozero::exception&) {
      throw InputError("the Chakra trace is truncated or damaged in the record at byte {}", offset);
    }
    return nodes;
  }

  Node interpret(Record record, RankTrace& rank, Capture& capture) {
    Node node{.id = record.id,
              .control_deps = std::move(record.control_deps),
              .data_deps = std::move(record.data_deps)};
    try {
      const auto exact = record.number("duration_ps");
      const Time duration = exact ? duration_of(static_cast<double>(*exact), 1)
                                  : duration_of(static_cast<double>(record.duration_us), kMicrosecond);
      const bool on_host = record.number("is_cpu_op").value_or(0) != 0;
      const bool is_communication = record.type >= SendNode && record.type <= CollectiveNode;
      // The converter gives the host's side of a call the type of the call, but no size.
      if (is_communication && (!on_host || record.number("comm_size"))) {
        node.call = std::make_unique<Call>(record.type == CollectiveNode ? collective_of(record, capture)
                                                                         : transfer_of(record, capture));
        node.call->place = record.id;
        if (duration > 0) node.call->recorded_time = duration;
        return node;
      }
      node.compute_time = duration;
      if (!on_host) count_hidden_communication(record, duration, rank);
      node.engine = {on_host, record.number("stream").value_or(record.number("tid").value_or(0))};
      if (contains(record.name, kGroupListName) ||
          (record.type == MetadataNode && contains(record.inputs, "pg_name"))) {
        // A printed Python list that holds one string of JSON.
        if (record.inputs.size() > 4) declared_.add_json(record.inputs.substr(2, record.inputs.size() - 4));
      }
      if (duration == 0 && record.number("num_ops").value_or(0) > 0) {
        capture.note("compute nodes that give num_ops but no duration take no time");
      }
    } catch (const InputError& error) {
      throw InputError("node {} {}: {}", record.id, in_quotes(record.name), error.what());
    }
    return node;
  }

  /// Chakra's converter takes every kernel that is not NCCL's for compute.
  static void count_hidden_communication(const Record& record, Time duration, RankTrace& rank) {
    if (record.type > CollectiveNode) return rank.omissions.add("nodes of a type that is not known");
    if (duration == 0 || !record.number("stream")) return;
    const KernelClass kind = classify_kernel(record.name);
    if (!kind.unsized.empty()) rank.omissions.add(kind.unsized, tally_of_one(duration));
  }

  static Call collective_of(const Record& record, Capture& capture) {
    const std::int64_t type =
        require_in_range(record.required("comm_type"), 0, std::ssize(kCommTypes) - 1, "comm_type");
    const Operation operation = kCommTypes[type];
    const NodeAttribute& group = record.attribute("pg_name");
    std::string name = group.number ? std::to_string(*group.number) : std::string(group.text);
    if (name.ends_with(".0")) name.resize(name.size() - 2);
    Call call{.operation = operation,
              .bytes_are_share = operation == Operation::AllGather || operation == Operation::Gather,
              .knows_root = record.number("root").has_value(),
              .by_copy_engine = has_copy_engine_form(operation) && record.number("by_copy_engine") == 1,
              .group = capture.group(name),
              .peer = as_rank(record.number("root").value_or(0)),
              .bytes = type == kBarrier ? 0 : as_size(record.required("comm_size"))};
    for (const std::int64_t bytes : record.attribute("split_sizes").list)
      call.splits.push_back(as_size(bytes));
    if (has_shares(operation)) call.set_shares(std::exchange(call.splits, {}));
    if (const std::string_view kind = record.attribute("kernel_kind").text; !kind.empty())
      call.kernel = static_cast<KernelKind>(choose("kernel_kind", kind, kernel_kind_names()));
    if ((is_for_experts(call.kernel) && operation != Operation::AllToAll) ||
        (is_inference_all_reduce(call.kernel) && operation != Operation::AllReduce))
      throw InputError("kernel_kind is {}, which runs no {}", record.attribute("kernel_kind").text,
                       name_of(operation));
    call.summed_bytes = as_size(record.number("summed_bytes").value_or(0));
    return call;
  }

  Call transfer_of(const Record& record, Capture& capture) {
    const bool sends = record.type == SendNode;
    const char* peer_key = sends ? "comm_dst" : "comm_src";
    if (!record.number(peer_key)) {
      capture.obstruct(
          fmt::format("node {} has no {}, which Chakra's PyTorch converter leaves out; replay the "
                      "PyTorch profile itself",
                      record.id, peer_key));
    }
    const int peer = as_rank(record.number(peer_key).value_or(0));
    highest_peer_ = std::max(highest_peer_, peer);
    return {.operation = sends ? Operation::Send : Operation::Recv,
            .group = capture.group(""),
            .peer = peer,
            .bytes = as_size(record.required("comm_size")),
            .tag = record.number("comm_tag").value_or(0)};
  }

  ProcessGroups declared_;
  int highest_peer_ = 0;
  std::int64_t node_count_ = 0;
};

/// A length, then a field of GlobalMetadata or Node, and a control character that no text would hold.
bool is_chakra(std::string_view head) {
  using namespace std::string_view_literals;
  const std::string_view start = head.substr(0, 64);
  const auto* const last_of_length = std::ranges::find_if(start, [](unsigned char c) { return c < 0x80; });
  if (start.end() - last_of_length < 2 || last_of_length - start.begin() > 3 || start.starts_with("\0\0"sv))
    return false;
  const bool has_field = *last_of_length == 0 || begins_record(last_of_length[1]);
  return has_field && is_binary(start);
}

}  // namespace

const Format kChakraFormat{"chakra", is_chakra, make_reader<ChakraReader>};

}  // namespace nvlsim
