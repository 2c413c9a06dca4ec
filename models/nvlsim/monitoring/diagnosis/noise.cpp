#include "nvlsim/monitoring/diagnosis/noise.h"

#include <cmath>

#include "nvlsim/base/core/distributions.h"

namespace nvlsim {
namespace {

Estimate scaled_by(const Estimate& estimate, double factor) {
  return {estimate.low * factor, estimate.likeliest * factor,
          estimate.high ? std::optional(*estimate.high * factor) : std::nullopt};
}

}  // namespace

double codewords_per_s(const LinkParameters& link) {
  return link.lanes * link.lane_rate_gbps * 1e9 / fec_block(link).codeword_bits;
}

std::optional<ErrorTally> DirectionSigns::tally(std::optional<double> assumed_seconds) const {
  const std::optional<ErrorTally> received = receiver_.received(link_, assumed_seconds);
  return received ? received : sender_.sent(link_, assumed_seconds);
}

std::optional<FecHistogram> DirectionSigns::histogram(Count outages) const {
  std::optional<FecHistogram> found = receiver_.histogram(link_, links_);
  if (!found || outages == 0) return found;
  // A Hamming code takes much of any garbage for single errors.
  if (link_.fec.code == FecCode::Ecc89) return std::nullopt;
  found->has_garbage = true;
  found->lane_shares.clear();
  return found;
}

/// A receiver decodes noise until it gives up its lock.
double DirectionSigns::garbage_of(Count outages) const {
  const FecBlock block = fec_block(link_);
  const double checks_per_flit = block.symbol_bits == kRsSymbolBits ? 1.0 * block.codewords / block.flits : 1;
  const double flits = static_cast<double>(link_.training.lock_loss_time + 2 * link_.latency) /
                       flit_time_ps(link_, full_format(link_));
  return 2 * static_cast<double>(outages) * flits * checks_per_flit;
}

bool DirectionSigns::explains(Count recoveries) const {
  constexpr double kLeeway = 10;
  constexpr double kLeastChance = 1e-3;
  // Each recovery would have followed several replays.
  if (sender_.shows(Symptom::Resend) && sender_.moved(Symptom::Resend) < recoveries) return false;
  const std::optional<FecHistogram> corrected = histogram(recoveries);
  const std::optional<ErrorTally> counted = tally(kAssumedSeconds);
  if (!corrected && !counted) return false;
  if (receiver_.is_stuck(Symptom::Damage))
    return static_cast<double>(receiver_.moved(Symptom::Damage)) > garbage_of(recoveries);
  const double ber = corrected ? ber_in(*corrected, link_) : estimate_ber(*counted, link_).likeliest;
  const auto replays =
      static_cast<double>(std::max(receiver_.moved(Symptom::Damage), sender_.moved(Symptom::Resend)));
  const double expected = kLeeway * replays * goodput_under(link_, ber).recoveries_per_replay;
  return expected > 0 && poisson_tail(expected, static_cast<double>(recoveries)) > kLeastChance;
}

bool DirectionSigns::has_noise_beyond(Count outages) const {
  constexpr double kStraySymbolsOfOutage = 100;
  if (const std::optional<FecHistogram> corrected = histogram(outages))
    return ber_in(*corrected, link_) > kHighestBackgroundBer &&
           corrected->wrong_symbols() > kStraySymbolsOfOutage * static_cast<double>(outages);
  if (receiver_.shows(Symptom::Damage))
    return static_cast<double>(receiver_.moved(Symptom::Damage)) > garbage_of(outages);
  return static_cast<double>(sender_.moved(Symptom::Resend)) >
         garbage_of(outages) / 2 +
             static_cast<double>(outages) * 2 * link_.replay.limit * resends_per_retry(link_);
}

void DirectionSigns::measure(SuspectLink& suspect, Count outages) const {
  const double lanes = suspect.lane ? link_.lanes : 1;
  const std::optional<FecHistogram> corrected = histogram(outages);
  if (const std::optional<HistogramFit> fit = corrected ? fit_histogram(*corrected, link_) : std::nullopt) {
    suspect.ber = scaled_by(fit->ber, lanes);
    suspect.twin_ber = suspect.ber->likeliest;
    suspect.burst = fit->burst;
    suspect.uncorrectable_per_s = scaled_by(fit->lost_share, codewords_per_s(link_));
    suspect.duty = fit->duty;
    if (fit->misfits)
      suspect.reasons.emplace_back(
          "no one rate of errors gives this histogram, so the rate has changed or there are two causes; the "
          "intervals are wider for that");
    return;
  }
  const auto without_garbage = [&](std::optional<ErrorTally> counted) {
    if (counted && counted->event == ErrorEvent::Damage)
      counted->count -= std::min<Count>(counted->count - 1, std::llround(garbage_of(outages) / 2));
    return counted;
  };
  if (const std::optional<ErrorTally> rough = without_garbage(tally(kAssumedSeconds)))
    suspect.twin_ber = estimate_ber(*rough, link_).likeliest * lanes;
  const std::optional<ErrorTally> counted = without_garbage(tally(std::nullopt));
  if (!counted) return;
  suspect.ber = scaled_by(estimate_ber(*counted, link_, true), lanes);
  suspect.ber_if_independent = scaled_by(estimate_ber(*counted, link_), lanes);
  if (counted->event != ErrorEvent::Damage || link_.fec.code == FecCode::None) return;
  const double seconds = counted->wire_bits / fec_block(link_).codeword_bits / codewords_per_s(link_);
  const CountBounds bounds = poisson_bounds(counted->count);
  suspect.uncorrectable_per_s = scaled_by({bounds.low, static_cast<double>(counted->count),
                                           counted->is_floor ? std::nullopt : std::optional(bounds.high)},
                                          1 / seconds);
}

}  // namespace nvlsim
