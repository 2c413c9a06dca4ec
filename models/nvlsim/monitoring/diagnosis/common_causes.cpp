// Links that have gone wrong in the same way, and have a device in common.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "nvlsim/monitoring/diagnosis/diagnosis.h"
#include "nvlsim/monitoring/telemetry/wiring.h"

namespace nvlsim {
namespace {

constexpr std::size_t kFewestSharingLinks = 3;
/// Errors may be too rare to have shown on every link. A dead device leaves none up.
constexpr double kLeastAilingShare = 0.75;

/// A GPU, a switch or a tray.
struct Unit {
  std::string name;
  std::set<PortName> seen;  // its links, by their ends at the GPUs that are shown
  std::size_t links = 0;
  bool is_gpu = false;
};

/// The largest first.
std::vector<Unit> units_of(const Evidence& evidence) {
  std::map<std::pair<int, int>, Unit> units;
  const auto unit = [&](int rank, int number, std::string name) -> Unit& {
    return units.try_emplace({rank, number}, Unit{std::move(name)}).first->second;
  };
  for (const auto& [number, gpu] : evidence.now.gpus) {
    Unit& own = unit(0, number, fmt::format("gpu{}", number));
    own.is_gpu = true;
    for (const int link : evidence.expected_links(number).value_or(ExpectedLinks{}).wired)
      own.seen.insert({DeviceKind::Gpu, number, link});
    own.links = own.seen.size();
  }
  for (const Port& port : evidence.topology ? evidence.topology->ports : std::span<const Port>()) {
    const Device& chip = (*evidence.topology)[port.device];
    const PortName far = name_of(*evidence.topology, port.peer);
    if (chip.kind != DeviceKind::NvSwitch || far.kind != DeviceKind::Gpu) continue;
    std::vector<Unit*> owners{&unit(2, chip.number, chip.name)};
    if (chip.switch_tray)
      owners.push_back(&unit(1, *chip.switch_tray, fmt::format("switch_tray{}", *chip.switch_tray)));
    for (Unit* owner : owners) {
      ++owner->links;
      if (evidence.now.gpus.contains(far.device)) owner->seen.insert(far);
    }
  }
  std::vector<Unit> ordered;
  ordered.reserve(units.size());
  for (auto& [rank, each] : units) ordered.push_back(std::move(each));
  return ordered;
}

void merge(const Unit& unit, LinkCondition condition, std::vector<SuspectLink>& suspects) {
  const auto is_member = [&](const SuspectLink& each) {
    return each.condition == condition && each.members.empty() && each.port && unit.seen.contains(*each.port);
  };
  std::set<PortName> ailing;
  std::set<PortName> explained;  // with a whole GPU
  for (const SuspectLink& each : suspects) {
    if (is_member(each)) ailing.insert(*each.port);
    if (each.port && each.port->is_whole_device() && !unit.is_gpu) explained.insert(*each.port);
  }
  const auto open = static_cast<double>(
      std::ranges::count_if(unit.seen, [&](PortName port) { return !explained.contains(port.owner()); }));
  if (ailing.size() < kFewestSharingLinks ||
      static_cast<double>(ailing.size()) <
          open * (condition == LinkCondition::Down ? 1 : kLeastAilingShare) ||
      (!unit.is_gpu && ailing.begin()->device == ailing.rbegin()->device))
    return;
  SuspectLink common{.condition = condition, .common_place = unit.name};
  if (unit.is_gpu) common.port = ailing.begin()->owner();
  std::ranges::copy_if(suspects, std::back_inserter(common.members), is_member);
  std::erase_if(suspects, is_member);
  common.reasons = {fmt::format("{} of its {} links are {}", ailing.size(), unit.links,
                                condition_names()[index(condition)])};
  if (unit.seen.size() < unit.links)
    common.reasons.push_back(
        fmt::format("only {} are shown, so it may also be what joins these hosts to it", unit.seen.size()));
  suspects.push_back(std::move(common));
}

}  // namespace

void merge_common_causes(std::vector<SuspectLink>& suspects, const Evidence& evidence) {
  if (suspects.size() < kFewestSharingLinks) return;
  for (const Unit& unit : units_of(evidence)) {
    for (const LinkCondition condition :
         {LinkCondition::Down, LinkCondition::Narrow, LinkCondition::Flapping, LinkCondition::Noisy})
      merge(unit, condition, suspects);
  }
}

}  // namespace nvlsim
