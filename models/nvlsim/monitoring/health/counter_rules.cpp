// The rules on error counters. Those of DCGM are as of version 4.6.0.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/monitoring/health/findings.h"
#include "nvlsim/monitoring/telemetry/packed_ber.h"

namespace nvlsim {
namespace {

constexpr double kMostCrcErrorsPerS = 100;
constexpr double kHighestEffectiveBer = 1e-12;
/// So that a reading of 1e-12 is not above it.
constexpr double kRoundingOfPowers = 1.001;

struct Ruling {
  MachineHealth health;
  std::string_view rule;
  std::string_view why;
};

template <class... Ids>
constexpr bool is_one_of(CounterId id, Ids... ids) {
  return ((id == ids) || ...);
}

Count ber_word_of(const Observation& seen) {
  return seen.place.is_whole_device() ? without_clean_links(seen.value) : seen.value;
}

bool shows_errors(const Observation& seen) {
  if (!counter(seen.slot.id).is_ber()) return seen.value > 0 || seen.fell();
  return seen.value != 0 && unpack_ber(ber_word_of(seen)) > kCleanBer;
}

/// DCGM takes the absolute difference, so a counter that was cleared trips its rules too.
Count dcgm_change(const Observation& seen) {
  return seen.fell() ? *seen.earlier - seen.value : seen.growth();
}

std::optional<Ruling> dcgm_on_change(const Observation& seen) {
  using enum CounterId;
  const CounterId id = seen.slot.id;
  if (dcgm_change(seen) == 0) return std::nullopt;
  if (is_one_of(id, CrcFlit, CrcData, LaneCrc)) {
    if (seen.seconds && static_cast<double>(dcgm_change(seen)) >= kMostCrcErrorsPerS * *seen.seconds)
      return Ruling{MachineHealth::Faulty, "crc_rate", "100 or more in a second (DCGM error 70)"};
    return Ruling{MachineHealth::Suspect, "crc_errors", "DCGM warning 13"};
  }
  // With no window to look at, recoveries are left to the rule on their lifetime.
  const bool has_window = seen.earlier || seen.seconds;
  const bool is_watched = is_one_of(id, Replay, Recovery, Malformed, BufferOverrun, RxErrors, RxRemoteErrors,
                                    RxGeneralErrors, LinkIntegrity, SymbolErrors, EffectiveErrors, Ecc) ||
                          (id == RecoveryEvents && has_window);
  return is_watched ? std::optional(Ruling{MachineHealth::Faulty, "error_count", "DCGM error 71"})
                    : std::nullopt;
}

Ruling dcgm_ruling(const Observation& seen, HealthPolicy policy) {
  using enum CounterId;
  const CounterId id = seen.slot.id;
  if (id == SymbolBer) return {MachineHealth::Faulty, "symbol_ber", "DCGM error 121"};
  if (id == EffectiveBer) {
    return unpack_ber(ber_word_of(seen)) > kHighestEffectiveBer * kRoundingOfPowers
               ? Ruling{MachineHealth::Faulty, "effective_ber", "above 1e-12 (DCGM error 119)"}
               : Ruling{MachineHealth::Healthy, "effective_ber", "DCGM allows up to 1e-12"};
  }
  const bool has_lifetime_rule = is_one_of(id, CrcFlit, Replay, Recovery) && seen.value > 0;
  if ((has_lifetime_rule && policy == HealthPolicy::DcgmLifetime) || id == RecoveriesFailed)
    return {MachineHealth::Faulty, "lifetime_count", "DCGM error 71, for any since power-on"};
  if (const std::optional<Ruling> ruling = dcgm_on_change(seen)) return *ruling;
  if (is_one_of(id, RecoveriesSucceeded, RecoveryEvents))
    return {MachineHealth::Suspect, "lifetime_count", "DCGM warns of any since power-on"};
  if (has_lifetime_rule)
    return {MachineHealth::Healthy, "old_errors",
            "unchanged; DCGM fails that from 4.5.3 on, as --policy dcgm-lifetime does"};
  return {MachineHealth::Healthy, "unwatched_errors",
          "DCGM's rules let that pass, and --policy strict does not"};
}

Ruling ruling_on(const Observation& seen, HealthPolicy policy) {
  if (seen.is_stuck)
    return {MachineHealth::Faulty, "saturated",
            "the true count may be far higher, and no change can be seen"};
  return policy == HealthPolicy::Strict
             ? Ruling{MachineHealth::Faulty, "any_error", "the policy allows no error"}
             : dcgm_ruling(seen, policy);
}

/// ECC counts corrections, and only DCGM's older total of them is held against a GPU.
bool is_judged(const Observation& seen, const Evidence& evidence) {
  if (seen.slot.id != CounterId::Ecc) return counter(seen.slot.id).is_error();
  const DeviceReading* device = evidence.now.device(seen.place);
  return device != nullptr && value_of(device->older_totals, seen.slot) > 0U;
}

std::string reading_text(const Observation& seen) {
  return counter(seen.slot.id).is_ber()
             ? fmt::format("{} is {}", slot_name(seen.slot), ber_text(ber_word_of(seen)))
             : seen.text();
}

/// Generation 5 shows large numbers on a healthy link, which frighten people.
void explain_nvlink5_readings(const std::vector<Observation>& observed, HealthFindings& findings) {
  const auto highest = [&](auto measure) {
    const auto found = std::ranges::max_element(observed, {}, measure);
    return found != observed.end() && measure(*found) > 0 ? &*found : nullptr;
  };
  const auto explain = [&](const Observation& seen, const std::string& text) {
    findings.push_back({MachineHealth::Healthy, "decoded", {seen.place}, text});
  };
  if (const Observation* seen = highest([](const Observation& each) {
        return each.slot == CounterSlot{CounterId::FecBin, 0} ? each.value : 0;
      }))
    explain(*seen, fmt::format("FEC bin 0 is {}, which counts codewords without any error", seen->value));
  const auto raw_ber = [](const Observation& each) {
    return is_one_of(each.slot.id, CounterId::LaneRawBer, CounterId::RawBer) && shows_errors(each)
               ? unpack_ber(each.value)
               : 0;
  };
  if (const Observation* seen = highest(raw_ber))
    explain(*seen, fmt::format("the highest raw BER, {}, is packed and reads as {}; that is before FEC, and "
                               "a healthy link has some",
                               seen->value, ber_text(seen->value)));
  if (const Observation* seen = highest([](const Observation& each) {
        return each.slot.id == CounterId::EffectiveBer && each.value == kNoErrorsWord ? 1 : 0;
      }))
    explain(*seen, "an effective BER of 15e-255 means no errors");
}

/// A replay needs an error at the far end, or one at this end that cost an ACK.
void match_replays(const Evidence& evidence, const std::vector<Observation>& observed,
                   HealthFindings& findings) {
  std::map<PortName, bool> damaged;
  for (const Observation& seen : observed) {
    if (counter(seen.slot.id).symptom == Symptom::Damage) damaged[seen.place] |= shows_errors(seen);
  }
  std::set<PortName> told;
  for (const Observation& seen : observed) {
    if (counter(seen.slot.id).symptom != Symptom::Resend || seen.growth() == 0 ||
        !evidence.is_wiring_shown(seen.place))
      continue;
    const LinkReading* link = evidence.now.link(seen.place);
    if (link == nullptr || !link->peer || !damaged.contains(*link->peer) || damaged[*link->peer] ||
        damaged[seen.place])
      continue;
    if (told.insert(seen.place).second) {
      findings.push_back(
          {MachineHealth::Suspect,
           "unmatched_replays",
           {seen.place},
           fmt::format(
               "{}, but neither end saw an error; the counters of {} were cleared, or ACKs go missing",
               seen.text(), link->peer->text())});
    }
  }
}

}  // namespace

void check_error_counters(const Evidence& evidence, HealthPolicy policy, HealthFindings& findings) {
  const std::vector<Observation> observed = evidence.observations();
  // One finding for each place and rule.
  std::map<std::tuple<PortName, MachineHealth, std::string_view, std::string_view>, std::vector<std::string>>
      ruled;
  std::set<PortName> damaged;
  for (const Observation& seen : observed) {
    if (!shows_errors(seen) || !is_judged(seen, evidence)) continue;
    const auto [health, rule, why] = ruling_on(seen, policy);
    // The lanes only spell out a counter that comes before them.
    if (counter(seen.slot.id).form != CounterForm::ByLane || !damaged.contains(seen.place))
      ruled[{seen.place, health, rule, why}].push_back(reading_text(seen));
    if (seen.slot.id == CounterId::CrcFlit || seen.slot.id == CounterId::SwitchFlit)
      damaged.insert(seen.place);
  }
  for (const auto& [key, readings] : ruled) {
    const auto& [place, health, rule, why] = key;
    findings.push_back(
        {.health = health,
         .rule = std::string(rule),
         .places = {place},
         .text = fmt::format("{}: {}", join(readings, ", "), why),
         .is_dcgm_incident = policy != HealthPolicy::Strict && health != MachineHealth::Healthy});
  }
  match_replays(evidence, observed, findings);
  explain_nvlink5_readings(observed, findings);
}

}  // namespace nvlsim
