#include "nvlsim/trace/formats/pytorch.h"

#include <algorithm>
#include <array>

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

void ProcessGroups::add(const Value& list) {
  for (const Value* group : list.items) {
    const std::string name = (*group)["pg_name"].label();
    const std::vector<int> ranks = ranks_in((*group)["ranks"]);
    const Value& size = (*group)["pg_size"] ? (*group)["pg_size"] : (*group)["group_size"];
    const bool is_everyone = ranks.empty() ? (*group)["ranks"].type != Value::Type::Text : name == "0";
    if (is_everyone && size) world_size = as_rank_count(size.integer("a group's size"));
    if (!name.empty() && (is_everyone || !ranks.empty())) members[name] = ranks;
  }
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
  struct Element {
    std::string_view name;
    std::int64_t bytes;
  };
  static constexpr auto kElements = std::to_array<Element>({{"byte", 1},
                                                            {"char", 1},
                                                            {"bool", 1},
                                                            {"unsigned char", 1},
                                                            {"signed char", 1},
                                                            {"half", 2},
                                                            {"bfloat16", 2},
                                                            {"short", 2},
                                                            {"short int", 2},
                                                            {"uint16", 2},
                                                            {"float", 4},
                                                            {"int", 4},
                                                            {"unsigned int", 4},
                                                            {"uint32", 4},
                                                            {"complexhalf", 4},
                                                            {"double", 8},
                                                            {"long", 8},
                                                            {"long int", 8},
                                                            {"uint64", 8},
                                                            {"complexfloat", 8},
                                                            {"complex<float>", 8},
                                                            {"complexdouble", 16},
                                                            {"complex<double>", 16}});
  const std::string name = lower_case(type.starts_with("c10::") ? type.substr(5) : type);
  if (name.starts_with("float8") || name.starts_with("float4")) return 1;  // Float4 comes packed in pairs
  const auto* const found = std::ranges::find(kElements, name, &Element::name);
  if (found == kElements.end()) {
    throw InputError("found the element type {}; expected one such as Float or BFloat16", in_quotes(type));
  }
  return found->bytes;
}

std::int64_t element_count(const Value& shape) {
  if (shape.item(0).type != Value::Type::List) return tensor_elements(shape);
  std::int64_t elements = 0;
  for (const Value* tensor : shape.items) elements = size_sum(elements, tensor_elements(*tensor));
  return elements;
}

std::optional<Call> pytorch_call(std::string_view name, std::int64_t input_bytes, Capture& capture) {
  name.remove_prefix(name.find(':') + 1);
  const std::string_view word = name.substr(0, name.find(' '));
  if (contains(word, "barrier")) return Call{};
  const std::optional<Operation> operation = operation_named(word);
  if (!operation) {
    if (word != "wait" && word != "init" && word != "coalesced" && word != "split") {
      capture.note(fmt::format("the operation {} is not known and was left out", in_quotes(word)));
    }
    return std::nullopt;
  }
  note_assumed_root(*operation, capture);
  Call call{.operation = *operation,
            .bytes_are_share = operation == Operation::AllGather || operation == Operation::Gather,
            .bytes = input_bytes};
  if (is_point_to_point(*operation)) {
    const std::size_t arrow = name.find_last_of("->");
    call.peer = arrow == std::string_view::npos ? Group::kUnknownRank
                                                : as_rank(parse_integer(name.substr(arrow + 1)));
  }
  return call;
}

void set_splits(Call& call, const std::vector<std::int64_t>& shares) {
  std::int64_t rows = 0;
  for (const std::int64_t share : shares) rows = size_sum(rows, size_product(share, 1));
  if (call.operation != Operation::AllToAll || rows == 0) return;
  call.splits.clear();
  for (const std::int64_t share : shares) {
    call.splits.push_back(static_cast<std::int64_t>(static_cast<__int128_t>(call.bytes) * share / rows));
  }
}

void note_assumed_root(Operation operation, Capture& capture) {
  if (operation == Operation::Broadcast || operation == Operation::Reduce || operation == Operation::Gather ||
      operation == Operation::Scatter) {
    capture.note("the trace names no roots; the first rank of each group is assumed");
  }
}

}  // namespace nvlsim
