// A GPU or a CPU as a SystemC module: its ports, the packetizer and the responder. Whatever is attached to it
// runs within its core, and so at its time.
#pragma once

#include "nvlsim/gpu/requester.h"
#include "nvlsim/gpu/responder.h"
#include "nvlsim/link/device.h"

namespace nvlsim {

/// Makes traffic at times of its own, too often to post a task for each packet.
class Pacer {
 public:
  virtual ~Pacer() = default;
  virtual void tick(Time now) = 0;

  Time due = kNever;
};

class Endpoint final : public TimedDevice {
 public:
  Endpoint(const sc_core::sc_module_name& name, Timebase& timebase, const EndpointConfig& config);

  void attach(DevicePort& port, TimedPort& far_end) override;
  void use_routes(const Routes& routes, Time now) override;

  const EndpointConfig& config() const { return config_; }
  void map(std::uint64_t base, Memory& memory) { responder_.map(base, memory); }
  void pace(Pacer& pacer) { pacer_ = &pacer; }
  /// From now on gpu.request_timeout holds. Its timer keeps the kernel busy that long after the last request.
  void time_requests() { timer_is_free_ = true; }

  // These may be called only from within this endpoint's core: from a task, a pacer, a memory or a listener.
  void submit(const Access& access, Time now);
  /// For posted writes, which nobody holds.
  Outbox& outbox() { return outbox_; }

 private:
  Time run_core(Time end) override;
  void prefetch_core() const override;
  [[gnu::noinline]] void foresee_arrivals(Time end) const;
  bool is_sound(const Packet& packet) const;
  void receive(LocalPort link, PortBuffers& buffers);
  void set_timer(Time waiting_since);
  void check_requests(Time now);

  EndpointConfig config_;
  Pacer* pacer_ = nullptr;
  bool timer_is_free_ = false;
  PortMask fed_links_;  // no other holds an arrival
  Outbox outbox_;
  Requester requester_;
  Responder responder_;
};

}  // namespace nvlsim
