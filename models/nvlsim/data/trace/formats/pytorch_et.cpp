// Host execution traces from PyTorch's ExecutionTraceObserver: every operator with its arguments, but no
// times.
#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/trace/formats/kernel_names.h"
#include "nvlsim/data/trace/formats/pytorch.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/step_order.h"

namespace nvlsim {
namespace {

/// An argument is a tensor, or a list of arguments. A tensor is [id, storage, offset, elements, bytes of
/// each, device].
void add_tensors(const Value& argument, Tensors& tensors) {
  if (argument.item(0).type == Value::Type::Integer) {
    return tensors.add(size_product(argument.item(3).integer("a tensor's elements"),
                                    argument.item(4).integer("a tensor's element size")));
  }
  for (const Value* item : argument.items) add_tensors(*item, tensors);
}

const Value& values_of(const Value& arguments) {
  return arguments["values"] ? arguments["values"] : arguments;
}

struct Entry {
  Call call;
  GroupClue group;
  std::optional<int> position;  // of the rank that made the call
};

/// The arguments of record_param_comms: [tensors,] sequence, group, a rank, name, input splits, output splits
/// and, in later versions, the group's first rank, stride and size.
std::optional<Entry> entry_of(const Value& node, Omissions& omissions) {
  const Value& arguments = values_of(node["inputs"]);
  constexpr std::size_t kNameAt = 4;
  if (arguments.item(kNameAt - 1).type == Value::Type::Text)
    return std::nullopt;  // no tensors: a wait or a barrier
  const std::string& name = arguments.item(kNameAt).text;
  if (is_bookkeeping(name)) return std::nullopt;
  const std::optional<Operation> operation = pytorch_operation(name);
  if (!operation) {
    omissions.add(unknown_operations(name), tally_of_one(), fmt::format("node {}", node["id"].whole));
    return std::nullopt;
  }
  Tensors input;
  Tensors output;
  add_tensors(arguments.item(0), input);
  add_tensors(values_of(node["outputs"]).item(0), output);
  if (operation == Operation::AllToAll && !arguments.item(kNameAt + 1).items.empty()) {
    input.parts = arguments.item(kNameAt + 1).integers("the input splits");
    std::ranges::for_each(input.parts, as_size);
  }

  Entry entry{.call = pytorch_call(name, input, output)};
  entry.call.place = node["id"].whole;
  const int rank = as_rank(std::max<std::int64_t>(arguments.item(kNameAt - 1).integer("the rank"), 0));
  if (has_root(*operation) || is_point_to_point(*operation)) {
    entry.call.peer = rank;
    entry.call.knows_root = true;
  } else {
    entry.position = rank;
  }
  entry.group.name = arguments.item(kNameAt - 2).item(0).label();
  entry.group.set_layout(arguments.item(kNameAt + 3), arguments.item(kNameAt + 4),
                         arguments.item(kNameAt + 5));
  return entry;
}

class ExecutionTraceReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    capture.place_name = "node";
    std::vector<Entry> entries;
    Omissions omissions;
    ProcessGroups groups;
    ValuePool pool;
    read_json(input, pool, "nodes", [&](const Value& node) {
      const std::string& name = node["name"].text;
      if (contains(name, kGroupListName)) groups.add_json(values_of(node["inputs"]).item(0).text);
      if (direct_operator(name)) omissions.add("operators that bypass NCCL");
      if (name != "record_param_comms") return;
      if (auto entry = entry_of(node, omissions)) entries.push_back(std::move(*entry));
      require_step_count(std::ssize(entries));
    });
    // Nodes are written as they end, and numbered as they start.
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return entry.call.place; });

    std::optional<int> number;
    for (Entry& entry : entries) {
      if (entry.group.name.empty() && !entry.call.splits.empty() && !groups.world_size) {
        groups.world_size = as_rank_count(std::ssize(entry.call.splits));
      }
      groups.give_world_size(capture);
      entry.call.group = groups.resolve(entry.group, capture);
      const std::vector<int>& members = capture.groups[entry.call.group].members;
      if (number || !entry.position) continue;
      if (members.empty()) number = entry.position;
      if (*entry.position < std::ssize(members) && members[*entry.position] >= 0)
        number = members[*entry.position];
    }
    RankTrace& rank =
        number ? capture.add_rank(*number, input.name()) : add_rank_by_file_name(input, capture);
    rank.omissions = std::move(omissions);
    IssueOrder order(rank);
    for (Entry& entry : entries) order.add(std::move(entry.call));
  }

  void finish(Capture& capture, const ReadContext& /*context*/) override {
    settle_job(capture);
    capture.note("an execution trace has no times, so each rank's operations run back to back");
  }
};

bool is_pytorch_et(std::string_view head) {
  return is_json_with(head, "schema") && is_json_with(head, "nodes");
}

}  // namespace

const Format kExecutionTraceFormat{"pytorch-et", is_pytorch_et, make_reader<ExecutionTraceReader>};

}  // namespace nvlsim
