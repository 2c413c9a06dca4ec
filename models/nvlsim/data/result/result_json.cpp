#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/result/job_json.h"
#include "nvlsim/data/result/json_pieces.h"
#include "nvlsim/data/result/packed.h"
#include "nvlsim/data/result/port_json.h"
#include "nvlsim/data/result/result.h"
#include "nvlsim/data/result/samples_json.h"
#include "nvlsim/data/result/traffic_json.h"
#include "nvlsim/data/result/unmeasured.h"

namespace nvlsim {
namespace {

constexpr std::string_view kSchema = "nvlsim.result/1";

Time time_at(const Json& json, const char* key) { return time_from_us(json.at(key)); }
std::optional<Time> optional_time_at(const Json& json, const char* key) {
  return optional_time_from_us(json.value(key, Json()));
}

Json write(const CollectiveRecord& record) {
  Json json{{"op", record.op},
            {"size_bytes", record.size_bytes},
            {"gpus", record.gpus},
            {"algorithm", record.algorithm},
            {"protocol", record.protocol},
            {"start_us", time_json(record.start)},
            {"time_us", time_json(record.duration)},
            {"algbw_GBps", record.algorithm_gbytes_per_s()},
            {"busbw_GBps", record.bus_gbytes_per_s()}};
  if (!record.ranks.empty()) json["ranks"] = record.ranks;
  if (record.recorded) json["recorded_time_us"] = time_json(record.recorded);
  if (record.wrong_bytes) json["wrong_bytes"] = *record.wrong_bytes;
  return json;
}

CollectiveRecord read_collective(const Json& json) {
  CollectiveRecord record{json.at("op"),
                          whole<std::int64_t>(json.at("size_bytes")),
                          whole<int>(json.at("gpus")),
                          json.at("algorithm"),
                          json.at("protocol"),
                          time_at(json, "start_us"),
                          time_at(json, "time_us"),
                          optional_time_at(json, "recorded_time_us")};
  if (json.contains("wrong_bytes")) record.wrong_bytes = whole<std::int64_t>(json["wrong_bytes"]);
  record.ranks = json.value("ranks", "");
  return record;
}

/// Null where it was not measured.
template <class Figures, class Member>
Json member_of(const std::optional<Figures>& figures, Member Figures::*member) {
  return figures ? Json(*figures.*member) : Json();
}

Json write(const std::optional<Integrity>& integrity) {
  return {{"lost", member_of(integrity, &Integrity::lost)},
          {"duplicated", member_of(integrity, &Integrity::duplicated)},
          {"reordered", member_of(integrity, &Integrity::reordered)},
          {"corrupted", member_of(integrity, &Integrity::corrupted)}};
}

std::optional<Integrity> read_integrity(const Json& json) {
  if (json.at("lost").is_null()) return std::nullopt;
  return Integrity{whole<Count>(json.at("lost")), whole<Count>(json.at("duplicated")),
                   whole<Count>(json.at("reordered")), whole<Count>(json.at("corrupted"))};
}

Json write(const CoverageRecord& coverage) {
  const auto write_part = [](const CoverageRecord::Part& part) {
    return Json{{"count", part.count}, {"recorded_time_us", time_json(part.recorded_time)}};
  };
  return {{"unit", coverage.unit},
          {"modelled", write_part(coverage.modelled)},
          {"left_out", write_part(coverage.left_out)},
          {"left_out_share", coverage.left_out_share},
          {"is_prediction", coverage.is_prediction}};
}

CoverageRecord read_coverage(const Json& json) {
  const auto read_part = [](const Json& part) {
    return CoverageRecord::Part{whole<std::int64_t>(part.at("count")),
                                optional_time_at(part, "recorded_time_us")};
  };
  return {json.at("unit"), read_part(json.at("modelled")), read_part(json.at("left_out")),
          json.at("left_out_share"), json.at("is_prediction")};
}

Json write(const Event& event) {
  Json json{{"time_us", time_json(event.time)},
            {"place", event.place},
            {"kind", event.kind},
            {"detail", event.detail}};
  if (!event.cause.empty()) json["cause"] = event.cause;
  if (!event.ports.empty()) json["ports"] = event.ports;
  return json;
}

Event read_event(const Json& json) {
  return {time_at(json, "time_us"), json.at("place"),        json.at("kind"),
          json.at("detail"),        json.value("cause", ""), json.value("ports", std::vector<std::string>())};
}

Json write(const LinkVerdict& link) {
  return {{"id", link.id},
          {"peer", link.peer},
          {"verdict", link.passed() ? "pass" : "fail"},
          {"failings", link.failings}};
}

LinkVerdict read_verdict(const Json& json) { return {json.at("id"), json.at("peer"), json.at("failings")}; }

ParameterValue read_parameter(const Json& json) {
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_boolean()) return json.get<bool>();
  return json.get<std::string>();
}

Json write(const ParameterValues& values) {
  Json json = Json::object();
  for (const auto& [key, value] : values)
    json[key] = std::visit([](const auto& held) { return Json(held); }, value);
  return json;
}

ParameterValues read_parameters(const Json& json) {
  ParameterValues values;
  for (const auto& [key, value] : json.items()) values.emplace_back(key, read_parameter(value));
  return values;
}

Json write(const ChannelRecord& channel) {
  return {{"wire", channel.wire},
          {"trunk", channel.is_trunk},
          {"links", channel.links},
          {"parameters", write(channel.own_keys)},
          {"latency_ns", channel.latency_ns},
          {"loss_dB", channel.loss_db},
          {"margin_dB", channel.margin_db},
          {"loaded_margin_dB", channel.loaded_margin_db},
          {"ber", channel.ber},
          {"pJ_per_bit", channel.pj_per_bit}};
}

ChannelRecord read_channel(const Json& json) {
  return {whole<int>(json.at("wire")),
          json.at("trunk"),
          whole<int>(json.at("links")),
          read_parameters(json.at("parameters")),
          json.at("latency_ns"),
          json.at("loss_dB"),
          json.at("margin_dB"),
          json.at("loaded_margin_dB"),
          json.at("ber"),
          json.at("pJ_per_bit")};
}

Json write(const Cost& cost) {
  return {
      {"energy_J", cost.energy_j},
      {"pJ_per_payload_bit", or_null(cost.pj_per_payload_bit)},
      {"sram_bytes", {{"gpu", or_null(cost.gpu_sram_bytes)}, {"switch", or_null(cost.switch_sram_bytes)}}}};
}

Cost read_cost(const Json& json) {
  const auto sram_of = [&](const char* device) {
    const Json& bytes = json.at("sram_bytes").at(device);
    return bytes.is_null() ? std::nullopt : std::optional(whole<std::int64_t>(bytes));
  };
  return {json.at("energy_J"), unless_null<double>(json.at("pJ_per_payload_bit")), sram_of("gpu"),
          sram_of("switch")};
}

/// One member of the result to a line, and one item of each long list, which suits both grep and diff.
class Writer {
 public:
  void add(std::string_view key, const Json& value) {
    text_ += fmt::format("{}\"{}\": {}", separator(), key, dump(value));
  }

  template <class Item, class TextOf>
  void add_list(std::string_view key, const std::vector<Item>& items, TextOf text_of) {
    text_ += fmt::format("{}\"{}\": [", separator(), key);
    for (const Item& item : items) text_ += (&item == items.data() ? "\n    " : ",\n    ") + text_of(item);
    text_ += items.empty() ? "]" : "\n  ]";
  }

  void add_samples(const Result& result) {
    text_ += fmt::format("{}\"samples\": ", separator());
    append_samples(result, text_);
  }

  std::string finish() { return std::move(text_ += "\n}\n"); }

 private:
  std::string_view separator() const { return text_.empty() ? "{\n  " : ",\n  "; }

  std::string text_;
};

template <class Item>
std::vector<Item> read_list(const Json& json, Item (*read)(const Json&)) {
  std::vector<Item> items;
  items.reserve(json.size());
  for (const Json& item : json) items.push_back(read(item));
  return items;
}

/// The library copies nested values by recursion, which a damaged file could drive off the stack.
void refuse_deep_nesting(std::string_view text) {
  constexpr int kDeepest = 64;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    in_string ^= c == '"';
    if (in_string) {
      at += c == '\\' ? 1 : 0;
      continue;
    }
    depth += int{c == '[' || c == '{'} - int{c == ']' || c == '}'};
    if (depth > kDeepest) {
      throw InputError("not an nvlsim result: values are nested more than {} deep", kDeepest);
    }
  }
}

void require_schema(const Json& json) {
  const std::string schema = json.at("schema");
  if (schema != kSchema)
    throw InputError("found the format {}; this version reads {}", in_quotes(schema), kSchema);
}

Result read_result(const Json& json, std::vector<PortRecord> ports, std::vector<PortRecord> host_ports) {
  Result result{.system = json.at("system"),
                .fidelity = json.at("fidelity"),
                .seed = whole<std::uint64_t>(json.at("seed")),
                .sim_time = time_at(json, "sim_time_us"),
                .training_time = time_at(json, "training_time_us"),
                .exposed_communication = optional_time_at(json, "exposed_communication_us"),
                .recorded_time = optional_time_at(json, "recorded_time_us"),
                .notes = json.at("notes"),
                .collectives = read_list(json.at("collectives"), read_collective),
                .traffic = read_traffic(json.at("traffic")),
                .integrity = read_integrity(json.at("integrity")),
                .events = read_list(json.at("events"), read_event),
                .ports = std::move(ports),
                .host_ports = std::move(host_ports)};
  if (json.at("status") != "completed") result.failure = json.at("reason").get<std::string>();
  if (json.contains("burn_in")) result.burn_in = read_list(json["burn_in"], read_verdict);
  if (json.contains("slowdown")) result.slowdown = {time_at(json, "baseline_time_us"), json["slowdown"]};
  if (json.contains("coverage")) result.coverage = read_coverage(json["coverage"]);
  if (json.contains("sampling")) {
    const Json& sampling = json["sampling"];
    result.sampling = {whole<Count>(sampling.at("situations")),
                       whole<Count>(sampling.at("packets_simulated")), sampling.at("measured_share")};
  }
  result.outside_flow_range = json.value("outside_flow_range", std::vector<std::string>());
  result.parameters = read_parameters(json.at("parameters"));
  result.channels = read_list(json.value("channels", Json::array()), read_channel);
  result.flows = read_list(json.value("flows", Json::array()), read_flow);
  result.jobs = read_list(json.value("jobs", Json::array()), read_job);
  result.why = read_list(json.value("why", Json::array()), read_lift);
  result.alerts = read_list(json.value("rules", Json::array()), read_alert);
  if (json.contains("job")) result.job = read_long_job(json["job"]);
  if (json.contains("cost")) result.cost = read_cost(json["cost"]);
  result.gpu_model = json.value("gpu_model", "");
  result.gpu_nodes = read_list(json.value("gpu_nodes", Json::array()), whole<int>);
  result.host = {json.at("host").at("cpu_s"), whole<std::int64_t>(json.at("host").at("peak_rss_bytes"))};
  if (json.contains("samples")) result.samples = read_samples(json["samples"], result);
  drop_unmeasured(result);
  return result;
}

std::string write_result(const Result& result, bool with_ports) {
  const auto text_of = [](const auto& item) { return dump(write(item)); };
  Writer out;
  out.add("schema", kSchema);
  out.add("status", result.failure ? "failed" : "completed");
  if (result.failure) out.add("reason", *result.failure);
  out.add("system", result.system);
  out.add("gpu_model", result.gpu_model);
  out.add("gpu_nodes", result.gpu_nodes);
  out.add("fidelity", result.fidelity);
  out.add("seed", result.seed);
  out.add("sim_time_us", time_json(result.sim_time));
  out.add("training_time_us", time_json(result.training_time));
  if (result.exposed_communication)
    out.add("exposed_communication_us", time_json(result.exposed_communication));
  if (result.recorded_time) out.add("recorded_time_us", time_json(result.recorded_time));
  if (result.slowdown) {
    out.add("baseline_time_us", time_json(result.slowdown->healthy_time));
    out.add("slowdown", result.slowdown->ratio);
  }
  if (result.job) out.add("job", long_job_json(*result.job));
  if (result.coverage) out.add("coverage", write(*result.coverage));
  if (const std::optional<Sampling>& sampling = result.sampling) {
    out.add("sampling", {{"situations", sampling->situations},
                         {"packets_simulated", sampling->packets_simulated},
                         {"measured_share", sampling->measured_share}});
  }
  if (!result.outside_flow_range.empty()) out.add("outside_flow_range", result.outside_flow_range);
  out.add("notes", result.notes);
  out.add_list("collectives", result.collectives, text_of);
  out.add("traffic", traffic_json(result.traffic));
  if (!result.flows.empty())
    out.add_list("flows", result.flows, [](const FlowRecord& flow) { return dump(flow_json(flow)); });
  if (!result.jobs.empty())
    out.add_list("jobs", result.jobs, [](const JobRecord& job) { return dump(job_json(job)); });
  if (!result.alerts.empty())
    out.add_list("rules", result.alerts, [](const AlertScore& score) { return dump(alert_json(score)); });
  if (!result.why.empty())
    out.add_list("why", result.why, [](const Lift& lift) { return dump(lift_json(lift)); });
  out.add("integrity", write(result.integrity));
  if (const GpuWireUse use = gpu_wire_use(result); use.gpus > 0)
    out.add("wire_use_GBps", wire_use_json(use.mean));
  out.add_list("events", result.events, text_of);
  if (!result.burn_in.empty()) out.add_list("burn_in", result.burn_in, text_of);
  if (result.cost) out.add("cost", write(*result.cost));
  if (!result.channels.empty()) out.add_list("channels", result.channels, text_of);
  out.add("parameters", write(result.parameters));
  if (with_ports) {
    out.add_list("ports", result.ports, port_text);
    out.add_list("host_ports", result.host_ports, port_text);
  }
  if (!result.samples.times.empty()) out.add_samples(result);
  out.add("host", {{"cpu_s", result.host.cpu_s}, {"peak_rss_bytes", result.host.peak_rss_bytes}});
  return out.finish();
}

}  // namespace

std::string to_json(const Result& result) { return write_result(result, true); }
std::string to_json_without_ports(const Result& result) { return write_result(result, false); }

Result result_with_ports(std::string_view json, std::vector<PortRecord> ports,
                         std::vector<PortRecord> host_ports) {
  return read_result(Json::parse(json), std::move(ports), std::move(host_ports));
}

Result result_from_json(std::string_view text) {
  refuse_deep_nesting(text);
  try {
    const Json json = Json::parse(text);
    require_schema(json);
    std::vector<PortRecord> ports = read_list(json.at("ports"), read_port);
    return read_result(json, std::move(ports), read_list(json.at("host_ports"), read_port));
  } catch (const Json::exception& error) {
    // The library's message begins with its own code in brackets.
    const std::string_view message = error.what();
    throw InputError("not a whole nvlsim result: {}", printable(message.substr(message.find("] ") + 2)));
  }
}

}  // namespace nvlsim
