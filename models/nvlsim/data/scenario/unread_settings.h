// No setting is ignored in silence: one that nothing reads is refused or named in a note.
#pragma once

#include <string>
#include <vector>

#include "nvlsim/base/core/features.h"
#include "nvlsim/data/scenario/system.h"

namespace nvlsim {

/// Those that the system and its settings decide.
Features features_of(const System& system);

/// Why a key with these needs is refused on a system that `has` these features: "which has no trunks". Empty
/// if it is not.
std::string_view why_refused(Features needs, Features has);

/// Names each of the user's settings that needs a feature which the run lacks.
std::vector<std::string> notes_on_unread_settings(const System& system, Features has);

}  // namespace nvlsim
