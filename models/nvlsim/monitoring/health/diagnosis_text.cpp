// A diagnosis for a person.
#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/monitoring/health/diagnosis.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostSuspectsShown = 20;

std::string route_text(const SuspectLink& suspect) {
  if (!suspect.port || suspect.condition == LinkCondition::GpuLost ||
      suspect.condition == LinkCondition::LinksMissing)
    return "";
  const std::string near = suspect.port->text();
  const std::string far = suspect.peer              ? suspect.peer->text()
                          : suspect.address.empty() ? "its far end"
                                                    : suspect.address;
  if (suspect.way == Way::Rx) return fmt::format(", from {} to {}", far, near);
  if (suspect.way == Way::Tx) return fmt::format(", from {} to {}", near, far);
  return fmt::format("{}, {}", suspect.peer ? ", to " + far : "",
                     suspect.way == Way::Both ? "both ways" : "direction unknown");
}

std::string suspect_text(const SuspectLink& suspect) {
  std::string text = fmt::format("Suspect: {}: {}{}\n", suspect.place(),
                                 condition_names()[index(suspect.condition)], route_text(suspect));
  if (const std::optional<BerEstimate>& ber = suspect.ber) {
    const std::string bounds =
        ber->high ? fmt::format("with a 95% interval of {:.2e} to {:.2e}", ber->low, *ber->high)
                  : fmt::format("or far more: the counters give only a lower bound, of {:.2e}", ber->low);
    text += fmt::format("  BER {:.2e} before FEC, {}\n", ber->likeliest, bounds);
  }
  for (const std::string& reason : suspect.reasons) text += fmt::format("  - {}\n", reason);
  return text;
}

}  // namespace

const std::vector<std::string>& condition_names() {
  static const std::vector<std::string> names{"down",  "narrow",   "flapping",
                                              "noisy", "gpu_lost", "links_missing"};
  return names;
}

const std::vector<std::string>& way_names() {
  static const std::vector<std::string> names{"rx", "tx", "both", "unknown"};
  return names;
}

std::string way_suffix(Way way) { return way == Way::Rx ? ".rx" : way == Way::Tx ? ".tx" : ""; }

std::string SuspectLink::place() const {
  if (!port) return address;
  if (port->is_whole_device()) return port->text();
  return port->text() + way_suffix(way) + (lane ? fmt::format(".lane{}", *lane) : "");
}

std::string summarize(const Diagnosis& diagnosis) {
  std::string text = fmt::format("Verdict: {}\n{}", health_names()[index(diagnosis.verdict)],
                                 diagnosis.suspects.empty() ? "No link is suspect\n" : "");
  const std::size_t shown = std::min(kMostSuspectsShown, diagnosis.suspects.size());
  for (const SuspectLink& suspect : std::span(diagnosis.suspects).first(shown)) text += suspect_text(suspect);
  if (shown < diagnosis.suspects.size())
    text += fmt::format("and {} more, which --json lists\n", diagnosis.suspects.size() - shown);
  for (const std::string& note : diagnosis.notes) text += fmt::format("Note: {}\n", note);
  return text;
}

}  // namespace nvlsim
