// A GPU or a CPU as a SystemC module: its ports, its packetizer and its traffic generator. Whatever is
// attached to it runs within its core, and so at its time.
#pragma once

#include "nvlsim/hardware/gpu/packetizer.h"
#include "nvlsim/hardware/kernel/device.h"

namespace nvlsim {

/// Makes traffic at times of its own, too often to post a task for each packet.
class Pacer {
 public:
  virtual ~Pacer() = default;
  virtual void tick(Time now) = 0;

  Time due = kNever;
};

class Endpoint final : public TimedDevice, private ErrorListener {
 public:
  Endpoint(const sc_core::sc_module_name& name, Timebase& timebase, const PortPlan& ports,
           EndpointConfig config);

  void use_routes(const Routes& routes, Time now) override;

  const EndpointConfig& config() const { return config_; }
  void map(std::uint64_t base, Memory& memory) { packetizer_.responder.map(base, memory); }
  /// `make` is called with the module's name before the simulation starts, so that the generator nests here.
  using GeneratorFactory = std::function<std::unique_ptr<sc_core::sc_module>(const char* name)>;
  void install_generator(GeneratorFactory make) { make_generator_ = std::move(make); }
  void pace(Pacer& pacer) { pacer_ = &pacer; }
  /// From now on gpu.request_timeout holds. Its timer keeps the kernel busy that long after the last request.
  void time_requests() { timer_is_free_ = true; }

  // These may be called only from within this endpoint's core: from a task, a pacer, a memory or a listener.
  void submit(const Access& access, Time now);
  /// For posted writes, which nobody holds.
  Packetizer& packetizer() { return packetizer_; }

 private:
  void before_end_of_elaboration() override;
  Time run_core(Time end) override;
  void prefetch_core() const override;
  [[gnu::noinline]] void prefetch_arrivals(Time end) const;
  void set_timer(Time waiting_since);
  void check_requests(Time now);

  // These pass the error on as a message.
  void on_unreachable(DeviceId from, DeviceId target, Time now) override;
  void on_timeout(DeviceId from, std::optional<DeviceId> target, Time now) override;
  void on_poison(DeviceId at, Time now) override;

  EndpointConfig config_;
  Pacer* pacer_ = nullptr;
  bool timer_is_free_ = false;
  std::uint64_t fed_links_ = 0;  // no other holds an arrival
  Packetizer packetizer_;
  GeneratorFactory make_generator_;
  std::unique_ptr<sc_core::sc_module> generator_;
};

}  // namespace nvlsim
