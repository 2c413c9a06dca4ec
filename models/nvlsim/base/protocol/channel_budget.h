// What a link's length, medium, retimers and lane rate make of its latency, margin, errors and energy. The
// form is that of skin loss into a receiver in Gaussian noise; every constant is assumed.
#pragma once

#include "nvlsim/base/core/parameters.h"

namespace nvlsim {

/// The cable that link.latency and heat.margin_db are for.
constexpr double kUsualCableM = 1;

/// Whether the user has described it. If not, the link makes no errors until heat is followed.
inline bool has_channel(const LinkParameters& link) {
  return link.length_m != kAuto || link.medium != Medium::Copper || link.retimers > 0;
}

class ChannelBudget {
 public:
  /// Both outlive it.
  ChannelBudget(const Parameters& parameters, const LinkParameters& link);
  /// With another cable than the link's.
  ChannelBudget with_length(double length_m) const;

  double length_m() const { return length_m_; }
  /// Beyond link.latency; less than 0 for a short cable.
  Time added_latency() const;
  /// Of one segment, as margin.
  double loss_db() const;
  double margin_db(double celsius) const;
  /// Of all the segments, each with that margin.
  double ber_at(double margin_db) const;
  /// That of a described channel when it is idle and sound.
  double ber() const { return has_channel(*link_) ? ber_at(margin_db(celsius(0))) : 0; }
  /// At a steady load from 0 to 1, with sound cooling.
  double celsius(double load) const;
  /// For each bit on a lane.
  double pj_per_bit() const;

 private:
  int segments() const { return link_->retimers + 1; }
  double extra_loss_db() const;

  const Parameters* parameters_;
  const LinkParameters* link_;
  double length_m_;
};

constexpr double kReferenceCelsius = 25;

double ber_at_margin(double margin_db);

}  // namespace nvlsim
