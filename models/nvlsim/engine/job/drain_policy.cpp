#include "nvlsim/engine/job/drain_policy.h"

#include <bit>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {

DrainPolicy::DrainPolicy(const Scenario& scenario)
    : scenario_(scenario), topology_(scenario.system.topology) {
  const JobParameters& job = scenario.parameters().job;
  if (job.drain.counter == "none") return;
  if (job.checkpoint_interval == 0)
    throw InputError("job.drain.counter is read at each checkpoint, and job.checkpoint_interval is 0");
  for (int gpu = 0; gpu < topology_.gpu_count(); ++gpu) {
    std::ranges::copy_if(topology_.devices[gpu].ports, std::back_inserter(ports_),
                         [&](PortId port) { return is_nvlink(topology_[port].kind); });
  }
  if (ports_.empty())
    throw InputError("job.drain.counter needs NVLinks, and {} has none", printable(scenario.system.name));
  const CounterView readable = software_view({}, traits_of(ports_[0]));
  std::vector<std::string> names;
  for (const Slot& slot : count_slots()) {
    if (readable.present[slot.spec] && counter_specs()[slot.spec].shown_in.group == CounterGroup::Errors)
      names.push_back(slot.name);
  }
  const auto name = std::ranges::find(names, canonical(job.drain.counter), canonical);
  if (name == names.end()) {
    // One element shows how the others are spelled.
    std::erase_if(names,
                  [](const std::string& each) { return each.ends_with(']') && !each.ends_with("[1]"); });
    throw InputError("job.drain.counter is {}; expected an error counter of these GPUs: {}",
                     in_quotes(job.drain.counter), join(names, ", "));
  }
  slot_ = std::ranges::find(count_slots(), *name, &Slot::name) - count_slots().begin();
}

PortTraits DrainPolicy::traits_of(PortId port) const {
  return {&scenario_.link(port), false, scenario_.parameters().counters};
}

std::vector<DrainPolicy::Alarm> DrainPolicy::inspect(const Reader& read,
                                                     const std::vector<PortId>& dead_links) const {
  const double threshold = scenario_.parameters().job.drain.threshold;
  std::vector<Alarm> alarms;
  for (const PortId port : ports_) {
    const PortId peer = topology_[port].peer;
    if (std::ranges::binary_search(dead_links, std::min(port, peer)) ||
        std::ranges::count(alarms, peer, &Alarm::port) > 0)
      continue;
    auto counts = std::bit_cast<CountRow>(read(port));
    if (const auto baseline = baselines_.find(port); baseline != baselines_.end())
      std::ranges::transform(counts, baseline->second, counts.begin(), std::minus());
    // A register never shows more than the truth.
    if (static_cast<double>(counts[slot_]) <= threshold) continue;
    const Count reading = std::bit_cast<CountRow>(
        software_view(std::bit_cast<PortCounts>(counts), traits_of(port)).values)[slot_];
    if (static_cast<double>(reading) > threshold) alarms.push_back({port, reading});
  }
  return alarms;
}

void DrainPolicy::on_return(PortId link, const Reader& read) {
  if (ports_.empty()) return;
  for (const PortId port : {link, topology_[link].peer})
    baselines_[port] = std::bit_cast<CountRow>(read(port));
}

}  // namespace nvlsim
