// Dumps of PyTorch's flight recorder, a ring buffer of each rank's last calls, as a pickle or as JSON.
#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/trace/formats/chakra_schema.h"
#include "nvlsim/data/trace/formats/pytorch.h"
#include "nvlsim/data/trace/rank_list.h"
#include "nvlsim/data/trace/step_order.h"

namespace nvlsim {
namespace {

/// The third byte tells it from a Chakra record that is 256, 384, 512 or 640 bytes long.
bool is_pickle(std::string_view head) {
  return head.size() >= 3 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5 &&
         !chakra::begins_record(head[2]);
}

/// Ranks other than the root of a gather or scatter record an empty tensor that has no type.
Tensors recorded_tensors(const Value& shapes, const Value& types) {
  Tensors tensors;
  for (std::size_t i = 0; i < shapes.items.size(); ++i) {
    const Value& type = types.item(i) ? types.item(i) : types.item(0);
    const std::int64_t elements = element_count(*shapes.items[i]);
    tensors.add(elements == 0 ? 0 : size_product(elements, element_bytes(type.text)));
  }
  return tensors;
}

/// The entries of one rank.
class Dump {
 public:
  Dump(int number, RankTrace& rank) : number_(number), rank_(rank) {}

  void take(const Value& entry) {
    const std::string& name = entry["profiling_name"].text;
    if (name.starts_with("gloo:") || is_bookkeeping(name)) return;
    const Tensors input = recorded_tensors(entry["input_sizes"], entry["input_dtypes"]);
    const Tensors output = recorded_tensors(entry["output_sizes"], entry["output_dtypes"]);
    const bool has_tensors = !input.parts.empty() || !output.parts.empty();
    if (name.ends_with("coalesced") && !has_tensors) return close_batch(entry);
    if (!pytorch_operation(name)) return leave_out(unknown_operations(name), entry, input.bytes);
    if (!has_tensors && !contains(name, "barrier")) return leave_out("records without a size", entry);
    add(entry, pytorch_call(name, input, output));
    Entry& added = entries_.back();
    const bool has_both = input.bytes > 0 && output.bytes > 0;
    added.is_root = has_root(added.call.operation) && has_both && input.bytes != output.bytes;
  }

  void finish(const ProcessGroups& groups, Capture& capture) {
    IssueOrder order(rank_);
    for (auto& [call, group, is_root, batch_size] : entries_) {
      call.group = groups.resolve({.name = group}, capture);
      const std::vector<int>& members = capture.groups[call.group].members;
      if (is_root) {
        call.peer = position_of(number_, members).value_or(number_);
        call.knows_root = true;
      }
      const int size =
          members.empty() ? groups.world_size.value_or(batch_size) : static_cast<int>(members.size());
      if (batch_size > 0 && batch_size != size) {
        rank_.omissions.add(kIncompleteBatches);
      } else {
        order.add(std::move(call));
      }
    }
  }

 private:
  static constexpr const char* kIncompleteBatches = "batches whose operations are not all recorded";

  struct Entry {
    Call call;
    std::string group;
    bool is_root = false;
    int batch_size = 0;  // of an uneven all-gather or reduce-scatter
  };

  static std::string group_of(const Value& entry) { return entry["process_group"].item(0).label(); }

  static std::optional<std::int64_t> sequence_of(const Value& entry) {
    const Value& sequence = entry["collective_seq_id"] ? entry["collective_seq_id"] : entry["seq_id"];
    return sequence ? std::optional(sequence.integer("collective_seq_id")) : std::nullopt;
  }

  static std::optional<Time> time_of(const Value& entry) {
    if (!entry["duration_ms"]) return std::nullopt;
    return duration_of(entry["duration_ms"].number("duration_ms"), kMillisecond);
  }

  void add(const Value& entry, Call call) {
    call.place = entry["record_id"].whole;
    call.recorded_time = time_of(entry);
    if (!is_point_to_point(call.operation)) call.sequence = sequence_of(entry);
    entries_.push_back({std::move(call), group_of(entry)});
    require_step_count(std::ssize(entries_));
  }

  void leave_out(const std::string& what, const Value& entry, std::int64_t bytes = 0) {
    rank_.omissions.add(what, tally_of_one(time_of(entry), bytes),
                        fmt::format("{}, record {}", rank_.file, entry["record_id"].whole));
  }

  /// An entry without tensors follows the operations of a batch. An uneven all-gather or reduce-scatter is
  /// such a batch, of a broadcast or a reduce for each member.
  void close_batch(const Value& entry) {
    const auto is_in_batch = [&, group = group_of(entry),
                              sequence = sequence_of(entry)](const Entry& earlier) {
      return earlier.group == group &&
             (is_point_to_point(earlier.call.operation) || earlier.call.sequence == sequence);
    };
    if (entries_.empty() || !is_in_batch(entries_.back())) return leave_out(kIncompleteBatches, entry);
    const std::optional<Operation> operation = pytorch_operation(entry["profiling_name"].text);
    if (!operation || !has_shares(*operation)) return;
    std::vector<std::int64_t> shares;
    for (; !entries_.empty() && is_in_batch(entries_.back()) && has_root(entries_.back().call.operation);
         entries_.pop_back()) {
      shares.push_back(entries_.back().call.bytes);
    }
    if (shares.empty()) return;
    std::ranges::reverse(shares);
    Call call{.operation = *operation, .bytes_are_share = true, .bytes = shares[0]};
    call.set_shares(shares);
    add(entry, std::move(call));
    entries_.back().batch_size = static_cast<int>(shares.size());
  }

  int number_;
  RankTrace& rank_;
  std::vector<Entry> entries_;
};

class FlightRecorderReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    capture.place_name = "record";
    capture.loses_records = true;
    Dump dump(rank_in_file_name(input.name()).value_or(0), add_rank_by_file_name(input, capture));
    const auto take = [&](const Value& entry) { dump.take(entry); };
    ValuePool pool;
    const Value& root =
        is_pickle(input.peek(3)) ? parse_pickle(input.rest(), pool) : read_json(input, pool, "entries", take);
    if (!root["entries"] && !root["pg_config"] && !root["version"])
      throw InputError(
          "it has neither 'entries' nor 'pg_config'; expected a dump of PyTorch's flight recorder");
    for (const Value* entry : root["entries"].items) take(*entry);

    ProcessGroups groups;
    groups.add(root["pg_config"]);
    groups.give_world_size(capture);
    dump.finish(groups, capture);
  }

  void finish(Capture& capture, const ReadContext& /*context*/) override {
    settle_job(capture);
    capture.note("a flight recorder has no compute times, so each rank's operations run back to back");
  }
};

bool is_flight_recorder(std::string_view head) {
  return is_pickle(head) || is_json_with(head, "profiling_name") || is_json_with(head, "pg_status") ||
         (is_json_with(head, "pg_config") && is_json_with(head, "version"));
}

}  // namespace

const Format kFlightRecorderFormat{"flight-recorder", is_flight_recorder, make_reader<FlightRecorderReader>};

}  // namespace nvlsim
