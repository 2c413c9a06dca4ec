#include "nvlsim/data/trace/formats/reader.h"

#include <algorithm>
#include <array>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {

const Format* format_of(std::string_view head) {
  // Those with the surest signs come first.
  static constexpr std::array kFormats{
      &kKinetoFormat, &kFlightRecorderFormat, &kExecutionTraceFormat, &kInspectorFormat,
      &kChakraFormat, &kMscclFormat,          &kNcclLogFormat,        &kCsvFormat,
      &kSimAiFormat};
  const auto found =
      std::ranges::find_if(kFormats, [&](const Format* format) { return format->recognises(head); });
  return found == kFormats.end() ? nullptr : *found;
}

bool is_json_with(std::string_view head, std::string_view key) {
  return trim(head).starts_with('{') && contains(head, fmt::format("\"{}\"", key));
}

RankTrace& add_rank_by_file_name(const Input& input, Capture& capture) {
  const std::optional<int> rank = rank_in_file_name(input.name());
  if (!rank && !capture.ranks.empty()) {
    throw InputError(
        "neither it nor its name gives its rank; expected a name such as trace.3.et or rank3.json");
  }
  return capture.add_rank(rank.value_or(0), input.name());
}

void infer_world_size(Capture& capture) {
  if (capture.world_size) return;
  bool has_clues = capture.ranks.size() > 1;
  int highest = capture.ranks.rbegin()->first;
  for (const Group& group : capture.groups) {
    has_clues = has_clues || !group.members.empty();
    for (const int member : group.members) highest = std::max(highest, member);
  }
  if (!has_clues) return;
  capture.world_size = highest + 1;
  capture.world_size_is_inferred = true;
}

std::string unknown_operations(std::string_view name) {
  return name.empty() ? "operations without a name"
                      : fmt::format("operations {}, which are not known", in_quotes(name));
}

}  // namespace nvlsim
