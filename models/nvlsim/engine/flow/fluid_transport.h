// What the flow and sampled levels have in common: they move bytes without frames, and need no kernel.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "nvlsim/engine/flow/fluid_model.h"
#include "nvlsim/engine/flow/network.h"
#include "nvlsim/hardware/gpu/access.h"
#include "nvlsim/hardware/traffic/driver.h"

namespace nvlsim {

/// A transfer that would need longer is taken to end then.
constexpr Time kLatestEnd = kLongestRun + kDay;

/// The transfer that has gone without answers for longest.
struct Silence {
  Time since = kNever;  // if all get their answers
  DeviceId from{};
  std::optional<DeviceId> target;  // none for a group

  static Silence of(const TransferGraph& graph, const Transfer& transfer, Time since) {
    return {since, graph.members[transfer.source],
            is_to_all(transfer.kind) ? std::nullopt : std::optional(graph.members[transfer.target])};
  }
};

/// The bytes under way.
class Mover {
 public:
  virtual ~Mover() = default;

  virtual void on_routes_changed() {}
  /// The paths have changed too, if they have a new edition. Throws Unreachable.
  virtual void on_links_changed(Time now) = 0;
  virtual Time next_due() const = 0;
  /// Does one thing that is due. Throws Unreachable.
  virtual void step(Time now) = 0;
  virtual const Silence& longest_silence() const = 0;

  /// Enters into the network's ledger what has left by `now`.
  virtual void enter_progress(Time now) = 0;
  /// The same for a copy, which leaves the rounding of later entries as it would have been.
  virtual void enter_progress(Ledger& copy, Time now) const = 0;
  /// Adds the ports' stalls until `now`, and whatever else it knows beyond their bytes and replays.
  virtual void count_stalls(Time now, std::vector<PortCounts>& counts) const = 0;
};

class FluidTransport : public Transport, public FluidModel {
 public:
  using Task = std::function<void(Time now)>;
  struct Context {
    const Scenario& scenario;
    const FaultSchedule& schedule;
    RealPorts& ports;
    JobControl& control;
    ErrorListener& errors;
  };

  void serve(TransportClient& client) override { client_ = &client; }
  void set_alarm(DeviceId member, std::uint32_t token, Time at) override;
  void report(DeviceId /*member*/, std::function<void()> report) override { report(); }

  /// In place of jobs: while this holds, every NVLink carries all that it can.
  void saturate(bool saturated, Time now);

  /// Tasks for one time run in the order of their posting.
  void post(Time time, Task task);

  void set_workload_start(Time start) override { network_.links.set_workload_start(start); }
  void set_format(PortId port, LineFormat format, Time now) override;
  void use_routes(const Routes& routes, Time now) override;
  Time next_due() const override;
  void step(Time now) override;
  Totals final_totals(Time now) override;
  CountSnapshot snapshot(Time now) const override;

 protected:
  explicit FluidTransport(const Context& context);

  /// Before anything else.
  void drive(Mover& mover) { mover_ = &mover; }
  void fail(Time now, const std::string& reason);

  Network network_;
  TransportClient* client_ = nullptr;
  Time now_ = 0;

 private:
  struct Posted {
    Time time;
    std::uint64_t serial;
    Task task;

    bool operator>(const Posted& other) const {
      return std::tie(time, serial) > std::tie(other.time, other.serial);
    }
  };

  void dispatch(Time now);
  void on_links_changed(Time now);
  void settle(Time now);
  Time timeout_due() const;
  void halt_if_poisoned(Time now);
  void halt(Time now);
  void fail(Time now, Unreachable unreachable);

  Mover* mover_ = nullptr;
  JobControl& control_;
  ErrorListener& errors_;
  std::vector<Posted> tasks_;  // a heap
  std::uint64_t posted_ = 0;
  bool failed_ = false;
};

}  // namespace nvlsim
