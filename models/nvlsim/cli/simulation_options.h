// What the commands that simulate have in common: their options, and how they run, print and save.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "nvlsim/cli/command.h"
#include "nvlsim/core/input_error.h"
#include "nvlsim/result/result.h"
#include "nvlsim/scenario/scenario.h"

namespace nvlsim {

struct SystemOptions {
  std::string system = "hgx-h100";
  std::vector<std::string> settings;

  void declare(Command& command);
  /// With every `auto` resolved.
  System load() const;
};

class SimulationOptions {
 public:
  void declare(Command& command);
  void declare_collective_options(Command& command);

  /// All but the work.
  Scenario scenario() const;
  /// As --algorithm, --protocol and --launch say.
  CollectiveWork work(Workload workload) const;

  using Presenter = std::function<std::string(const Result&)>;

  /// Sets the level if --fidelity is auto, and simulates.
  Result simulate(Scenario& scenario) const;
  /// Prints the result as `present` words it or as JSON, and saves it.
  ExitStatus report(const Result& result, const Presenter& present) const;
  ExitStatus run(Scenario& scenario, const Presenter& present = summarize) const {
    return report(simulate(scenario), present);
  }

 private:
  /// None for auto.
  std::optional<Fidelity> fidelity() const;
  Probes probes(const Topology& topology) const;

  SystemOptions system_;
  std::string faults_;
  std::vector<std::string> typed_faults_;
  std::string fidelity_ = "auto";
  std::string algorithm_ = "auto";
  std::string protocol_ = "auto";
  std::string launch_ = "per-gpu";
  std::string seed_ = "1";
  std::string out_;
  std::string sample_every_;
  std::vector<std::string> resets_;
  std::string vcd_;
  std::string timeline_;
  std::vector<std::string> watched_;
  std::vector<std::string> rtl_;
  bool log_packets_ = false;
  bool baseline_ = false;
  bool dry_run_ = false;
  bool json_ = false;
};

/// An option's value, read by `parse` and held to a range. Errors name the option.
template <class Value>
Value read_option(std::string_view name, const std::string& text, Value (*parse)(std::string_view),
                  std::type_identity_t<Value> least, std::type_identity_t<Value> most) {
  const Value value = with_context(name, [&] { return parse(text); });
  if (value < least || value > most)
    throw InputError("{} is {}; expected {} to {}", name, value, least, most);
  return value;
}

}  // namespace nvlsim
