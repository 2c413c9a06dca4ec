// --fidelity.
#pragma once

#include <optional>
#include <string>

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// None for "auto". Throws InputError, which calls the text `what`.
std::optional<Fidelity> read_fidelity(std::string_view what, std::string_view text);

/// About two seconds of the packet level.
constexpr double kSmallJobPackets = 4e6;

struct LevelChoice {
  std::string reason;  // empty where there was no choice
  std::string size;    // of the job, where the run itself decides between flow and sampled

  /// Makes the reason the result's first note.
  void explain_in(Result& result) const;
};

/// Sets the scenario's level. Unless one is wanted, that is the cheapest that is known to agree with packets.
LevelChoice choose_level(Scenario& scenario, std::optional<Fidelity> wanted = std::nullopt,
                         double small_job_packets = kSmallJobPackets);

}  // namespace nvlsim
