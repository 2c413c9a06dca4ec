// An arbiter pairs free inputs with the free outputs that they have packets for. It sees masks and nothing of
// the kernel.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "nvlsim/core/random.h"
#include "nvlsim/core/time.h"
#include "nvlsim/link/port_mask.h"

namespace nvlsim {

struct Requests {
  PortMask outputs;                              // those that some input asks for
  std::array<PortMask, kMaxSwitchPorts> inputs;  // who asks, for each of `outputs`
  /// When the oldest packet behind a request entered the switch.
  std::function<Time(int input, int output)> waiting_since;
};

struct Match {
  int input;
  int output;
};

class Arbiter {
 public:
  virtual ~Arbiter() = default;
  /// Appends requested pairs, using no input or output twice. Any request is left for the next arbitration.
  virtual void match(const Requests& requests, std::vector<Match>& matches) = 0;
};

struct ArbiterConfig {
  int ports;
  int iterations;
  Random random;
};

/// Throws InputError for a name that it does not know.
std::unique_ptr<Arbiter> make_arbiter(const std::string& name, const ArbiterConfig& config);
std::vector<std::string> arbiter_names();
/// Throws InputError. For runs that make no arbiter, and would let a misspelt one pass.
void require_known_arbiter(const std::string& name);

}  // namespace nvlsim
