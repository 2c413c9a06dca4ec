#include "nvlsim/monitoring/diagnosis/port_signs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {
namespace {

/// The healthy lanes may have a few errors of their own.
constexpr double kLeastShareOfNoisyLane = 0.99;
constexpr double kMostChanceOfOneLane = 1e-3;

/// Rates and the clean codewords of bin 0 count no errors.
bool counts_as(const Observation& seen, Symptom symptom) {
  const Counter& row = counter(seen.slot.id);
  return row.symptom == symptom && !row.is_ber() && row.form != CounterForm::ByBin;
}

/// One that was stuck all along still shows that the link has been bad.
Count count_of(const Observation& seen) {
  return seen.is_stuck && seen.growth() == 0 ? seen.value : seen.growth();
}

double wire_bits_in(double seconds, const LinkParameters& link) {
  return seconds * link.lanes * link.lane_rate_gbps * 1e9;
}

std::optional<double> seconds_of(const Observation& seen, std::optional<double> assumed) {
  return seen.seconds && seen.growth() > 0 ? seen.seconds : assumed;
}

}  // namespace

bool PortSigns::shows(Symptom symptom) const {
  return std::ranges::any_of(observed_, [&](const Observation& seen) { return counts_as(seen, symptom); });
}

Count PortSigns::moved(Symptom symptom) const {
  Count most = 0;
  for (const Observation& seen : observed_) {
    if (counts_as(seen, symptom)) most = std::max(most, count_of(seen));
  }
  return most;
}

std::vector<std::string> PortSigns::reasons(Symptom symptom) const {
  std::vector<std::string> texts;
  for (const Observation& seen : observed_) {
    // The lanes add up to a counter that is told already.
    const bool is_detail =
        !texts.empty() && symptom == Symptom::Damage && counter(seen.slot.id).form == CounterForm::ByLane;
    if (counts_as(seen, symptom) && count_of(seen) > 0 && !is_detail)
      texts.push_back(seen.place.text() + " " + seen.text());
  }
  return texts;
}

std::optional<int> PortSigns::noisy_lane() const {
  const std::vector<Count> lanes = errors_by_lane();
  if (lanes.size() < 2) return std::nullopt;
  const auto worst = std::ranges::max_element(lanes);
  const auto errors = static_cast<double>(*worst);
  const bool stands_out =
      errors >= kLeastShareOfNoisyLane * static_cast<double>(std::reduce(lanes.begin(), lanes.end())) &&
      std::pow(static_cast<double>(lanes.size()), 1 - errors) < kMostChanceOfOneLane;
  return stands_out ? std::optional(static_cast<int>(worst - lanes.begin())) : std::nullopt;
}

std::optional<ErrorTally> PortSigns::received(const LinkParameters& link,
                                              std::optional<double> assumed_seconds) const {
  using enum CounterId;
  // The counters that see the most of the errors come first, unless they are stuck.
  std::optional<Observation> seen = first_moved({RawErrors, Ecc, SwitchEcc});
  const std::optional<Observation> damage =
      first_moved({EffectiveErrors, CrcFlit, SwitchFlit, CrcData, SwitchCrc, LaneCrc});
  if (!seen || (seen->is_stuck && damage)) seen = damage;
  if (!seen) return std::nullopt;
  const CounterId id = seen->slot.id;
  ErrorTally tally{.event = id == RawErrors                ? ErrorEvent::WrongBit
                            : id == Ecc || id == SwitchEcc ? ErrorEvent::CorrectedWord
                                                           : ErrorEvent::Damage,
                   .count = count_of(*seen),
                   .is_floor = seen->is_floor()};
  const std::vector<Count> lanes = errors_by_lane();
  tally.may_be_all_lanes = !noisy_lane();
  tally.may_be_one_lane = noisy_lane() || std::ranges::count(lanes, 0) + 1 >= std::ssize(lanes);

  // The histogram has counted the codewords themselves, so no clock is needed.
  const std::optional<Observation> codewords = first_moved({FecBin});
  if (codewords && !seen->place.is_whole_device() && !codewords->is_stuck) {
    const Count lost = first_moved({EffectiveErrors}) ? count_of(*damage) : 0;
    tally.wire_bits = tally.exposed_bits =
        static_cast<double>(codewords->growth() + lost) * fec_block(link).codeword_bits;
    tally.is_floor = seen->is_stuck;
    return tally;
  }
  const std::optional<double> seconds = seconds_of(*seen, assumed_seconds);
  if (!seconds) return std::nullopt;
  const double recovering_s =
      static_cast<double>(moved(Symptom::Recovery)) *
      in_units(link.training.recovery_time + 2 * link.training.lock_loss_time, kSecond);
  tally.wire_bits = wire_bits_in(*seconds, link);
  tally.exposed_bits = wire_bits_in(*seconds - recovering_s, link);
  return tally;
}

std::optional<ErrorTally> PortSigns::sent(const LinkParameters& link,
                                          std::optional<double> assumed_seconds) const {
  using enum CounterId;
  const std::optional<Observation> seen = first_moved({Replay, SwitchReplay, PlrRetryEvents, PlrRetryBlocks});
  const std::optional<double> seconds = seen ? seconds_of(*seen, assumed_seconds) : std::nullopt;
  if (!seconds) return std::nullopt;
  const std::optional<Observation> traffic = first_moved({TxBytes, RawTx, DataTx, SwitchTx});
  // Bytes from another span of time than the resends' say nothing about them.
  const bool is_alike = traffic && traffic->earlier.has_value() == seen->earlier.has_value();
  const double bytes =
      is_alike ? static_cast<double>(traffic->growth()) * (traffic->slot.id == TxBytes ? 1 : 1024) : 0;
  const FecBlock block = fec_block(link);
  const double wire_bits = wire_bits_in(*seconds, link);
  return ErrorTally{
      .event = seen->slot.id == PlrRetryBlocks ? ErrorEvent::ResentCodeword : ErrorEvent::Resend,
      .count = count_of(*seen),
      .is_floor = seen->is_floor(),
      .wire_bits = wire_bits,
      .exposed_bits = std::min(wire_bits, bytes / kFlitBytes * block.wire_bits() / block.flits)};
}

std::optional<FecHistogram> PortSigns::histogram(const LinkParameters& link, int links) const {
  using enum CounterId;
  const FecBlock block = fec_block(link);
  FecHistogram histogram{std::vector<double>(block.correctable_symbols + 2)};
  std::vector<double>& bins = histogram.codewords;
  const std::optional<Observation> lost = first_moved({EffectiveErrors, CrcFlit, SwitchFlit});
  if (lost) bins.back() = static_cast<double>(lost->growth());
  std::size_t shown_bins = 0;
  for (const Observation& seen : observed_) {
    if (seen.slot.id != FecBin || seen.slot.element >= block.correctable_symbols + 1) continue;
    bins[seen.slot.element] = static_cast<double>(seen.growth());
    ++shown_bins;
  }
  if (shown_bins + 1 == bins.size() && bins[0] > 0) {
    bins[0] -= histogram.total() * (links - 1) / links;
    histogram.has_garbage = !shows(Symptom::Damage);
  } else if (const std::optional<Observation> corrected = first_moved({Ecc, SwitchEcc});
             link.fec.code == FecCode::Ecc89 && corrected && corrected->seconds && shows(Symptom::Damage) &&
             !corrected->is_floor() && !is_stuck(Symptom::Damage)) {
    bins[1] = static_cast<double>(corrected->growth());
    bins[0] = wire_bits_in(*corrected->seconds, link) / block.codeword_bits - histogram.total();
  }
  if (bins[0] <= 0) return std::nullopt;
  const std::vector<Count> lanes = errors_by_lane();
  const auto errors = static_cast<double>(std::reduce(lanes.begin(), lanes.end()));
  if (const std::optional<int> lane = noisy_lane(); lane && *lane < link.lanes) {
    histogram.lane_shares.resize(link.lanes);
    histogram.lane_shares[*lane] = 1;
  } else if (std::ssize(lanes) == link.lanes && errors > 0 && shown_bins > 0) {
    for (const Count count : lanes) histogram.lane_shares.push_back(static_cast<double>(count) / errors);
  }
  return histogram;
}

std::optional<double> PortSigns::sending_share(const LinkParameters& link) const {
  const std::optional<ErrorTally> tally = sent(link);
  return tally && tally->exposed_bits > 0 ? std::optional(tally->exposed_bits / tally->wire_bits)
                                          : std::nullopt;
}

bool PortSigns::is_stuck(Symptom symptom) const {
  return std::ranges::any_of(
      observed_, [&](const Observation& seen) { return counts_as(seen, symptom) && seen.is_stuck; });
}

Count PortSigns::failed_recoveries() const {
  const std::optional<Observation> failed = first_moved({CounterId::RecoveriesFailed});
  return failed ? count_of(*failed) : 0;
}

std::optional<Observation> PortSigns::first_moved(std::initializer_list<CounterId> ids) const {
  for (const CounterId id : ids) {
    std::optional<Observation> sum;
    for (const Observation& seen : observed_) {
      if (seen.slot.id != id) continue;
      if (!sum) {
        sum = seen;
        continue;
      }
      sum->value += seen.value;
      if (sum->earlier) *sum->earlier += seen.earlier.value_or(0);
      sum->is_stuck |= seen.is_stuck;
    }
    if (sum && count_of(*sum) > 0) return sum;
  }
  return std::nullopt;
}

std::vector<Count> PortSigns::errors_by_lane() const {
  std::vector<Count> lanes;
  for (const Observation& seen : observed_) {
    if (counter(seen.slot.id).form != CounterForm::ByLane) continue;
    lanes.resize(std::max<std::size_t>(lanes.size(), seen.slot.element + 1));
    lanes[seen.slot.element] = count_of(seen);
  }
  return lanes;
}

std::map<PortName, PortSigns> signs_by_port(const Evidence& evidence) {
  std::map<PortName, PortSigns> signs;
  for (const Observation& seen : evidence.observations()) signs[seen.place].add(seen);
  return signs;
}

}  // namespace nvlsim
