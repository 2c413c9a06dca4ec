#include "nvlsim/tools/study/fault_sites.h"

#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/topology/names.h"
#include "nvlsim/base/topology/place.h"
#include "nvlsim/data/scenario/system.h"
#include "nvlsim/tools/study/values.h"

namespace nvlsim {
namespace {

/// What one part of a place's name becomes for a port that the place holds.
std::string part_for(std::string_view part, const Port& port, const Device& device) {
  const std::string_view stem = trim(letters_of(part));
  if (part == "*") return port.name;
  if (stem == "link" || stem == "port") return fmt::format("{}{}", stem, port.number);
  return stem == "rx" || stem == "tx" || stem == "lane" ? std::string(part) : unit_of(device, part);
}

std::vector<std::string> sites_of(const System& system, const std::string& pattern) {
  const Topology& topology = system.topology;
  const std::string text = lower_case(pattern);
  std::vector<std::string_view> parts = split(text, '.');
  const bool any_lane = parts.back() == "lane*";
  if (any_lane) parts.pop_back();
  const bool names_port = text.find(".link") != std::string::npos || text.find(".port") != std::string::npos;

  std::vector<std::string> sites;
  std::set<std::string> seen;
  for (const PortId id : find_place(topology, text).ports) {
    const Device& device = topology[topology[id].device];
    std::vector<std::string> named(parts.size());
    for (std::size_t n = 0; n < parts.size(); ++n)
      named[n] = parts[n] == "*" && names_port ? device.name : part_for(parts[n], topology[id], device);
    const std::string site = join(named, ".");
    if (!seen.insert(site).second) continue;
    if (!any_lane) sites.push_back(site);
    for (int lane = 0;
         any_lane && lane < link_as_set(system, topology.link_classes[topology[id].link_class].wire).lanes;
         ++lane)
      sites.push_back(fmt::format("{}.lane{}", site, lane));
  }
  return sites;
}

}  // namespace

std::string draw_site(const Arguments& arguments, const std::string& pattern, double quantile) {
  const std::vector<std::string> systems = values_of("--system", arguments);
  try {
    const System system =
        load_system(systems.empty() ? kDefaultSystem : systems.back(), values_of("--set", arguments));
    const std::vector<std::string> sites = sites_of(system, pattern);
    return sites[share_at(quantile, sites.size())];
  } catch (const InputError&) {
    return pattern;
  }
}

}  // namespace nvlsim
