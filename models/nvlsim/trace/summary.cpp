#include "nvlsim/trace/summary.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/units.h"
#include "nvlsim/trace/rank_list.h"

namespace nvlsim {
namespace {

using Totals = std::map<std::string_view, Total>;

std::map<int, Totals> totals_by_rank(const Capture& capture) {
  std::map<int, Totals> totals;
  for (const auto& [number, rank] : capture.ranks) totals[number] = totals_of(capture, rank);
  for (int rank = 1; capture.ranks_are_alike && rank < capture.world_size; ++rank) totals[rank] = totals[0];
  return totals;
}

std::vector<std::string> notes_of(const Capture& capture) {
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
  for (const auto& [rank, totals] : by_rank) {
    const std::vector<int>& ranks = alike[totals];
    if (ranks.front() != rank) continue;
    text += fmt::format("\n{}{}\n  {:<16}{:>10}{:>16}\n", ranks_text(ranks), ranks.size() > 1 ? ", each" : "",
                        "operation", "count", "whole buffers");
    for (const auto& [name, total] : totals) {
      text += fmt::format("  {:<16}{:>10}{:>16}\n", name, total.count, readable_size(total.bytes));
    }
  }
  const std::vector<std::string> notes = notes_of(capture);
  if (!notes.empty()) text += '\n';
  for (const std::string& note : notes) text += fmt::format("Note: {}\n", note);
  return text;
}

std::string summary_json(const Capture& capture) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer json(buffer);
  const auto text = [&](std::string_view value) -> auto& {
    json.String(value.data(), static_cast<rapidjson::SizeType>(value.size()));
    return json;
  };
  json.StartObject();
  text("format");
  text(capture.format);
  text("world_size");
  capture.world_size ? json.Int(*capture.world_size) : json.Null();
  text("ranks").StartArray();
  for (const auto& [rank, totals] : totals_by_rank(capture)) {
    json.StartObject();
    text("rank").Int(rank);
    text("ops").StartObject();
    for (const auto& [name, total] : totals) {
      text(name).StartObject();
      text("count").Int64(total.count);
      text("bytes").Int64(total.bytes);
      json.EndObject();
    }
    json.EndObject();
    json.EndObject();
  }
  json.EndArray();
  text("notes").StartArray();
  for (const std::string& note : notes_of(capture)) text(note);
  json.EndArray();
  json.EndObject();
  return std::string(buffer.GetString()) + '\n';
}

}  // namespace nvlsim
