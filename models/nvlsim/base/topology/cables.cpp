#include "nvlsim/base/topology/cables.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/names.h"

namespace nvlsim {
namespace {

using Ends = std::vector<CableEnd>;

constexpr std::size_t kMostCables = kMaxEndpoints * kMaxEndpointPorts * 3 / 2;

void require_within_limit(std::size_t cables) {
  if (cables > kMostCables) throw InputError("asks for more than the limit of {} links", kMostCables);
}

int count_of(DeviceKind kind, const Layout& layout) {
  if (kind == DeviceKind::Gpu) return layout.gpus;
  return kind == DeviceKind::Cpu ? layout.cpus : layout.switches;
}

/// "gpu0.link2, 3 gpu1.link0" has two groups: a word that begins with a digit carries on the list before it.
std::vector<std::string> groups_of(std::string_view text) {
  std::vector<std::string> groups;
  for (const std::string_view word : words_of(text, ", \t\r\n")) {
    if (!groups.empty() && std::isdigit(static_cast<unsigned char>(word.front())) != 0) {
      groups.back().append(",").append(word);
    } else {
      groups.emplace_back(word);
    }
  }
  return groups;
}

void append_group(Ends& ends, std::string_view group, const Layout& layout) {
  const std::vector<std::string> stems{"gpu", "cpu", "switch"};
  const std::size_t dot = group.find('.');
  const NumberedName devices(group.substr(0, dot), stems);
  const auto kind = static_cast<DeviceKind>(choose("device", devices.stem, stems));

  std::vector<std::optional<int>> ports{std::nullopt};
  if (dot != std::string_view::npos) {
    const NumberedName named(group.substr(dot + 1), {std::string(port_stem(kind, LinkKind::NvLink))});
    if (named.numbers.empty()) throw InputError("found {}; expected port numbers", in_quotes(group));
    const std::vector<int> numbers = named.among(first_numbers(most_ports(kind)), "a " + devices.stem);
    ports.assign(numbers.begin(), numbers.end());
  }
  for (const int device : devices.among(first_numbers(count_of(kind, layout)), "this system")) {
    for (const std::optional<int>& port : ports) ends.push_back({kind, device, port});
    require_within_limit(ends.size());
  }
}

Ends ends_of(const std::string& text, const Layout& layout) {
  Ends ends;
  for (const std::string& group : groups_of(text)) append_group(ends, group, layout);
  if (ends.empty())
    throw InputError("an end is empty; expected devices or ports, such as gpu0-3 or gpu0.link2");
  return ends;
}

using DeviceKey = std::pair<DeviceKind, int>;
DeviceKey key_of(const CableEnd& end) { return {end.kind, end.device}; }

bool lists_a_device_twice(const Ends& ends) {
  std::set<DeviceKey> devices;
  return std::ranges::any_of(ends, [&](const CableEnd& end) { return !devices.insert(key_of(end)).second; });
}

bool names_ports(const Ends& ends) {
  return std::ranges::any_of(ends, [](const CableEnd& end) { return end.port.has_value(); });
}

InputError joined_to_itself(const CableEnd& end) {
  return InputError("{}{} is joined to itself", device_stem(end.kind), end.device);
}

Cable cable_between(const CableEnd& from, const CableEnd& to, bool c2c) {
  if (key_of(from) == key_of(to)) throw joined_to_itself(from);
  if (!c2c)
    return {from, to, is_endpoint(from.kind) || is_endpoint(to.kind) ? LinkKind::NvLink : LinkKind::Trunk};
  if (std::set{from.kind, to.kind} != std::set{DeviceKind::Gpu, DeviceKind::Cpu}) {
    throw InputError("c2c joins a {} to a {}; expected a gpu and a cpu", device_stem(from.kind),
                     device_stem(to.kind));
  }
  return {from, to, LinkKind::C2c};
}

void join_one_by_one(Ends from, Ends to, const WireRule& rule, std::vector<Cable>& cables) {
  if (rule.links != 1 || rule.planes != 1) {
    throw InputError("names ports, so it takes neither 'links' nor 'planes'");
  }
  // A lone device offers as many free ports as the other end lists.
  if (from.size() == 1 && !from.front().port) from.resize(to.size(), from.front());
  if (to.size() == 1 && !to.front().port) to.resize(from.size(), to.front());
  if (from.size() != to.size()) {
    throw InputError("'from' lists {} and 'to' lists {}; expected as many ports at each end, or one device",
                     from.size(), to.size());
  }
  for (std::size_t i = 0; i < from.size(); ++i) cables.push_back(cable_between(from[i], to[i], rule.c2c));
  require_within_limit(cables.size());
}

void join_each_to_each(const Ends& from, const Ends& to, const WireRule& rule, std::vector<Cable>& cables) {
  if (lists_a_device_twice(from) || lists_a_device_twice(to)) throw InputError("an end lists a device twice");
  const std::size_t planes = rule.planes;
  if (from.size() % planes != 0 || to.size() % planes != 0) {
    throw InputError("{} planes do not share {} and {} devices evenly", planes, from.size(), to.size());
  }
  std::set<std::set<DeviceKey>> joined;
  for (std::size_t i = 0; i < from.size(); ++i) {
    for (std::size_t j = i % planes; j < to.size(); j += planes) {
      const std::set pair{key_of(from[i]), key_of(to[j])};
      if (pair.size() == 1 || !joined.insert(pair).second) continue;
      const double links =
          (i / planes + j / planes) % 2 == 0 ? std::ceil(rule.links) : std::floor(rule.links);
      cables.insert(cables.end(), static_cast<std::size_t>(links), cable_between(from[i], to[j], rule.c2c));
      require_within_limit(cables.size());
    }
  }
  if (joined.empty()) throw joined_to_itself(from.front());
}

void join_neighbours(const Ends& devices, const WireRule& rule, std::vector<Cable>& cables) {
  if (names_ports(devices) || rule.planes != 1)
    throw InputError("a mesh or a torus takes devices, and neither ports nor 'planes'");
  if (lists_a_device_twice(devices)) throw InputError("'from' lists a device twice");
  const double places = std::accumulate(rule.grid.begin(), rule.grid.end(), 1.0, std::multiplies<>());
  if (places != static_cast<double>(devices.size()))
    throw InputError("the grid has {} places, and 'from' lists {} devices", places, devices.size());
  for (std::size_t n = 0; n < devices.size(); ++n) {
    std::size_t stride = 1;
    for (const std::size_t side : rule.grid) {
      const std::size_t place = n / stride % side;
      // On a side of two, the way round would join the same pair again.
      if (place + 1 < side || (rule.wraps && side > 2))
        join_each_to_each({devices[n]}, {devices[place + 1 < side ? n + stride : n - place * stride]}, rule,
                          cables);
      stride *= side;
    }
  }
}

/// Each kind of device moves on to the numbers after those that the rule spans.
void move_on(Ends& from, Ends& to, const Layout& layout) {
  std::map<DeviceKind, std::set<int>> numbers;
  for (const Ends* ends : {&from, &to}) {
    for (const CableEnd& end : *ends) numbers[end.kind].insert(end.device);
  }
  for (Ends* ends : {&from, &to}) {
    for (CableEnd& end : *ends) {
      end.device += *numbers[end.kind].rbegin() - *numbers[end.kind].begin() + 1;
      if (end.device < count_of(end.kind, layout)) continue;
      throw InputError("'repeat' reaches {}{}, which this system does not have", device_stem(end.kind),
                       end.device);
    }
  }
}

}  // namespace

std::vector<Cable> cables_of(const WireRule& rule, const Layout& layout) {
  if (rule.links < 1 || rule.links > kMaxSwitchPorts || std::fmod(rule.links, 0.5) != 0) {
    throw InputError("links is {}; expected 1 to {}, in wholes or halves", rule.links, kMaxSwitchPorts);
  }
  Ends from = ends_of(rule.from, layout);
  Ends to = rule.grid.empty() ? ends_of(rule.to, layout) : Ends();
  std::vector<Cable> cables;
  for (int round = 0; round < rule.repeat; ++round) {
    if (round > 0) move_on(from, to, layout);
    if (!rule.grid.empty()) {
      join_neighbours(from, rule, cables);
    } else if (names_ports(from) || names_ports(to)) {
      join_one_by_one(from, to, rule, cables);
    } else {
      join_each_to_each(from, to, rule, cables);
    }
  }
  return cables;
}

}  // namespace nvlsim
