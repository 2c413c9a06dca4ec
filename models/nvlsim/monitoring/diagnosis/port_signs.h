// What the counters of one port say about its link.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/monitoring/diagnosis/histogram_fit.h"
#include "nvlsim/monitoring/health/evidence.h"

namespace nvlsim {

class PortSigns {
 public:
  void add(const Observation& seen) { observed_.push_back(seen); }

  /// Whether it has a counter of that kind, and how far the one that moved most did. A stuck one has moved.
  bool shows(Symptom symptom) const;
  Count moved(Symptom symptom) const;
  /// The readings behind it.
  std::vector<std::string> reasons(Symptom symptom) const;

  /// The one lane that has nearly all the errors, where chance cannot explain that.
  std::optional<int> noisy_lane() const;

  /// For the direction into the port, and for that out of it. `assumed_seconds` stands in for an unknown
  /// time.
  std::optional<ErrorTally> received(const LinkParameters& link,
                                     std::optional<double> assumed_seconds = {}) const;
  std::optional<ErrorTally> sent(const LinkParameters& link,
                                 std::optional<double> assumed_seconds = {}) const;
  /// Generation 5's own, or else what a Hamming code's corrections and failures amount to. A device's total
  /// is of this many `links`, of which one is taken to have the errors.
  std::optional<FecHistogram> histogram(const LinkParameters& link, int links) const;
  /// Of the wire's time, where the text shows its traffic.
  std::optional<double> sending_share(const LinkParameters& link) const;
  bool is_stuck(Symptom symptom) const;
  Count failed_recoveries() const;

 private:
  /// The slots of a counter added up; for the first of `ids` that has moved.
  std::optional<Observation> first_moved(std::initializer_list<CounterId> ids) const;
  std::vector<Count> errors_by_lane() const;

  std::vector<Observation> observed_;
};

std::map<PortName, PortSigns> signs_by_port(const Evidence& evidence);

}  // namespace nvlsim
