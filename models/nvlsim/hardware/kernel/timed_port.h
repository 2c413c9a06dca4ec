#pragma once

#include <memory>

#include "nvlsim/hardware/kernel/device_port.h"

namespace nvlsim {

class TimedDevice;

/// A port sleeps by itself, so that a busy device does not run its idle links. Whoever gives it work says so
/// here, which wakes its device as well.
class TimedPort final : public Schedulable {
 public:
  void schedule_wakeup(Time time) override;

 private:
  friend class Timebase;
  friend class TimedDevice;

  /// After it has run.
  void plan_wakeup() { *due_ = port_->next_due(); }

  Time* due_ = nullptr;
  TimedPort* partner_ = nullptr;  // see Timebase::pair()
  TimedDevice* device_ = nullptr;
  std::unique_ptr<DevicePort> port_;
  LocalPort number_ = 0;
};

}  // namespace nvlsim
