#pragma once

#include "nvlsim/link/device_port.h"
#include "nvlsim/phy/sleeper.h"

namespace nvlsim {

class TimedDevice;

/// A port sleeps by itself, so that a busy device does not run its idle links. Whoever gives it work says so
/// here, which wakes its device as well.
class TimedPort final : public Sleeper {
 private:
  friend class Timebase;
  friend class TimedDevice;

  void book(Time time) override;
  /// After it has run.
  void look_ahead() { booked_ = port_->next_due(); }

  TimedPort* far_ = nullptr;
  TimedDevice* device_ = nullptr;
  DevicePort* port_ = nullptr;
  LocalPort number_ = 0;
};

}  // namespace nvlsim
