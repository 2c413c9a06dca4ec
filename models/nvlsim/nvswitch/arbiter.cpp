#include "nvlsim/nvswitch/arbiter.h"

#include "nvlsim/core/input_error.h"
#include "nvlsim/nvswitch/iterative_arbiter.h"
#include "nvlsim/nvswitch/wavefront_arbiter.h"

namespace nvlsim {
namespace {

struct KnownArbiter {
  std::string_view name;
  std::unique_ptr<Arbiter> (*make)(const ArbiterConfig&);
};

template <class Kind>
std::unique_ptr<Arbiter> make(const ArbiterConfig& config) {
  return std::make_unique<Kind>(config);
}

constexpr auto kArbiters = std::to_array<KnownArbiter>({
    {"islip", make<IterativeArbiter<Islip>>},
    {"round_robin", make<IterativeArbiter<RoundRobin>>},
    {"lru", make<IterativeArbiter<LeastRecentlyUsed>>},
    {"oldest_first", make<IterativeArbiter<OldestFirst>>},
    {"pim", make<IterativeArbiter<Pim>>},
    {"wavefront", make<WavefrontArbiter>},
});

const KnownArbiter& arbiter_called(const std::string& name) {
  return kArbiters[choose("switch.arbiter", name, arbiter_names())];
}

}  // namespace

std::vector<std::string> arbiter_names() {
  std::vector<std::string> names;
  names.reserve(kArbiters.size());
  for (const KnownArbiter& known : kArbiters) names.emplace_back(known.name);
  return names;
}

void require_known_arbiter(const std::string& name) { arbiter_called(name); }

std::unique_ptr<Arbiter> make_arbiter(const std::string& name, const ArbiterConfig& config) {
  return arbiter_called(name).make(config);
}

}  // namespace nvlsim
