// Offers packets at times of its own, whatever becomes of them. What the fabric does not take waits at the
// source, until the duration is over.
#pragma once

#include <functional>

#include "nvlsim/hardware/gpu/endpoint.h"

namespace nvlsim {

/// What a generator that has stopped offering has seen since its last report.
struct GeneratorReport {
  bool is_first = true;
  std::int64_t packets_under_way = 0;  // those that it has sent, less those that have ended at its GPU
  Time last_event = 0;
};

class OpenLoopGenerator : public sc_core::sc_module, protected Pacer, private Memory, private MessageQueue {
 public:
  using Listener = std::function<void(const GeneratorReport&)>;

  OpenLoopGenerator(const sc_core::sc_module_name& name, Endpoint& gpu, Listener listener)
      : sc_module(name), gpu_(gpu), listener_(std::move(listener)) {
    gpu.pace(*this);
    gpu.map(0, *this);
    gpu.add_queue(*this);
  }

  virtual bool sends() const = 0;
  /// From within the GPU's core.
  virtual void start(Time now) = 0;
  /// Sets how far behind its offers it was when they ended: for each of its flows, or else for its GPU.
  virtual void report_lags(std::span<Time> lags) const = 0;

 protected:
  /// If there is no room, `sender` is resumed later.
  bool try_write(Packet& write, Sender& sender, Time offered, Time now, std::uint16_t label = 0) {
    Packetizer& packetizer = gpu_.packetizer();
    const std::optional<LocalPort> link = packetizer.outbox.claim(write, sender, now);
    if (!link) return false;
    if (gpu_.config().invents_data) invent_data(write, now);
    packetizer.log.on_issue(write, offered, label);
    packetizer.outbox.send(write, *link, now);
    count_begun();
    return true;
  }
  void count_begun() { ++report_.packets_under_way; }
  void count_ended(Time now) {
    --report_.packets_under_way;
    report_.last_event = now;
  }
  void stop(Time now) {
    has_stopped_ = true;
    report_.last_event = now;
  }

  Endpoint& gpu_;

 private:
  void serve(const Packet& request, Completer& completer, Time now) override {
    if (request.opcode == Opcode::PostedWrite) count_ended(now);
    completer.complete(request, nullptr, now);
  }
  void deliver() override {
    if (has_stopped_ && (report_.is_first || report_.packets_under_way != 0))
      listener_(std::exchange(report_, {.is_first = false}));
  }

  bool has_stopped_ = false;
  GeneratorReport report_;
  Listener listener_;
};

}  // namespace nvlsim
