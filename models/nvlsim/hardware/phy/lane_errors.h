#pragma once

#include <memory>
#include <string>

#include "nvlsim/base/coding/lane_bits.h"
#include "nvlsim/base/core/policy_catalog.h"
#include "nvlsim/base/core/random.h"

namespace nvlsim {

PolicyCatalog<ErrorProcess>& error_processes();

/// Keeps the distance to a lane's next wrong bit, as its error process draws it.
class LaneErrors {
 public:
  /// `process` is a name in error_processes(), and outlives this.
  LaneErrors(const std::string& process, Random random) : name_(&process), random_(random) {}

  void set_noise(const ErrorProcess::Noise& noise);

  std::int64_t clean_bits() const { return next_error_; }
  /// Lets no more than clean_bits() go by.
  void skip(std::int64_t bits) { next_error_ -= bits; }
  /// Lets `bits` go by, and flips the wrong ones in `pattern`.
  void corrupt(BitString& pattern, int bits);

 private:
  std::int64_t next_error_ = Geometric::kEndless;
  const std::string* name_;
  Random random_;
  std::unique_ptr<ErrorProcess> process_;  // most lanes never need one
};

}  // namespace nvlsim
