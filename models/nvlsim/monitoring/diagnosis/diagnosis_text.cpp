// A diagnosis for a person.
#include <fmt/core.h>

#include <algorithm>

#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/diagnosis/diagnosis.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostSuspectsShown = 20;

std::string route_text(const SuspectLink& suspect) {
  if (!suspect.members.empty() || !suspect.port || suspect.condition == LinkCondition::GpuLost ||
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

std::string host_text(const SuspectLink& suspect) {
  if (suspect.gpu_on_host) return fmt::format(" on {} as GPU {}", suspect.host, *suspect.gpu_on_host);
  return suspect.host.empty() ? "" : " on " + suspect.host;
}

std::string suspect_text(const SuspectLink& suspect) {
  std::string text = fmt::format("Suspect: {}{}: {}{}\n", suspect.place(), host_text(suspect),
                                 condition_names()[index(suspect.condition)], route_text(suspect));
  if (const std::optional<Estimate>& ber = suspect.ber) {
    const std::string bounds =
        ber->high ? fmt::format("with a 95% interval of {:.2e} to {:.2e}", ber->low, *ber->high)
                  : fmt::format("or far more: the counters give only a lower bound, of {:.2e}", ber->low);
    text += fmt::format("  BER {:.2e} before FEC, {}\n", ber->likeliest, bounds);
  }
  if (const std::optional<Estimate>& ber = suspect.ber_if_independent; ber && ber->high)
    text += fmt::format("  If its errors are independent: {:.2e} to {:.2e}\n", ber->low, *ber->high);
  if (const std::optional<Estimate>& burst = suspect.burst)
    text +=
        fmt::format("  Burst {:.3f}, from {:.3f} to {:.3f}\n", burst->likeliest, burst->low, *burst->high);
  if (suspect.duty < 1)
    text += fmt::format("  The noise was there for {:.3g}% of the time\n", 100 * suspect.duty);
  if (const std::optional<Estimate>& lost = suspect.uncorrectable_per_s; lost && lost->high) {
    constexpr double kHourS = 3600;
    text += fmt::format("  Uncorrectable codewords in an hour: {:.3g}, from {:.3g} to {:.3g}\n",
                        lost->likeliest * kHourS, lost->low * kHourS, *lost->high * kHourS);
  }
  for (const std::string& reason : suspect.reasons) text += fmt::format("  - {}\n", reason);
  return text;
}

std::string twin_value_text(const TwinCheck::Value& value) {
  const double* count = std::get_if<double>(&value);
  return count != nullptr ? fmt::format("{:.0f}", *count) : std::get<std::string>(value);
}

std::string twin_text(const TwinCheck& twin) {
  const auto unexplained =
      static_cast<std::size_t>(std::ranges::count(twin.readings, false, &TwinCheck::Reading::is_explained));
  std::string text =
      fmt::format("Twin: on {}, the fault file gives {} of the {} readings that stand out\n",
                  printable(twin.system), twin.readings.size() - unexplained, twin.readings.size());
  std::size_t told = 0;
  for (const auto& [place, counter, seen, own, is_explained] : twin.readings) {
    if (!is_explained && ++told <= kMostSuspectsShown)
      text += fmt::format("  not explained: {} {} is {}, and the twin's {}\n", place, counter,
                          twin_value_text(seen), twin_value_text(own));
  }
  if (told > kMostSuspectsShown)
    text += fmt::format("  and {} more, which --json lists\n", told - kMostSuspectsShown);
  if (!twin.job) return text;
  return text + (twin.job->slowdown
                     ? fmt::format("On the twin, the job's slowdown is {:.3f}\n", *twin.job->slowdown)
                     : fmt::format("On the twin, the job fails: {}\n",
                                   printable(twin.job->failure.value_or("as it does without faults"))));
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
  if (!common_place.empty()) return common_place;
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
  if (diagnosis.twin) text += twin_text(*diagnosis.twin);
  for (const std::string& note : diagnosis.notes) text += fmt::format("Note: {}\n", note);
  return text;
}

}  // namespace nvlsim
