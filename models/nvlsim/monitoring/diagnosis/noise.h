// What the counters at the two ends of one direction say of its errors.
#pragma once

#include "nvlsim/monitoring/diagnosis/diagnosis.h"
#include "nvlsim/monitoring/diagnosis/port_signs.h"

namespace nvlsim {

class DirectionSigns {
 public:
  /// `links` is how many the receiver's counters are the sum of.
  DirectionSigns(const PortSigns& receiver, const PortSigns& sender, const LinkParameters& link, int links)
      : receiver_(receiver), sender_(sender), link_(link), links_(links) {}

  /// Whether steady noise that gives its counts could have brought about so many recoveries.
  bool explains(Count recoveries) const;
  /// Whether it has more errors than the garbage that so many outages leave.
  bool has_noise_beyond(Count outages) const;
  /// Fills in the suspect's rates.
  void measure(SuspectLink& suspect, Count outages) const;

 private:
  std::optional<ErrorTally> tally(std::optional<double> assumed_seconds) const;
  std::optional<FecHistogram> histogram(Count outages) const;
  double garbage_of(Count outages) const;

  const PortSigns& receiver_;
  const PortSigns& sender_;
  const LinkParameters& link_;
  int links_;
};

double codewords_per_s(const LinkParameters& link);

}  // namespace nvlsim
