#pragma once

#include <memory>

#include "nvlsim/hardware/kernel/device_port.h"

namespace nvlsim {

class TimedDevice;

/// A port sleeps by itself, so that a busy device does not run its idle links. Whoever gives it work says so
/// here, which wakes its device as well.
class TimedPort final : public Schedulable {
 private:
  friend class Timebase;
  friend class TimedDevice;

  void advance_wakeup(Time time) override;
  /// After it has run.
  void plan_wakeup() { wakeup_time_ = port_->next_due(); }

  TimedPort* partner_ = nullptr;  // see Timebase::pair()
  TimedDevice* device_ = nullptr;
  std::unique_ptr<DevicePort> port_;
  LocalPort number_ = 0;
};

}  // namespace nvlsim
