// Logs of NCCL's Inspector plugin: one JSON record for each operation.
#include <algorithm>
#include <set>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/trace/formats/reader.h"
#include "nvlsim/trace/formats/roster.h"
#include "nvlsim/trace/rank_list.h"
#include "nvlsim/trace/step_order.h"
#include "nvlsim/trace/timeline.h"
#include "nvlsim/trace/value.h"

namespace nvlsim {
namespace {

class InspectorReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    ValuePool pool;
    for_each_line(input, [&](std::string_view line, std::int64_t number) {
      if (trim(line).empty()) return;
      pool.shrink_to(0);
      const Value& record = parse_json(line, pool);
      const bool is_collective = static_cast<bool>(record["coll_perf"]);
      if (!is_collective && !record["p2p_perf"]) return;
      const std::string prefix = is_collective ? "coll" : "p2p";
      read_operation(record[prefix + "_perf"], prefix,
                     {.seat = seat_of(record, input.name()), .line = number}, capture);
    });
  }

  void finish(Capture& capture, const ReadContext& /*context*/) override {
    roster_.settle(capture);
    const bool is_timed =
        std::ranges::all_of(entries_, [](const Entry& entry) { return entry.span.has_value(); });
    std::map<int, Timeline> timelines;
    std::map<int, IssueOrder> orders;
    for (Entry& entry : entries_) {
      const Roster::Seat& seat = roster_.seats[entry.seat];
      entry.call.group = seat.group;
      // A send and a receive that share a kernel must not wait for each other, and no record tells which do.
      if (!is_timed || is_point_to_point(entry.call.operation)) {
        orders.try_emplace(seat.rank, capture.ranks.at(seat.rank))
            .first->second.add(std::move(entry.call), seat.group);
        continue;
      }
      Timeline& timeline = timelines[seat.rank];
      timeline.kernels.push_back({*entry.span, Kernel::kUnknownLaunch, seat.group,
                                  static_cast<std::uint32_t>(timeline.calls.size()), 1});
      timeline.calls.push_back(std::move(entry.call));
    }
    for (auto& [rank, timeline] : timelines) add_steps(std::move(timeline), capture.ranks.at(rank));
    if (!orders.empty()) {
      capture.note(is_timed ? "sends and receives run back to back, beside the collectives"
                            : "the records have no start times (see NCCL_INSPECTOR_DUMP_VERBOSE), so each "
                              "communicator's operations run back to back");
    }
  }

 private:
  struct Entry {
    std::size_t seat;
    std::int64_t line;
    Call call;
    std::optional<Span> span;
  };

  std::size_t seat_of(const Value& record, const std::string& file) {
    const Value& header = record["header"];
    const Roster::Seat seat{
        .gpu = {.host = record["metadata"]["hostname"].text, .process = record["metadata"]["pid"].whole},
        .file = file,
        .communicator = header["id"].label(),
        .position = as_rank(header["rank"].integer("header.rank")),
        .size = as_rank_count(header["n_ranks"].integer("header.n_ranks"))};
    const auto [entry, is_new] =
        seats_.try_emplace({seat.gpu, seat.communicator, *seat.position}, roster_.seats.size());
    if (is_new) {
      roster_.seats.push_back(seat);
      // A process that sits in one communicator more than once drives several GPUs.
      roster_.seats.back().gpu.device = turns_[{seat.gpu, seat.communicator}]++;
    }
    return entry->second;
  }

  void read_operation(const Value& perf, const std::string& prefix, Entry entry, Capture& capture) {
    const auto field = [&](const char* suffix) { return perf[prefix + suffix].integer(prefix + suffix); };
    const std::optional<Operation> operation = operation_named(perf[prefix].text);
    if (!operation) return note_unknown_operation(perf[prefix].text, capture);
    // Each kind of operation has serial numbers of its own.
    constexpr std::int64_t kKinds = 16;
    const std::int64_t sequence = size_product(field("_sn"), kKinds) + static_cast<int>(*operation);
    const int peer = is_point_to_point(*operation) ? as_rank(field("_peer")) : 0;
    if (!seen_.emplace(entry.seat, sequence, peer).second) return;

    const double duration_us = perf[prefix + "_exec_time_us"].number(prefix + "_exec_time_us");
    entry.call = {.operation = *operation,
                  .bytes_are_share = counts_one_share_in_nccl(*operation),
                  .peer = peer,
                  .bytes = as_size(field("_msg_size_bytes")),
                  .place = entry.line,
                  .recorded_time = duration_of(duration_us, kMicrosecond)};
    if (!is_point_to_point(*operation)) entry.call.sequence = sequence;
    note_assumed_root(*operation, capture);
    const Value& times = perf["event_trace_ts"];
    const Value& on_gpu = times["kernel_events"].item(0)["kernel_start_ts"];
    if (const Value& start = on_gpu ? on_gpu : times[prefix + "_start_ts"]) {
      entry.span = span_from_microseconds(start.number("the start time"), duration_us);
    }
    entries_.push_back(std::move(entry));
    require_step_count(std::ssize(entries_));
  }

  Roster roster_;
  std::map<std::tuple<Roster::Gpu, std::string, int>, std::size_t> seats_;
  std::map<std::pair<Roster::Gpu, std::string>, int> turns_;
  std::set<std::tuple<std::size_t, std::int64_t, int>> seen_;  // a record can be dumped more than once
  std::vector<Entry> entries_;
};

bool is_inspector(std::string_view head) {
  return is_json_with(head, "coll_perf") || is_json_with(head, "p2p_perf");
}

}  // namespace

const Format kInspectorFormat{"nccl-inspector", is_inspector, make_reader<InspectorReader>};

}  // namespace nvlsim
