#pragma once

#include "nvlsim/data/faults/heat.h"
#include "nvlsim/hardware/link/training.h"
#include "nvlsim/hardware/phy/channel.h"

namespace nvlsim {

class ManagedEnd;

/// Looks on, and changes nothing.
class LinkMonitor {
 public:
  virtual ~LinkMonitor() = default;
  virtual void on_change(const ManagedEnd& /*end*/, const StateChange& /*change*/) {}
  virtual void on_sent(const ManagedEnd& /*end*/, const Frame& /*frame*/) {}
  virtual void on_received(const ManagedEnd& /*end*/, const Frame& /*frame*/, Verdict /*verdict*/) {}
  // These two go to those who watch the states.
  virtual void on_heat(const HeatReading& /*reading*/, Time /*now*/) {}
  /// The error-rate monitor has counted too many errors in a window, and had not in the one before.
  virtual void on_alarm(Count /*errors*/, Time /*now*/) {}
};

/// One end of an NVLink as the fabric manager and the probes know it, be it the model's or RTL.
class ManagedEnd {
 public:
  virtual ~ManagedEnd() = default;

  virtual void watch_states(LinkMonitor& monitor) = 0;
  virtual void watch_frames(LinkMonitor& monitor) = 0;

  /// As Training::force(). `at` lies at least a window ahead, and the port must be awake for it.
  virtual void command(LinkState state, Time at) = 0;

  /// From `at` on, which lies as far ahead: what becomes of the headers and data that arrive, and whether no
  /// new packet may leave.
  virtual void inject_rx_faults(const ProtocolFaults& faults, Time at) = 0;
  virtual void stall_tx(bool stalls, Time at) = 0;

  virtual LinkState state() const = 0;
  virtual LineFormat format() const = 0;
  virtual const LinkParameters& parameters() const = 0;
  virtual int replay_flits() const = 0;
  virtual int credits_in_use(CreditPool pool) const = 0;
};

}  // namespace nvlsim
