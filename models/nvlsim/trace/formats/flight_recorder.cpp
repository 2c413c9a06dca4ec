// Dumps of PyTorch's flight recorder, a ring buffer of each rank's last calls, as a pickle or as JSON.
#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/trace/formats/chakra_schema.h"
#include "nvlsim/trace/formats/pytorch.h"
#include "nvlsim/trace/rank_list.h"
#include "nvlsim/trace/step_order.h"

namespace nvlsim {
namespace {

/// The third byte tells it from a Chakra record that is 256, 384, 512 or 640 bytes long.
bool is_pickle(std::string_view head) {
  return head.size() >= 3 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5 &&
         !chakra::begins_record(head[2]);
}

std::int64_t tensor_bytes(const Value& shapes, const Value& types) {
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < shapes.items.size(); ++i) {
    const Value& type = types.item(i) ? types.item(i) : types.item(0);
    bytes = size_sum(bytes, size_product(element_count(*shapes.items[i]), element_bytes(type.text)));
  }
  return as_size(bytes);
}

class FlightRecorderReader : public Reader {
 public:
  void read(Input& input, Capture& capture) override {
    capture.place_name = "record";
    RankTrace& rank = add_rank_by_file_name(input, capture);
    std::vector<std::pair<Call, std::string>> calls;  // each with the name of its group
    const auto take = [&](const Value& entry) {
      if (auto call = call_of(entry, capture))
        calls.emplace_back(std::move(*call), entry["process_group"].item(0).label());
      require_step_count(std::ssize(calls));
    };
    ValuePool pool;
    const Value& dump =
        is_pickle(input.peek(3)) ? parse_pickle(input.rest(), pool) : read_json(input, pool, "entries", take);
    for (const Value* entry : dump["entries"].items) take(*entry);

    ProcessGroups groups;
    groups.add(dump["pg_config"]);
    groups.give_world_size(capture);
    IssueOrder order(rank);
    for (auto& [call, name] : calls) {
      call.group = groups.resolve({.name = name}, capture);
      order.add(std::move(call));
    }
  }

  void finish(Capture& capture, const ReadContext& /*context*/) override {
    infer_world_size(capture);
    capture.note("a flight recorder has no compute times, so each rank's operations run back to back");
  }

 private:
  static std::optional<Call> call_of(const Value& entry, Capture& capture) {
    const std::string& name = entry["profiling_name"].text;
    if (name.starts_with("gloo:")) return std::nullopt;
    std::optional<Call> call =
        pytorch_call(name, tensor_bytes(entry["input_sizes"], entry["input_dtypes"]),
                     tensor_bytes(entry["output_sizes"], entry["output_dtypes"]), capture);
    if (!call) return std::nullopt;
    note_assumed_root(call->operation, capture);
    call->place = entry["record_id"].whole;
    const Value& sequence = entry["collective_seq_id"] ? entry["collective_seq_id"] : entry["seq_id"];
    if (sequence && !is_point_to_point(call->operation))
      call->sequence = sequence.integer("collective_seq_id");
    if (entry["duration_ms"])
      call->recorded_time = duration_of(entry["duration_ms"].number("duration_ms"), kMillisecond);
    return call;
  }
};

bool is_flight_recorder(std::string_view head) {
  return is_pickle(head) || is_json_with(head, "profiling_name") || is_json_with(head, "pg_status");
}

}  // namespace

const Format kFlightRecorderFormat{"flight-recorder", is_flight_recorder, make_reader<FlightRecorderReader>};

}  // namespace nvlsim
