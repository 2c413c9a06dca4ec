#include "nvlsim/monitoring/health/findings.h"

#include <fmt/core.h>

#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {

const std::vector<std::string>& health_names() {
  static const std::vector<std::string> names{"healthy", "unknown", "suspect", "faulty"};
  return names;
}

const std::vector<std::string>& health_policy_names() {
  static const std::vector<std::string> names{"dcgm", "dcgm-lifetime", "strict", "rules"};
  return names;
}

std::string places_text(const std::vector<PortName>& places) {
  std::vector<int> links;
  std::vector<std::string> names;
  for (const PortName place : places) {
    links.push_back(place.link);
    names.push_back(place.text());
  }
  if (places.empty() || places.front().is_whole_device()) return join(names, " and ");
  return fmt::format("{}.{}{}", places.front().owner().text(),
                     port_stem(places.front().kind, LinkKind::NvLink), as_ranges(links));
}

std::string HealthFinding::placed_text() const {
  return (host.empty() ? "" : host + ": ") + (places.empty() ? "" : places_text(places) + ": ") + text;
}

}  // namespace nvlsim
