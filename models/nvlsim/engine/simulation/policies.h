// The four kinds of policy that a user can add. <nvlsim/plugin.h> declares policy_registry().
#pragma once

#include "nvlsim/data/scenario/scenario.h"
#include "nvlsim/plugin.h"

namespace nvlsim {

/// Throws InputError for a name that is neither built in nor added. A run may never make the policy, and
/// would let a misspelt one pass.
void check_policy_names(const Parameters& parameters);

bool has_thread_safe_policies(const Scenario& scenario);

}  // namespace nvlsim
