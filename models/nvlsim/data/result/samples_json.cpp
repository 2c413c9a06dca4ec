#include "nvlsim/data/result/samples_json.h"

#include <fmt/core.h>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/data/result/json_pieces.h"

namespace nvlsim {
namespace {

void append_log(const CountLog& log, const CounterView& view, std::string& text) {
  text += '{';
  for (const Series& series : log) {
    const Slot& slot = count_slots()[series.slot];
    if (!view.present[slot.spec]) continue;
    append_key(slot.name, text);
    append_list(series.values, text);
  }
  text += '}';
}

void append_histories(const std::vector<PortHistory>& histories, const std::vector<PortRecord>& ports,
                      std::string& text) {
  text += '[';
  for (std::size_t n = 0; n < histories.size(); ++n) {
    Json states = Json::array();
    for (const PortPhase& phase : histories[n].phases) {
      states.push_back({{"from_sample", phase.first_sample},
                        {"state", phase.state},
                        {"active_lanes", phase.active_lanes},
                        {"lane_rate_gbps", phase.lane_rate_gbps}});
    }
    text +=
        fmt::format("{}\n    {{\"id\":{},\"states\":{},", n == 0 ? "" : ",", dump(ports[n].id), dump(states));
    if (!histories[n].read_at.empty()) text += fmt::format("\"read_at\":{},", dump(histories[n].read_at));
    text += "\"truth\":";
    append_log(histories[n].truth, ports[n].truth, text);
    text += ",\"counters\":";
    append_log(histories[n].counters, ports[n].counters, text);
    text += '}';
  }
  text += histories.empty() ? "]" : "\n  ]";
}

CountLog read_log(const Json& json, std::size_t samples) {
  CountLog log;
  for (const auto& [name, values] : json.items()) {
    const auto slot = std::ranges::find(count_slots(), name, &Slot::name);
    if (slot == count_slots().end()) continue;  // a later release's
    if (values.empty() || values.size() > samples)
      throw InputError("{} has {} values; expected 1 to {}", name, values.size(), samples);
    std::vector<Count> counts(values.size());
    std::transform(values.begin(), values.end(), counts.begin(), whole<Count>);
    log.push_back({static_cast<std::size_t>(slot - count_slots().begin()), std::move(counts)});
  }
  std::ranges::sort(log, {}, &Series::slot);
  return log;
}

PortHistory read_history(const Json& json, std::size_t samples) {
  PortHistory history{.truth = read_log(json.at("truth"), samples),
                      .counters = read_log(json.at("counters"), samples)};
  for (const Json& state : json.at("states")) {
    history.phases.push_back({whole<std::size_t>(state.at("from_sample")), state.at("state"),
                              whole<int>(state.at("active_lanes")), state.at("lane_rate_gbps")});
  }
  for (const Json& sample : json.value("read_at", Json::array()))
    history.read_at.push_back(whole<std::size_t>(sample));
  if (const std::vector<std::size_t>& read_at = history.read_at;
      !read_at.empty() &&
      (read_at[0] != 0 || read_at.back() != samples - 1 || !std::ranges::is_sorted(read_at)))
    throw InputError("read_at is out of order; expected it to rise from 0 to {}", samples - 1);
  if (history.phases.empty() || history.phases[0].first_sample != 0 ||
      !std::ranges::is_sorted(history.phases, {}, &PortPhase::first_sample))
    throw InputError("the states are out of order; expected from_sample to rise from 0");
  return history;
}

std::vector<PortHistory> read_histories(const Json& json, const std::vector<PortRecord>& ports,
                                        std::size_t samples) {
  if (json.size() != ports.size())
    throw InputError("samples has {} ports; expected {}, as the result has", json.size(), ports.size());
  std::vector<PortHistory> histories;
  histories.reserve(ports.size());
  for (std::size_t n = 0; n < ports.size(); ++n) {
    histories.push_back(with_context("samples of " + printable(ports[n].id),
                                     [&] { return read_history(json.at(n), samples); }));
  }
  return histories;
}

}  // namespace

void append_samples(const Result& result, std::string& text) {
  Json times = Json::array();
  for (const Time time : result.samples.times) times.push_back(in_units(time, kMicrosecond));
  text += fmt::format(R"({{"times_us": {}, )", dump(times));
  if (!result.samples.steps.empty()) text += fmt::format(R"("steps": {}, )", dump(result.samples.steps));
  text += R"("ports": )";
  append_histories(result.samples.ports, result.ports, text);
  text += ", \"host_ports\": ";
  append_histories(result.samples.host_ports, result.host_ports, text);
  text += '}';
}

Samples read_samples(const Json& json, const Result& result) {
  Samples samples;
  for (const Json& time : json.at("times_us")) samples.times.push_back(time_from_us(time));
  if (samples.times.empty() || samples.times[0] != 0 || !std::ranges::is_sorted(samples.times))
    throw InputError("samples.times_us is out of order; expected times that rise from 0");
  samples.steps = json.value("steps", std::vector<double>());
  if (!samples.steps.empty() &&
      (samples.steps.size() != samples.times.size() || !std::ranges::is_sorted(samples.steps)))
    throw InputError("samples.steps is out of order; expected a rising number for each time");
  samples.ports = read_histories(json.at("ports"), result.ports, samples.times.size());
  samples.host_ports = read_histories(json.at("host_ports"), result.host_ports, samples.times.size());
  return samples;
}

}  // namespace nvlsim
