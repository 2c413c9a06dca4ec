#include "nvlsim/trace/formats/pytorch.h"

#include <algorithm>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "nvlsim/trace/rank_list.h"

namespace nvlsim {
namespace {

std::int64_t tensor_elements(const Value& shape) {
  std::int64_t elements = 1;
  for (const std::int64_t extent : shape.integers("a tensor's shape"))
    elements = size_product(elements, extent);
  return elements;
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
      capture.obstruct(
          fmt::format("the trace does not tell which {} ranks are in group {}; capture it again with PyTorch "
                      "2.4 or later",
                      clue.size, in_quotes(clue.name)));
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

std::vector<int> ranks_in(const Value& list) {
  std::vector<int> ranks;
  if (list.type == Value::Type::Text && (list.text.empty() || contains(list.text, "..."))) return ranks;
  for (const std::int64_t rank : list.integers("a group's ranks")) ranks.push_back(as_rank(rank));
  require_distinct(ranks);
  return ranks;
}

std::int64_t element_bytes(std::string_view type) {
  static const std::map<std::int64_t, std::vector<std::string_view>> names_by_bytes{
      {1, {"byte", "char", "bool", "unsigned char", "signed char"}},
      {2, {"half", "bfloat16", "short", "short int", "uint16"}},
      {4, {"float", "int", "unsigned int", "uint32", "complexhalf"}},
      {8, {"double", "long", "long int", "uint64", "complexfloat", "complex<float>"}},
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
  for (const Value* tensor : shape.items) elements = size_sum(elements, tensor_elements(*tensor));
  return elements;
}

std::optional<Call> pytorch_call(std::string_view name, std::int64_t input_bytes, std::int64_t output_bytes,
                                 Capture& capture) {
  name.remove_prefix(name.find(':') + 1);
  const std::string_view word = name.substr(0, name.find(' '));
  if (contains(word, "barrier")) return Call{};
  const std::optional<Operation> operation = operation_named(word);
  if (!operation) {
    if (word != "wait" && word != "init" && word != "coalesced" && word != "split")
      note_unknown_operation(word, capture);
    return std::nullopt;
  }
  // Only the root of a scatter has an input, and a receive may have none.
  const bool counts_output =
      (operation == Operation::Scatter || operation == Operation::Recv) && output_bytes > 0;
  return Call{.operation = *operation,
              .bytes_are_share = operation == Operation::AllGather || operation == Operation::Gather ||
                                 (operation == Operation::Scatter && counts_output),
              .peer = is_point_to_point(*operation) ? peer_in(name) : 0,
              .bytes = counts_output ? output_bytes : input_bytes};
}

int peer_in(std::string_view name) {
  const std::size_t arrow = std::min(name.find("->"), name.find("<-"));
  return arrow == std::string_view::npos ? Group::kUnknownRank
                                         : as_rank(parse_integer(name.substr(arrow + 2)));
}

void set_splits(Call& call, const std::vector<std::int64_t>& shares) {
  std::int64_t rows = 0;
  for (const std::int64_t share : shares) rows = size_sum(rows, as_size(share));
  if (call.operation != Operation::AllToAll || rows == 0) return;
  call.splits.clear();
  for (const std::int64_t share : shares) {
    call.splits.push_back(static_cast<std::int64_t>(static_cast<__int128_t>(call.bytes) * share / rows));
  }
}

}  // namespace nvlsim
