// Sends stand-ins for a job's transfers as real packets: between the same ends, in the same packets and at
// the same pace, but waiting for nothing.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "nvlsim/engine/fabric/fabric.h"
#include "nvlsim/hardware/traffic/packet_transport.h"

namespace nvlsim {

class StreamPlayer final : private TransportClient {
 public:
  /// Before the simulation starts.
  StreamPlayer(Fabric& fabric, const Parameters& parameters);

  struct Length {
    std::int64_t bytes;
    std::int64_t chunk_bytes;
  };
  /// Each stream is a job, with an `id` of its own. `at` lies at least a window ahead, here and in stop().
  void play(std::uint32_t id, const TransferGraph& graph, const Transfer& transfer, Length length, Time at);
  std::uint32_t streams() const { return static_cast<std::uint32_t>(jobs_.size()); }
  void stop(Time at);
  void observe_pieces(PieceObserver& observer) { transport_.observe_pieces(observer); }

  /// Is called once every stream has ended or been stopped, and every packet has been answered.
  std::function<void(Time last_answer)> on_drained;

 private:
  void on_job_done(const Job& /*job*/, int /*position*/, Time /*now*/) override {}
  void on_sent(const Job& job, Time from, Time until) override;
  void on_alarm(DeviceId /*member*/, std::uint32_t /*token*/, Time /*now*/) override {}
  void at_source(const std::shared_ptr<Job>& job, Time at,
                 std::function<void(int position, Time now)> action);

  Fabric& fabric_;
  PacketTransport transport_;
  std::vector<std::shared_ptr<Job>> jobs_;
  std::size_t sending_ = 0;
  Time last_answer_ = 0;
};

}  // namespace nvlsim
