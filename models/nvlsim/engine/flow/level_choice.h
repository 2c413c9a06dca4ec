// --fidelity.
#pragma once

#include <optional>
#include <string>

#include "nvlsim/data/result/result.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// None for "auto". Throws InputError, which calls the text `what`.
std::optional<Fidelity> read_fidelity(std::string_view what, std::string_view text);

struct LevelChoice {
  Fidelity fidelity;
  std::string reason;  // empty where there was no choice

  /// Makes the reason the result's first note.
  void explain_in(Result& result) const;
};

/// Unless a level is wanted: packet while the job is small or needs it, and otherwise flow.
LevelChoice choose_level(const Scenario& scenario, std::optional<Fidelity> wanted = std::nullopt);

}  // namespace nvlsim
