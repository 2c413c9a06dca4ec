// Logs of NCCL's Inspector plugin: one JSON record for each operation.
#include <algorithm>
#include <set>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/formats/reader.h"
#include "nvlsim/data/trace/formats/roster.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/step_order.h"
#include "nvlsim/data/trace/timeline.h"
#include "nvlsim/data/trace/value.h"

namespace nvlsim {
namespace {

class InspectorReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    capture.loses_records = true;
    ValuePool pool;
    for_each_line(input, [&](std::string_view line, std::int64_t number) {
      if (trim(line).empty()) return;
      pool.shrink_to(0);
      const Value& record = parse_json(line, pool);
      const bool is_collective = static_cast<bool>(record["coll_perf"]);
      if (record["dump_stats"] && !is_collective && !record["p2p_perf"]) return;
      if (!is_collective && !record["p2p_perf"]) {
        return capture.omissions.add("records with neither coll_perf nor p2p_perf", tally_of_one(),
                                     fmt::format("{}, line {}", input.name(), number));
      }
      const std::string prefix = is_collective ? "coll" : "p2p";
      read_operation(record[prefix + "_perf"], prefix,
                     {.seat = seat_of(record, input.name()), .line = number}, capture);
    });
  }

  void finish(Capture& capture, const ReadContext& /*context*/) override {
    roster_.settle(capture);
    std::erase_if(entries_, [&](const Entry& entry) { return roster_.seats[entry.seat].is_of_other_run; });
    count_missing(capture);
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
      timeline.attach(timeline.kernels.emplace_back(Kernel{*entry.span, Kernel::kUnknownLaunch, seat.group}),
                      std::move(entry.call));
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

  /// Each kind of collective has serial numbers of its own, and Call::sequence holds both.
  static constexpr std::int64_t kKinds = 16;

  /// The gaps in the serial numbers are operations that the Inspector skipped or lost.
  void count_missing(Capture& capture) const {
    constexpr std::int64_t kSmallestByDefault = 8192;
    std::map<std::pair<std::size_t, Operation>, std::set<std::int64_t>> numbers;
    for (const Entry& entry : entries_) {
      if (entry.call.sequence)
        numbers[{entry.seat, entry.call.operation}].insert(*entry.call.sequence / kKinds);
    }
    for (const auto& [key, seen] : numbers) {
      const std::int64_t missing =
          std::min(*seen.rbegin() - *seen.begin() + 1 - std::ssize(seen), kMostSteps);
      if (missing == 0) continue;
      capture.ranks.at(roster_.seats[key.first].rank)
          .omissions.add("collectives whose serial numbers the log skips",
                         {.count = missing, .untimed = missing});
    }
    if (std::ranges::all_of(entries_,
                            [](const Entry& entry) { return entry.call.bytes >= kSmallestByDefault; })) {
      capture.note(
          fmt::format("by default the Inspector drops small operations, those under {} bytes; "
                      "NCCL_INSPECTOR_DUMP_MIN_SIZE_BYTES=0 keeps them",
                      kSmallestByDefault));
    }
  }

  std::size_t seat_of(const Value& record, const std::string& file) {
    const Value& header = record["header"];
    const Roster::Seat seat{
        .gpu = {.host = record["metadata"]["hostname"].text, .process = record["metadata"]["pid"].whole},
        .file = file,
        .communicator = header["id"].label(),
        .position = as_rank(header["rank"].integer("header.rank")),
        .size = as_rank_count(header["n_ranks"].integer("header.n_ranks")),
        .slot = header["rank"].label() + " of " + header["n_ranks"].label()};
    const auto [entry, is_new] =
        seats_.try_emplace({seat.gpu, seat.communicator, *seat.position}, roster_.seats.size());
    if (is_new) {
      roster_.seats.push_back(seat);
      // A process that sits in one communicator more than once drives several GPUs.
      roster_.seats.back().gpu.device = turns_[{seat.gpu, seat.communicator}]++;
    }
    const std::int64_t now_ns =
        span_from_microseconds(static_cast<double>(record["metadata"]["dump_timestamp_us"].whole), 0)
            .start_ns;
    std::optional<Span>& lifetime = roster_.seats[entry->second].lifetime;
    lifetime = lifetime ? Span{std::min(lifetime->start_ns, now_ns), std::max(lifetime->end_ns, now_ns)}
                        : Span{now_ns, now_ns};
    return entry->second;
  }

  void read_operation(const Value& perf, const std::string& prefix, Entry entry, Capture& capture) {
    const auto field = [&](const char* suffix) { return perf[prefix + suffix].integer(prefix + suffix); };
    const std::optional<Operation> operation = operation_named(perf[prefix].text);
    if (!operation) return capture.omissions.add(unknown_operations(perf[prefix].text));
    const std::int64_t sequence = size_product(field("_sn"), kKinds) + static_cast<int>(*operation);
    const int peer = is_point_to_point(*operation) ? as_rank(field("_peer")) : 0;
    if (!seen_.emplace(entry.seat, sequence, peer).second) return;

    const double duration_us = perf[prefix + "_exec_time_us"].number(prefix + "_exec_time_us");
    entry.call = {.operation = *operation,
                  .bytes_are_share = counts_one_share_in_nccl(*operation),
                  .knows_root = false,
                  .peer = peer,
                  .bytes = as_size(field("_msg_size_bytes")),
                  .place = entry.line,
                  .recorded_time = duration_of(duration_us, kMicrosecond)};
    if (!is_point_to_point(*operation)) entry.call.sequence = sequence;
    const Value& times = perf["event_trace_ts"];
    const Value& on_gpu = times["kernel_events"].item(0)["kernel_start_ts"];
    if (const Value& start = on_gpu ? on_gpu : times[prefix + "_start_ts"]) {
      entry.span = span_from_microseconds(start.number("the start time"), duration_us);
    }
    ++roster_.seats[entry.seat].records;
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

const Format kInspectorFormat{"nccl-inspector", is_inspector, make_reader<InspectorReader>, true};

}  // namespace nvlsim
