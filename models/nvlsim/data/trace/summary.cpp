#include "nvlsim/data/trace/summary.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/trace/rank_list.h"

namespace nvlsim {
namespace {

using Totals = std::map<std::string_view, Total>;

std::map<int, Totals> totals_by_rank(const Capture& capture) {
  std::map<int, Totals> totals;
  for (const auto& [number, rank] : capture.ranks) totals[number] = totals_of(capture, rank);
  for (int rank = 1; capture.ranks_are_alike && rank < capture.world_size; ++rank) totals[rank] = totals[0];
  return totals;
}

std::string details_of(const Total& total) {
  std::vector<std::string> details(total.forms.begin(), total.forms.end());
  if (total.roots.size() == 1) details.push_back(fmt::format("root {}", *total.roots.begin()));
  if (total.roots.size() > 1)
    details.push_back("roots at " + ranks_text({total.roots.begin(), total.roots.end()}));
  return details.empty() ? "" : "   " + join(details, ", ");
}

std::string tally_json(const Coverage::Tally& tally) {
  const std::optional<Time> time = tally.recorded_time();
  return fmt::format(R"({{"count":{},"recorded_us":{}}})", tally.count,
                     time ? fmt::format("{}", in_units(*time, kMicrosecond)) : "null");
}

std::string coverage_json(const std::optional<Coverage>& coverage) {
  if (!coverage) return "";
  return fmt::format(R"(,"coverage":{{"unit":"{}","modelled":{},"left_out":{},"left_out_share":{}}})",
                     coverage->unit, tally_json(coverage->modelled), tally_json(coverage->left_out),
                     coverage->left_out_share());
}

}  // namespace

std::string summary_text(const Capture& capture) {
  std::map<Totals, std::vector<int>> alike;
  std::vector<int> present;
  const std::map<int, Totals> by_rank = totals_by_rank(capture);
  for (const auto& [rank, totals] : by_rank) {
    alike[totals].push_back(rank);
    present.push_back(rank);
  }
  std::string text =
      fmt::format("Format  {}\nJob     {}\nHolds   {}\n", capture.format,
                  capture.world_size ? fmt::format("{} ranks", *capture.world_size) : "size not recorded",
                  ranks_text(present));
  if (const std::optional<Coverage> coverage = coverage_of(capture)) {
    text += fmt::format("Covers  {}\n", coverage->sentence());
    if (coverage->is_no_prediction()) text += "        A replay of this trace is no prediction.\n";
  }
  for (const auto& [rank, totals] : by_rank) {
    const std::vector<int>& ranks = alike[totals];
    if (ranks.front() != rank || totals.empty()) continue;
    text += fmt::format("\n{}{}\n  {:<16}{:>10}{:>16}\n", ranks_text(ranks), ranks.size() > 1 ? ", each" : "",
                        "operation", "count", "whole buffers");
    for (const auto& [name, total] : totals) {
      text += fmt::format("  {:<16}{:>10}{:>16}{}\n", name, total.count, readable_size(total.bytes),
                          details_of(total));
    }
  }
  const std::vector<std::string> omissions = omissions_of(capture).notes();
  return omissions.empty() ? text : fmt::format("{}\n{}\n", text, join(omissions, "\n"));
}

std::string summary_json(const Capture& capture) {
  std::vector<std::string> ranks;
  for (const auto& [rank, totals] : totals_by_rank(capture)) {
    std::vector<std::string> operations;
    for (const auto& [name, total] : totals) {
      operations.push_back(fmt::format(R"("{}":{{"count":{},"bytes":{}}})", name, total.count, total.bytes));
    }
    ranks.push_back(fmt::format(R"({{"rank":{},"ops":{{{}}}}})", rank, join(operations, ",")));
  }
  const std::string world_size = capture.world_size ? std::to_string(*capture.world_size) : "null";
  return fmt::format(R"({{"format":"{}","world_size":{},"ranks":[{}]{}}})", capture.format, world_size,
                     join(ranks, ","), coverage_json(coverage_of(capture))) +
         '\n';
}

std::vector<std::string> summary_notes(const Capture& capture) {
  std::vector<std::string> notes = capture.notes;
  const auto has_open_share = [&](const auto& rank) {
    return std::ranges::any_of(rank.second.calls, [&](const Call& call) {
      return call.bytes_are_share && capture.groups[call.group].members.empty();
    });
  };
  if (!capture.world_size && std::ranges::any_of(capture.ranks, has_open_share)) {
    notes.emplace_back(
        "all-gathers count one rank's share, as the size of the job is not known; give --gpus");
  }
  if (!capture.obstacle.empty()) notes.push_back("cannot be replayed: " + capture.obstacle);
  return notes;
}

}  // namespace nvlsim
