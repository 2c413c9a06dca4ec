#include "nvlsim/data/trace/formats/pytorch.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

std::int64_t tensor_elements(const Value& shape) {
  std::int64_t elements = 1;
  for (const std::int64_t extent : shape.integers("a tensor's shape"))
    elements = size_product(elements, extent);
  return elements;
}

/// The "send" of "nccl:send 0->3".
std::string_view operation_word(std::string_view name) {
  name.remove_prefix(name.find(':') + 1);
  return name.substr(0, name.find(' '));
}

/// The list form has a tensor for each member on one side, and one tensor on the other. torchcomms records
/// the list of an all-gather as its input.
void read_shares(Call& call, std::string_view word, const Tensors& input, const Tensors& output) {
  const bool input_is_list = input.parts.size() > 1;
  if (word.ends_with("gather") || word.ends_with("scatter")) call.evenness = Evenness::Unknown;
  if (word.ends_with('v')) call.evenness = Evenness::Uneven;
  if (input_is_list == (output.parts.size() > 1)) return;
  if (input_is_list && call.operation == Operation::AllGather) call.bytes = output.bytes;
  call.evenness = Evenness::Even;
  call.set_shares((input_is_list ? input : output).parts);
}

/// torchcomms records a single tensor as one split, whatever its real splits are.
void read_splits(Call& call, std::string_view word, const Tensors& input, const Tensors& output) {
  if (input.parts.size() > 1) return call.split_in_proportion(input.parts);
  call.received_bytes = output.bytes;
  if (contains(word, "_v_") || (output.bytes > 0 && output.bytes != input.bytes))
    call.evenness = Evenness::Uneven;
}

}  // namespace

void GroupClue::set_layout(const Value& first_rank, const Value& stride, const Value& group_size) {
  if (group_size.whole <= 0) return;
  size = as_rank_count(group_size.whole);
  if (!members.empty() || !first_rank || first_rank.whole < 0 || stride.whole <= 0) return;
  const int first = as_rank(first_rank.whole);
  const int step = as_rank(stride.whole);
  as_rank(first + std::int64_t{step} * (size - 1));  // the last must be a rank too
  members = rank_range(size, first, step);
}

void ProcessGroups::add(const Value& groups) {
  for (const Value* item : groups.items) {
    const Value& group = *item;
    const std::string name = (group["pg_name"] ? group["pg_name"] : group["name"]).label();
    if (name.empty() || contains(group["ranks"].text, "...")) continue;
    const std::vector<int>& ranks = members[name] = ranks_in(group["ranks"]);
    const Value& size = group["pg_size"] ? group["pg_size"] : group["group_size"];
    if (ranks.empty() && size && name == "0") world_size = as_rank_count(size.integer("a group's size"));
    if (!ranks.empty() && (group["pg_desc"].text == "default_pg" || group["desc"].text == "default_pg")) {
      world_size = std::ranges::max(ranks) + 1;
    }
  }
}

void ProcessGroups::give_world_size(Capture& capture) const {
  if (!world_size) return;
  if (capture.world_size && capture.world_size != world_size) {
    throw InputError("it is of a job of {} ranks, but the files before it are of one of {}", *world_size,
                     *capture.world_size);
  }
  capture.world_size = world_size;
}

std::uint32_t ProcessGroups::resolve(const GroupClue& clue, Capture& capture) const {
  const auto declared = members.find(clue.name);
  if (clue.members.empty() && declared == members.end()) {
    if (clue.size > 0 && clue.size != world_size.value_or(clue.size)) {
      return capture.group(clue.name, std::vector(clue.size, Group::kUnknownRank));
    }
    if (clue.size == 0) capture.note("calls that name no group are taken to span all ranks");
    return capture.group(clue.name);
  }
  const std::vector<int>& ranks = clue.members.empty() ? declared->second : clue.members;
  // One call may list what another leaves empty.
  const bool is_everyone = std::ssize(ranks) == world_size && ranks == rank_range(*world_size);
  return capture.group(clue.name, is_everyone ? std::vector<int>{} : ranks);
}

void ProcessGroups::add_json(std::string_view text) {
  ValuePool pool;
  if (text.ends_with(']'))
    add(with_context("the list of groups", [&]() -> const Value& { return parse_json(text, pool); }));
}

void settle_job(Capture& capture) {
  std::map<std::uint32_t, std::set<int>> callers;
  for (const auto& [number, rank] : capture.ranks) {
    for (const Call& call : rank.calls) {
      const std::vector<int>& members = capture.groups[call.group].members;
      if (!members.empty() && members[0] == Group::kUnknownRank) callers[call.group].insert(number);
    }
  }
  for (const auto& [index, ranks] : callers) {
    Group& group = capture.groups[index];
    if (ranks.size() == group.members.size()) {
      group.members.assign(ranks.begin(), ranks.end());
    } else {
      capture.obstruct(fmt::format(
          "the trace does not tell which {} ranks are in group {}, which {} use; give the files of all its "
          "members, or capture it again with the process groups of PyTorch 2.4 or later",
          group.members.size(), in_quotes(group.name), ranks_text({ranks.begin(), ranks.end()})));
    }
  }
  infer_world_size(capture);
}

std::vector<int> ranks_in(const Value& list) {
  std::vector<int> ranks;
  if (list.type == Value::Type::Text && (list.text.empty() || contains(list.text, "..."))) return ranks;
  for (const std::int64_t rank : list.integers("a group's ranks")) ranks.push_back(as_rank(rank));
  require_distinct(ranks);
  return ranks;
}

std::int64_t element_bytes(std::string_view type) {
  static const std::map<std::int64_t, std::vector<std::string_view>> names_by_bytes{
      {1, {"byte", "char", "bool", "unsigned char", "signed char", "qint8", "quint8", "bits8"}},
      {2, {"half", "bfloat16", "short", "short int", "short unsigned int", "uint16", "bits16"}},
      {4, {"float", "int", "unsigned int", "uint32", "complexhalf"}},
      {8, {"double", "long", "long int", "long unsigned int", "uint64", "complexfloat", "complex<float>"}},
      {16, {"complexdouble", "complex<double>"}}};
  const std::string name = lower_case(type.starts_with("c10::") ? type.substr(5) : type);
  if (name.starts_with("float8") || name.starts_with("float4")) return 1;  // Float4 comes packed in pairs
  for (const auto& [bytes, names] : names_by_bytes) {
    if (std::ranges::find(names, name) != names.end()) return bytes;
  }
  throw InputError("found the element type {}; expected one such as Float or BFloat16", in_quotes(type));
}

std::int64_t element_count(const Value& shape) {
  if (shape.item(0).type != Value::Type::List) return tensor_elements(shape);
  std::int64_t elements = 0;
  for (const Value* tensor : shape.items) elements = size_sum(elements, element_count(*tensor));
  return elements;
}

void Tensors::add(std::int64_t tensor_bytes) {
  bytes = as_size(size_sum(bytes, tensor_bytes));
  parts.push_back(tensor_bytes);
}

std::optional<Operation> pytorch_operation(std::string_view name) {
  const std::string_view word = operation_word(name);
  return contains(word, "barrier") ? Operation::AllReduce : operation_named(word);
}

bool is_bookkeeping(std::string_view name) {
  constexpr std::array kWords{"wait", "init", "split", "new_window", "reconfigure", "finalize"};
  return std::ranges::count(kWords, operation_word(name)) > 0;
}

Call pytorch_call(std::string_view name, const Tensors& input, const Tensors& output) {
  const std::string_view word = operation_word(name);
  if (contains(word, "barrier")) return {};
  Call call{.operation = operation_named(word).value(), .knows_root = false, .bytes = input.bytes};
  switch (call.operation) {
    case Operation::AllGather: call.bytes_are_share = true; [[fallthrough]];
    case Operation::ReduceScatter: read_shares(call, word, input, output); break;
    case Operation::AllToAll: read_splits(call, word, input, output); break;
    case Operation::Gather:
    case Operation::Scatter:
      // One side is a share, and the other is the root's whole buffer or nothing. Writers differ on which.
      call.bytes_are_share = true;
      if (output.bytes > 0 && (input.bytes == 0 || output.bytes < input.bytes)) call.bytes = output.bytes;
      break;
    case Operation::Recv: call.bytes = output.bytes > 0 ? output.bytes : input.bytes; [[fallthrough]];
    case Operation::Send: call.peer = peer_in(name); break;
    default: break;
  }
  return call;
}

int peer_in(std::string_view name) {
  const std::size_t arrow = std::min(name.find("->"), name.find("<-"));
  return arrow == std::string_view::npos ? Group::kUnknownRank
                                         : as_rank(parse_integer(name.substr(arrow + 2)));
}

}  // namespace nvlsim
