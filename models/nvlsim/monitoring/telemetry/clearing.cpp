#include "nvlsim/monitoring/telemetry/clearing.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/base/topology/place.h"
#include "nvlsim/monitoring/telemetry/host.h"

namespace nvlsim {
namespace {

const std::vector<std::string>& clear_command_names() {
  static const std::vector<std::string> names{"errors", "throughput", "all"};
  return names;
}

/// The history keeps only the slots in which the registers ever differ from the truth.
CountLog where_different(const std::vector<CountRow>& shown, const std::vector<CountRow>& truth,
                         const CounterView& view) {
  CountLog log;
  for (std::size_t slot = 0; slot < count_slots().size(); ++slot) {
    const auto in_slot = [slot](const CountRow& row) { return row[slot]; };
    if (!view.present[count_slots()[slot].spec] || std::ranges::equal(shown, truth, {}, in_slot, in_slot))
      continue;
    std::vector<Count> values(shown.size());
    std::ranges::transform(shown, values.begin(), in_slot);
    while (values.size() > 1 && values.back() == values[values.size() - 2]) values.pop_back();
    log.push_back({slot, std::move(values)});
  }
  return log;
}

/// Those that the port has, and one on either side of each reset.
std::vector<std::size_t> readings_around(const std::vector<const CounterReset*>& resets,
                                         const Samples& samples, const PortHistory& history) {
  std::set<std::size_t> readings(history.read_at.begin(), history.read_at.end());
  for (std::size_t sample = 0; history.read_at.empty() && sample < samples.times.size(); ++sample)
    readings.insert(sample);
  for (const CounterReset* reset : resets) {
    const std::size_t sample = std::ranges::lower_bound(samples.times, reset->at) - samples.times.begin();
    readings.insert({sample - 1, sample});
  }
  return {readings.begin(), readings.end()};
}

/// `resets` are this port's, in order.
void recount_port(const std::vector<const CounterReset*>& resets, const Parameters& parameters,
                  std::size_t position, Result& result) {
  PortRecord& port = result.ports[position];
  const PortTraits traits{&parameters.link, port.id.starts_with("switch"), parameters.counters};
  PortCounts baseline{};
  std::vector<CountRow> shown;
  std::vector<CountRow> truth;
  auto next = resets.begin();
  PortHistory& history = result.samples.ports[position];
  const std::vector<std::size_t> readings = readings_around(resets, result.samples, history);
  CountLog read;
  for (const std::size_t sample : readings) {
    const PortCounts counts = port_at(result, position, sample).truth.values;
    for (; next != resets.end() && (*next)->at <= result.samples.times[sample]; ++next)
      note_clearing((*next)->command, traits.on_switch, counts, baseline);
    record(read, truth.size(), counts);
    truth.push_back(std::bit_cast<CountRow>(counts));
    shown.push_back(std::bit_cast<CountRow>(software_view(counted_since(baseline, counts), traits).values));
  }
  port.counters.values = std::bit_cast<PortCounts>(shown.back());
  if (!history.read_at.empty())
    std::tie(history.read_at, history.truth) = std::pair(readings, std::move(read));
  history.counters = where_different(shown, truth, port.counters);
}

CounterReset parse_counter_reset(std::string_view text, const Topology& topology) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() > 3)
    throw InputError("found {}; expected TIME[:PLACE[:errors|throughput|all]]", in_quotes(text));
  CounterReset reset{.at = parse_time(parts[0]),
                     .command = static_cast<ClearCommand>(
                         parts.size() > 2 ? choose("group of counters", parts[2], clear_command_names()) : 0),
                     .place = parts.size() > 1 ? std::string(trim(parts[1])) : "gpu*"};
  if (reset.at == 0) throw InputError("found the time 0; expected one within the run, such as 10us");
  const Place place = find_place(topology, reset.place);
  if (place.lane || !place.rx || !place.tx)
    throw InputError("found {}; a reset takes whole ports, not a direction or a lane",
                     in_quotes(reset.place));
  for (const PortId id : place.ports) {
    if (reset.command == ClearCommand::Throughput && is_endpoint(topology[topology[id].device].kind))
      throw InputError("no command clears only the throughput counters of {}; expected a switch, or `all`",
                       topology[id].name);
    reset.ports.push_back(topology[id].name);
  }
  std::ranges::sort(reset.ports);
  return reset;
}

}  // namespace

bool clears(ClearCommand command, CounterGroup group, bool on_switch) {
  if (command == ClearCommand::Errors) {
    // What counters.crc_counts may show in the place of a register is truth-only, and goes with it.
    return group != CounterGroup::Throughput;
  }
  return command == ClearCommand::All || (on_switch && group == CounterGroup::Throughput);
}

void note_clearing(ClearCommand command, bool on_switch, PortCounts truth, PortCounts& baseline) {
  for (const CounterSpec& spec : counter_specs()) {
    if (clears(command, spec.shown_in.group, on_switch))
      std::ranges::copy(spec.values(truth), spec.values(baseline).begin());
  }
}

PortCounts counted_since(PortCounts baseline, PortCounts truth) {
  // A packet that turns out bad is taken out of the counts again, so they can fall a little.
  const auto beyond = [](Count now, Count then) { return now - std::min(now, then); };
  for (const CounterSpec& spec : counter_specs())
    std::ranges::transform(spec.values(truth), spec.values(baseline), spec.values(truth).begin(), beyond);
  return truth;
}

std::vector<CounterReset> parse_counter_resets(const std::vector<std::string>& texts,
                                               const Topology& topology, Time sample_interval) {
  std::vector<CounterReset> resets;
  for (const std::string& text : texts) {
    const Time at = resets.emplace_back(parse_counter_reset(text, topology)).at;
    if (sample_interval != 0 && at % sample_interval != 0)
      throw InputError("found the time {}; expected a multiple of --sample-every, {}", exact_time(at),
                       exact_time(sample_interval));
  }
  return resets;
}

Time sample_interval_for(const std::vector<CounterReset>& resets, Time wanted) {
  for (const CounterReset& reset : resets) wanted = std::gcd(wanted, reset.at);
  return wanted;
}

void apply_resets(std::vector<CounterReset> resets, Result& result) {
  std::ranges::stable_sort(resets, {}, &CounterReset::at);
  for (; !resets.empty() && resets.back().at > result.sim_time; resets.pop_back())
    result.notes.push_back(
        fmt::format("the run ended before the reset of counters at {}", readable_time(resets.back().at)));
  if (resets.empty()) return;
  for (const CounterReset& reset : resets) {
    result.events.insert(
        std::ranges::upper_bound(result.events, reset.at, {}, &Event::time),
        {reset.at, reset.place, std::string(kResetEvent), clear_command_names()[index(reset.command)]});
  }
  const std::map<int, Parameters> by_wire = link_parameters_of(result);
  for (std::size_t position = 0; position < result.ports.size(); ++position) {
    std::vector<const CounterReset*> own;
    for (const CounterReset& reset : resets) {
      if (std::ranges::binary_search(reset.ports, result.ports[position].id)) own.push_back(&reset);
    }
    if (!own.empty()) recount_port(own, by_wire.at(result.ports[position].wire), position, result);
  }
}

}  // namespace nvlsim
