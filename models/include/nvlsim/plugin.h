// Your own arbiter, spray, router, error process or traffic pattern. docs/plugins.md has a whole example.
//
//   class FixedPriority final : public nvlsim::Arbiter { ... };
//   NVLSIM_PLUGIN(registry) { registry.add<FixedPriority>("fixed_priority"); }
//
// A plug-in needs these headers and no library. Each policy is constructed from its Config, and an answer
// that breaks a rule below ends the run with an error. A run that uses it keeps to one thread, unless it is
// added with `Threads::Any`.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "nvlsim/port_mask.h"
#include "nvlsim/random.h"

namespace nvlsim {

/// A plug-in loads only into a program with the same number. Its source may still build unchanged.
constexpr int kPluginVersion = 2;

template <class Mask>
struct BasicRequests {
  Mask outputs;                           // those that some input asks for
  std::array<Mask, Mask::kPorts> inputs;  // who asks, for each of `outputs`
  /// When the oldest packet behind a request entered the switch, in ps.
  std::function<std::int64_t(int input, int output)> waiting_since;
};
using Requests = BasicRequests<PortMask>;

struct Match {
  int input;
  int output;
};

struct ArbiterConfig {
  int ports;
  int iterations;  // switch.iterations
  Random random;
};

template <class Mask>
class BasicArbiter {
 public:
  using Interface = BasicArbiter;
  using Config = ArbiterConfig;

  virtual ~BasicArbiter() = default;
  /// Appends requested pairs, using no input or output twice. What it leaves is asked for again.
  virtual void match(const BasicRequests<Mask>& requests, std::vector<Match>& matches) = 0;
};
/// `switch.arbiter`, one for each switch: pairs free inputs with the free outputs that they have packets for.
using Arbiter = BasicArbiter<PortMask>;

/// `gpu.spray`, one for each GPU or CPU: picks among the links that lead to a packet's target.
class Spray {
 public:
  using Interface = Spray;
  struct Config {
    Random random;
  };
  struct Packet {
    int target;
    std::uint64_t address;
    bool has_address;  // a response to writes has none
    int flits;
    std::uint32_t number;  // counts this device's requests, or else its responses
    int bytes;             // that it carries or asks for
  };
  /// Two or more, numbered from 0.
  class Links {
   public:
    virtual ~Links() = default;
    /// In its output buffer, on the packet's virtual channel.
    virtual int room_flits(int link) = 0;
    /// When a packet last got in after waiting for room.
    virtual std::int64_t last_unblocked_ps(int link) const = 0;

    int count = 0;
  };

  virtual ~Spray() = default;
  /// A request that then has to wait for room is asked about again.
  virtual int choose(const Packet& packet, Links& links) = 0;
};

/// `fabric.routing`, one for each device that forwards: picks among the ports that lie on a shortest path to
/// a packet's target. No choice can deadlock.
class Router {
 public:
  using Interface = Router;
  struct Config {
    int device;  // GPUs come first, then CPUs, then switches
    Random random;
  };
  struct Packet {
    int source;
    int target;
    std::uint64_t block;  // its address in blocks of the spray; a response to writes has a number of its own
    int flits;
  };
  /// Two or more, numbered from 0 in the order of the ports.
  class Ways {
   public:
    virtual ~Ways() = default;
    virtual int next_device(int way) const = 0;
    /// All that waits in this device to leave by it.
    virtual int backlog_flits(int way) = 0;

    int count = 0;
  };

  virtual ~Router() = default;
  virtual int choose(const Packet& packet, Ways& ways) = 0;
};

/// `link.error_process`, one for each lane that has errors: says where they fall.
class ErrorProcess {
 public:
  using Interface = ErrorProcess;
  struct Config {
    Random random;
  };
  /// From link.ber, the faults and the heat. A lane without a signal has a `ber` of 0.5.
  struct Noise {
    double ber;
    double burst;  // the chance that a wrong symbol is followed by another
    bool pam4;
    bool precoding;
  };

  virtual ~ErrorProcess() = default;
  /// The noise has changed. Returns how many right bits come before the first wrong one.
  virtual std::int64_t start(const Noise& noise) = 0;
  /// Returns how many right bits lie between the last wrong one and the next.
  virtual std::int64_t next_gap_bits() = 0;
};

/// The PATTERN of `nvlsim traffic`, one for each GPU: says where its packets go.
class TrafficPattern {
 public:
  using Interface = TrafficPattern;
  struct Config {
    int gpu;
    int gpus;
    double hot_share;    // --hot-share
    std::uint64_t seed;  // the same for all GPUs
  };

  virtual ~TrafficPattern() = default;
  virtual bool sends() const { return true; }
  /// Another GPU.
  virtual int next_target(Random& random) = 0;
};

template <class Interface>
using Factory = std::function<std::unique_ptr<Interface>(const typename Interface::Config&)>;

template <class Policy>
Factory<typename Policy::Interface> factory_of() {
  return [](const typename Policy::Interface::Config& config) { return std::make_unique<Policy>(config); };
}

/// Each object of a policy is called by one thread at a time. With Any, different objects may run at once,
/// so they must share nothing that changes.
enum class Threads : std::uint8_t { One, Any };

class Registry {
 public:
  virtual ~Registry() = default;

  /// `name` is new, and has lower-case letters, digits and underscores.
  template <class Policy>
  void add(const std::string& name, Threads threads = Threads::One) {
    add_factory(name, factory_of<Policy>(), threads);
  }

 private:
  virtual void add_factory(const std::string& name, Factory<Arbiter> factory, Threads threads) = 0;
  virtual void add_factory(const std::string& name, Factory<Spray> factory, Threads threads) = 0;
  virtual void add_factory(const std::string& name, Factory<ErrorProcess> factory, Threads threads) = 0;
  virtual void add_factory(const std::string& name, Factory<Router> factory, Threads threads) = 0;
  virtual void add_factory(const std::string& name, Factory<TrafficPattern> factory, Threads threads) = 0;
};

/// For a program that links the library, and so needs no plug-in to add its policies.
Registry& policy_registry();

}  // namespace nvlsim

/// Begins the function that --plugin calls.
#define NVLSIM_PLUGIN(registry)                                                                            \
  extern "C" [[gnu::visibility("default")]] int nvlsim_plugin_version() { return nvlsim::kPluginVersion; } \
  extern "C" [[gnu::visibility("default")]] void nvlsim_plugin(nvlsim::Registry&(registry))
