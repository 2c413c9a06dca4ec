#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "nvlsim/hardware/traffic/connection.h"
#include "nvlsim/hardware/traffic/receive_buffer.h"

namespace nvlsim {

class PacketTransport;

/// The kernels of one GPU, or a CPU's staging memory: its parts in the jobs under way, and its ends of the
/// connections. All that it tells another generator or the transport is a message.
class CollectiveGenerator final : public sc_core::sc_module,
                                  public PartHost,
                                  private Memory,
                                  private MessageQueue {
 public:
  struct Announcement {
    const std::shared_ptr<Job>* job;
    BufferId buffer;
    ReceiveBuffer::Place place;
    Piece piece;
  };
  struct Retirement {
    DeviceId receiver;
    BufferId buffer;
  };

  CollectiveGenerator(const sc_core::sc_module_name& name, Endpoint& endpoint, PacketTransport& transport);

  /// It begins when the member joins, or when somebody else's news of the job gets here first.
  JobPart& part(const std::shared_ptr<Job>& job, int position);

  // For its connections.

  Endpoint& endpoint() { return endpoint_; }
  void announce(const Announcement& announcement) { announcements_.push_back(announcement); }
  void retire(Retirement retirement) { retirements_.push_back(retirement); }

 private:
  struct Answered {
    std::uint32_t job;
    std::int64_t bytes;
  };
  struct Sent {
    const Job* job;
    Time from;
    Time until;
  };

  const Parameters& parameters() const override;
  bool paces_chunks() const override { return false; }
  PieceSink& sink(const TransferGraph& graph, std::uint32_t number) override;
  void post(Time time, std::function<void(Time now)> task) override;
  void tell_source_of_join(const std::shared_ptr<Job>& job, std::uint32_t transfer, Time now) override;
  void report_arrival(const Job& job, Time now) override;
  void report_answer(const Job& job, std::int64_t bytes, Time now) override;
  void report_transfer(const Job& job, const Transfer& transfer, Time start, Time end) override;
  void report_sent(const Job& job, Time from, Time until) override { sent_.push_back({&job, from, until}); }
  void finish(const Job& job, std::optional<int> position, Time now) override;

  void serve(const Packet& request, Completer& completer, Time now) override;
  void prefetch_write(const Packet& write, PrefetchStage stage) const override;
  void deliver() override;
  void take(const Announcement& announcement, int position);
  ReceiveBuffer& buffer(BufferId id);
  ReceiveBuffer* buffer_for(const Packet& request);

  Endpoint& endpoint_;
  PacketTransport& transport_;
  std::array<std::vector<std::vector<ReceiveBuffer>>, 4> buffers_;       // by kind, then group, then source
  std::map<std::pair<TransferKind, DeviceId>, Connection> connections_;  // by target or group
  std::map<std::uint32_t, JobPart> parts_;                               // by job

  // Until the end of the window:
  std::vector<Announcement> announcements_;
  std::vector<Retirement> retirements_;
  std::vector<Answered> answered_;
  std::vector<Sent> sent_;
};

}  // namespace nvlsim
