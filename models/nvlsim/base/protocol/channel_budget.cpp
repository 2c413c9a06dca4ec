#include "nvlsim/base/protocol/channel_budget.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "nvlsim/base/protocol/line_format.h"

namespace nvlsim {
namespace {

/// The eye's half height over the noise at no margin: a BER of 2.4e-4, the most that RS(544,514) is rated
/// for.
constexpr double kQAtNoMargin = 3.492;
constexpr double kRs544Symbols = 15;

}  // namespace

double ber_at_margin(double margin_db) {
  return std::erfc(kQAtNoMargin * std::pow(10, margin_db / 20) / std::numbers::sqrt2) / 2;
}

ChannelBudget::ChannelBudget(const Parameters& parameters, const LinkParameters& link)
    : parameters_(&parameters),
      link_(&link),
      length_m_(link.length_m == kAuto ? kUsualCableM : link.length_m) {}

ChannelBudget ChannelBudget::with_length(double length_m) const {
  ChannelBudget other = *this;
  other.length_m_ = length_m;
  return other;
}

Time ChannelBudget::added_latency() const {
  const ChannelParameters& channel = parameters_->channel;
  const bool is_optical = link_->medium == Medium::Optical;
  const double flight_ns = length_m_ * (is_optical ? channel.fiber_ns_per_m : channel.copper_ns_per_m) -
                           kUsualCableM * channel.copper_ns_per_m;
  return std::llround(flight_ns * kNanosecond) +
         (is_optical ? channel.module_latency : link_->retimers * channel.retimer_latency);
}

double ChannelBudget::loss_db() const {
  const ChannelParameters& channel = parameters_->channel;
  const double skin_factor = std::sqrt(link_->lane_rate_gbps / link_->rated_gbps);
  if (link_->medium == Medium::Optical)
    return channel.package_db * skin_factor + channel.module_db + channel.fiber_db_per_km * length_m_ / 1000;
  return (channel.package_db + parameters_->heat.cable_db_per_m * length_m_ / segments()) * skin_factor;
}

double ChannelBudget::extra_loss_db() const {
  return loss_db() - (parameters_->channel.package_db + parameters_->heat.cable_db_per_m * kUsualCableM);
}

double ChannelBudget::margin_db(double celsius) const {
  const HeatParameters& heat = parameters_->heat;
  return heat.margin_db - heat.db_per_c * (celsius - kReferenceCelsius) - extra_loss_db();
}

double ChannelBudget::ber_at(double margin_db) const {
  return std::min(0.5, segments() * ber_at_margin(margin_db));
}

double ChannelBudget::celsius(double load) const {
  const HeatParameters& heat = parameters_->heat;
  return heat.coolant_c + heat.idle_rise_c + load * heat.load_rise_c;
}

double ChannelBudget::pj_per_bit() const {
  const EnergyParameters& energy = parameters_->energy;
  const double code = energy.fec_pj_per_bit * fec_block(*link_).correctable_symbols / kRs544Symbols;
  // The SerDes of an optical link reach only as far as its modules.
  if (link_->medium == Medium::Optical) return energy.lane_pj_per_bit + energy.module_pj_per_bit + code;
  return segments() * (energy.lane_pj_per_bit + energy.loss_pj_per_bit_db * std::max(0.0, extra_loss_db())) +
         code;
}

}  // namespace nvlsim
