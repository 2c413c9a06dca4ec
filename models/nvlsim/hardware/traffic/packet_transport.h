// The transport of the bit and packet levels. It gives every endpoint a generator, and passes each member's
// calls on to its own.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "nvlsim/hardware/gpu/endpoint.h"

namespace nvlsim {

class CollectiveGenerator;

/// Hears of each piece of each job, by message.
class PieceObserver {
 public:
  virtual ~PieceObserver() = default;
  virtual void on_arrival(std::uint32_t job, DeviceId at, Time time) = 0;
  virtual void on_answer(std::uint32_t job, Time time) = 0;
};

class PacketTransport final : public Transport {
 public:
  /// Both outlive the transport.
  PacketTransport(std::span<Endpoint* const> endpoints, const Parameters& parameters);

  void serve(TransportClient& client) override { client_ = &client; }
  void prepare(Job& job) const override;
  void join(const std::shared_ptr<Job>& job, int position, Time now) override;
  void set_alarm(DeviceId member, std::uint32_t token, Time at) override;
  void report(DeviceId member, std::function<void()> report) override;
  double progress(const Job& job) const override;
  void forget(const Job& job) override { answered_bytes_.erase(job.id); }

  void observe_pieces(PieceObserver& observer) { piece_observer_ = &observer; }
  /// From within the member's core: it stops sending for the job.
  void cut_short(const std::shared_ptr<Job>& job, int position);

 private:
  friend class CollectiveGenerator;

  CollectiveGenerator& generator(DeviceId endpoint) const { return *generators_[index(endpoint)]; }
  void count_answered(std::uint32_t job, std::int64_t bytes) { answered_bytes_[job] += bytes; }

  std::span<Endpoint* const> endpoints_;
  const Parameters& parameters_;
  TransportClient* client_ = nullptr;
  PieceObserver* piece_observer_ = nullptr;
  std::vector<CollectiveGenerator*> generators_;
  std::map<std::uint32_t, std::int64_t> answered_bytes_;  // by job
};

}  // namespace nvlsim
