#include "nvlsim/data/result/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "nvlsim/base/core/units.h"
#include "nvlsim/data/result/json_pieces.h"

namespace nvlsim {
namespace {

/// The format has processes, whose threads hold slices that may nest but not overlap. Here a group is a
/// process, and a row a thread.
class TraceFile {
 public:
  explicit TraceFile(DraftFile& file) : file_(file) {
    file_.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  }

  void begin_group(const std::string& name) {
    ++group_;
    busy_until_.clear();
    write({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", name}}}}, 0);
    write({{"ph", "M"}, {"name", "process_sort_index"}, {"args", {{"sort_index", group_}}}}, 0);
  }

  /// Returns its number.
  std::size_t add_row(const std::string& name) {
    busy_until_.push_back(0);
    write({{"ph", "M"}, {"name", "thread_name"}, {"args", {{"name", name}}}}, busy_until_.size() - 1);
    return busy_until_.size() - 1;
  }

  /// The first row on which nothing lasts beyond `time`.
  std::size_t free_row(Time time) {
    const auto found = std::ranges::find_if(busy_until_, [&](Time until) { return until <= time; });
    return found == busy_until_.end() ? add_row("row") : found - busy_until_.begin();
  }

  /// Viewers round to nanoseconds, so this does it first, lest two neighbours come to overlap.
  void add_slice(std::size_t row, const std::string& name, Time start, Time end, Json details) {
    busy_until_[row] = end;
    write({{"ph", "X"},
           {"name", name},
           {"ts", microseconds(start)},
           {"dur", microseconds(whole(end) - whole(start))},
           {"args", std::move(details)}},
          row);
  }

  void add_instant(std::size_t row, const std::string& name, Time time, Json details) {
    write({{"ph", "i"}, {"s", "t"}, {"name", name}, {"ts", microseconds(time)}, {"args", std::move(details)}},
          row);
  }

  void finish() {
    file_.write("\n]}\n");
    file_.close();
  }

 private:
  static Time whole(Time time) { return time - time % kNanosecond; }
  static double microseconds(Time time) { return in_units(whole(time), kMicrosecond); }

  void write(Json event, std::size_t row) {
    event["pid"] = group_;
    event["tid"] = row + 1;
    file_.write(std::exchange(is_first_, false) ? "\n" : ",\n");
    file_.write(dump(event));
  }

  DraftFile& file_;
  int group_ = 0;
  std::vector<Time> busy_until_;  // by row
  bool is_first_ = true;
};

void add_collectives(TraceFile& file, const std::vector<CollectiveRecord>& collectives) {
  file.begin_group("collectives");
  for (const CollectiveRecord& record : collectives) {
    file.add_slice(file.free_row(record.start),
                   fmt::format("{} {}", record.op, readable_size(record.size_bytes)), record.start,
                   record.start + record.duration,
                   {{"gpus", record.gpus},
                    {"algorithm", record.algorithm},
                    {"protocol", record.protocol},
                    {"busbw_GBps", record.bus_gbytes_per_s()}});
  }
}

bool is_state(const Event* event) {
  constexpr auto kStates =
      std::to_array<std::string_view>({"active", "single_lane", "recovery", "retrain", "sleep", "fault"});
  return std::ranges::count(kStates, event->kind) > 0;
}

/// A row for each place. A port's states but the active one are slices, which last until its next state.
void add_events(TraceFile& file, const Result& result) {
  std::map<std::string, std::vector<const Event*>> by_place;
  for (const Event& event : result.events) by_place[event.place].push_back(&event);
  if (!by_place.empty()) file.begin_group("link events");
  for (const auto& [place, events] : by_place) {
    const std::size_t row = file.add_row(place);
    for (auto event = events.begin(); event != events.end(); ++event) {
      // Viewers drop what comes before 0, so training shows there.
      const Time time = std::max<Time>(0, (*event)->time);
      Json details{{"detail", (*event)->detail}, {"cause", (*event)->cause}};
      if (!is_state(*event) || (*event)->kind == "active") {
        file.add_instant(row, (*event)->kind, time, std::move(details));
        continue;
      }
      const auto next = std::find_if(std::next(event), events.end(), is_state);
      file.add_slice(row, (*event)->kind, time,
                     std::max(time, next == events.end() ? result.sim_time : (*next)->time),
                     std::move(details));
    }
  }
}

void add_transfers(TraceFile& file, std::vector<TransferSpan> transfers) {
  // The shorter name first, so that gpu2 comes before gpu10.
  std::ranges::sort(transfers, {}, [](const TransferSpan& span) {
    return std::tuple(span.source.size(), std::string_view(span.source), span.start, span.end,
                      std::string_view(span.name), span.bytes, std::string_view(span.op));
  });
  std::string_view source;
  for (const TransferSpan& span : transfers) {
    if (std::exchange(source, span.source) != span.source) file.begin_group(span.source);
    file.add_slice(file.free_row(span.start), span.name, span.start, span.end,
                   {{"collective", span.op}, {"bytes", span.bytes}});
  }
}

}  // namespace

void write_timeline(DraftFile& file, const Result& result, std::vector<TransferSpan> transfers) {
  TraceFile trace(file);
  add_collectives(trace, result.collectives);
  add_events(trace, result);
  add_transfers(trace, std::move(transfers));
  trace.finish();
}

}  // namespace nvlsim
