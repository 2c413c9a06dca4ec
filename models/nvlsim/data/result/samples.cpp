#include "nvlsim/data/result/samples.h"

#include <bit>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {
namespace {

std::vector<Slot> name_slots() {
  CountRow numbers{};
  for (std::size_t slot = 0; slot < numbers.size(); ++slot) numbers[slot] = slot;
  auto numbered = std::bit_cast<PortCounts>(numbers);
  std::vector<Slot> slots(numbers.size());
  for (std::size_t spec = 0; spec < counter_specs().size(); ++spec) {
    const std::string_view name = counter_specs()[spec].name;
    const std::span<Count> own = counter_specs()[spec].values(numbered);
    for (std::size_t n = 0; n < own.size(); ++n)
      slots[own[n]] = {
          own.size() == 1 ? std::string(name) : fmt::format("{}[{}]", name, n), spec,
          name.ends_with("_bytes") || name.starts_with("packets_") || name.ends_with("_stall_ps")};
  }
  return slots;
}

void fill(CounterView& view, const PortCounts& counts) {
  auto row = std::bit_cast<CountRow>(counts);
  const std::vector<Slot>& slots = count_slots();
  for (std::size_t slot = 0; slot < row.size(); ++slot) {
    if (!view.present[slots[slot].spec]) row[slot] = 0;
  }
  view.values = std::bit_cast<PortCounts>(row);
}

}  // namespace

void check_sample_count(std::size_t ports, Time interval, Time duration) {
  const std::int64_t most_samples = kMostPortReadings / static_cast<std::int64_t>(ports);
  if (sample_count(interval, duration) <= most_samples) return;
  throw InputError(
      "--sample-every is {}, and the run lasts {} or more; expected a longer interval, as a result holds at "
      "most {} readings, which is {} samples of these {} ports",
      exact_time(interval), readable_time(duration), kMostPortReadings, most_samples, ports);
}

const std::vector<Slot>& count_slots() {
  static const std::vector<Slot> slots = name_slots();
  return slots;
}

void record(CountLog& log, std::size_t reading, const PortCounts& counts) {
  const auto row = std::bit_cast<CountRow>(counts);
  auto series = log.begin();
  for (std::size_t slot = 0; slot < row.size(); ++slot) {
    if (series == log.end() || series->slot != slot) {
      if (row[slot] == 0) continue;
      series = log.insert(series, {slot, {0}});
    }
    std::vector<Count>& values = (series++)->values;
    if (const Count last = values.back(); last != row[slot]) {
      values.resize(reading, last);
      values.push_back(row[slot]);
    }
  }
}

PortCounts counts_at(const CountLog& log, std::size_t reading, const PortCounts& others) {
  auto row = std::bit_cast<CountRow>(others);
  for (const Series& series : log) row[series.slot] = series.at(reading);
  return std::bit_cast<PortCounts>(row);
}

PortCounts Samples::counts_at(const PortHistory& history, const CountLog& log, std::size_t sample,
                              const PortCounts& others) const {
  if (history.read_at.empty()) return nvlsim::counts_at(log, sample, others);
  const std::size_t reading = std::ranges::upper_bound(history.read_at, sample) - history.read_at.begin() - 1;
  const std::size_t from = history.read_at[reading];
  if (from == sample || history.phase_at(from).active_lanes == 0)
    return nvlsim::counts_at(log, reading, others);
  const std::size_t until = history.read_at[reading + 1];
  const double by_time = in_units(times[sample] - times[from], std::max<Time>(1, times[until] - times[from]));
  const double by_steps = steps.empty() || steps[until] == steps[from]
                              ? by_time
                              : (steps[sample] - steps[from]) / (steps[until] - steps[from]);
  auto row = std::bit_cast<CountRow>(others);
  for (const Series& series : log) {
    const Count first = series.at(reading);
    const Count rise = std::max(first, series.at(reading + 1)) - first;
    const double share = count_slots()[series.slot].follows_traffic ? by_steps : by_time;
    row[series.slot] = first + std::min(static_cast<Count>(static_cast<double>(rise) * share), rise);
  }
  return std::bit_cast<PortCounts>(row);
}

const PortPhase& PortHistory::phase_at(std::size_t sample) const {
  return *std::prev(std::ranges::upper_bound(phases, sample, {}, &PortPhase::first_sample));
}

PortRecord port_at(const Result& result, std::size_t port, std::size_t sample) {
  PortRecord then = result.ports[port];
  const PortHistory& history = result.samples.ports[port];
  const PortPhase& phase = history.phase_at(sample);
  then.state = phase.state;
  then.active_lanes = phase.active_lanes;
  then.lane_rate_gbps = phase.lane_rate_gbps;
  const PortCounts truth = result.samples.counts_at(history, history.truth, sample);
  fill(then.truth, truth);
  fill(then.counters, result.samples.counts_at(history, history.counters, sample, truth));
  then.wire_use.reset();
  return then;
}

}  // namespace nvlsim
