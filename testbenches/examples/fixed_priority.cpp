// fixed_priority.cpp: an arbiter that always prefers the lowest port.
#include <nvlsim/plugin.h>

class FixedPriority final : public nvlsim::Arbiter {
 public:
  explicit FixedPriority(const Config& /*config*/) {}

  void match(const nvlsim::Requests& requests, std::vector<nvlsim::Match>& matches) override {
    nvlsim::PortMask taken;
    for (const int output : requests.outputs) {
      const nvlsim::PortMask asking = requests.inputs[output] - taken;
      if (asking.empty()) continue;
      matches.push_back({asking.first(), output});
      taken.add(asking.first());
    }
  }
};

NVLSIM_PLUGIN(registry) { registry.add<FixedPriority>("fixed_priority"); }
