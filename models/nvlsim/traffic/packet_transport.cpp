#include "nvlsim/traffic/packet_transport.h"

#include <utility>

namespace nvlsim {
namespace {

/// A transfer keeps this much with the packetizer, or two chunks if that is more: enough for any round trip.
constexpr std::int64_t kBytesInFlight = 8 << 20;
/// Every member answers every member's reducing reads, so these share one such allowance. Any more would only
/// fill the switches, and hold up the multicasts behind them.
constexpr std::int64_t kReducedBytesInFlight = 2 << 20;

}  // namespace

/// One job. Each field is touched by one member only, so it does not matter which member is ahead.
class PacketTransport::Run final : public ChunkOwner, public std::enable_shared_from_this<Run> {
 public:
  Run(PacketTransport& transport, std::shared_ptr<Job> job)
      : transport_(transport),
        job_(std::move(job)),
        graph_(*job_->graph),
        flows_(graph_.transfers.size()),
        members_(graph_.members.size()),
        members_left_(static_cast<int>(graph_.members.size()) - graph_.relays) {
    for (int relay = members_left_; relay < std::ssize(members_); ++relay) members_[relay].joined = true;
    for (std::uint32_t n = 0; n < flows_.size(); ++n) register_transfer(n);
  }

  void join(int position, Time now) {
    Member& member = members_[position];
    member.joined = true;
    for (const std::uint32_t n : member.held_back) {
      endpoint(graph_.transfers[n].source)
          .post(now + transport_.control_latency_, index_of(position),
                [run = shared_from_this(), n](Time then) {
                  --run->flows_[n].absent_receivers;
                  run->feed(n, then);
                });
    }
    // Transfers to the same peer share a queue, so they take turns.
    for (bool sent = true; std::exchange(sent, false);) {
      for (const std::uint32_t n : member.outgoing) sent |= send_next(n, now);
    }
    finish_if_done(position, now);
  }

  double progress() const {
    return static_cast<double>(answered_chunks_) /
           static_cast<double>(std::max<std::int64_t>(1, total_chunks_));
  }

 private:
  struct Flow {
    // The source's:
    std::int64_t sent_chunks = 0;
    std::int64_t sent_bytes = 0;
    std::int64_t answered_bytes = 0;
    int absent_receivers = 0;
    // The target's:
    std::int64_t arrived_chunks = 0;
    std::vector<std::uint32_t> dependents;
  };

  struct Member {
    bool joined = false;
    std::int64_t open_chunks = 0;  // to receive, or to have answered
    std::vector<std::uint32_t> outgoing;
    std::vector<std::uint32_t> held_back;  // others' transfers, until they hear that this member has joined
  };

  static std::int64_t chunks_of(const Transfer& transfer) {
    return transfer.chunks_per_repeat() * transfer.repeats;
  }
  std::uint32_t index_of(int position) const { return static_cast<std::uint32_t>(graph_.members[position]); }
  Endpoint& endpoint(int position) const { return *transport_.endpoints_[index_of(position)]; }

  void register_transfer(std::uint32_t n) {
    const Transfer& transfer = graph_.transfers[n];
    members_[transfer.source].outgoing.push_back(n);
    members_[transfer.source].open_chunks += chunks_of(transfer);
    total_chunks_ += chunks_of(transfer);
    for (const Dependency& dependency : transfer.after) flows_[dependency.transfer].dependents.push_back(n);

    const bool to_all = transfer.kind != TransferKind::Write;
    // A transfer that waits for another has heard from everyone through that one, if that one went to all.
    const bool waits =
        transfer.bytes * transfer.repeats > graph_.head_start_bytes && (!to_all || transfer.after.empty());
    for (Member& receiver : to_all ? std::span(members_) : std::span(members_).subspan(transfer.target, 1)) {
      if (transfer.kind != TransferKind::ReducingRead) receiver.open_chunks += chunks_of(transfer);
      if (!waits || receiver.joined) continue;
      receiver.held_back.push_back(n);
      ++flows_[n].absent_receivers;
    }
  }

  void feed(std::uint32_t n, Time now) {
    while (send_next(n, now)) continue;
  }

  /// False if the transfer's next chunk has to wait.
  bool send_next(std::uint32_t n, Time now) {
    const Transfer& transfer = graph_.transfers[n];
    Flow& flow = flows_[n];
    const std::int64_t per_repeat = transfer.chunks_per_repeat();
    const bool reduces = transfer.kind == TransferKind::ReducingRead;
    const std::int64_t window = std::max(
        reduces ? kReducedBytesInFlight / std::ssize(members_) : kBytesInFlight, 2 * transfer.chunk_bytes);
    if (!members_[transfer.source].joined || flow.sent_chunks == chunks_of(transfer)) return false;
    const std::int64_t repeat = flow.sent_chunks / per_repeat;
    const std::int64_t chunk = flow.sent_chunks % per_repeat;
    const std::int64_t bytes = std::min(transfer.chunk_bytes, transfer.bytes - chunk * transfer.chunk_bytes);
    const std::int64_t limit =
        flow.absent_receivers > 0 ? graph_.head_start_bytes : flow.answered_bytes + window;
    if (flow.sent_bytes + bytes > limit || !has_inputs(transfer, repeat, chunk)) return false;
    ++flow.sent_chunks;
    flow.sent_bytes += bytes;
    send(n, repeat, chunk * transfer.chunk_bytes, bytes, now);
    return true;
  }

  bool has_inputs(const Transfer& transfer, std::int64_t repeat, std::int64_t chunk) const {
    return std::ranges::all_of(transfer.after, [&](const Dependency& dependency) {
      const std::int64_t per_repeat = graph_.transfers[dependency.transfer].chunks_per_repeat();
      return repeat < dependency.lag ||
             flows_[dependency.transfer].arrived_chunks >
                 (repeat - dependency.lag) * per_repeat + std::min(chunk, per_repeat - 1);
    });
  }

  void send(std::uint32_t n, std::int64_t repeat, std::int64_t offset, std::int64_t bytes, Time now) {
    constexpr std::array kOpcodeOf{Opcode::Write, Opcode::MulticastWrite, Opcode::ReducingRead};
    const Transfer& transfer = graph_.transfers[n];
    const Placement& place = transfer.placement;
    offset +=
        (place.first_segment + place.segments - repeat % place.segments) % place.segments * transfer.bytes;

    const Opcode opcode = kOpcodeOf[index(transfer.kind)];
    const bool to_all = transfer.kind != TransferKind::Write;
    const DeviceId target =
        to_all ? static_cast<DeviceId>(graph_.multicast_group) : graph_.members[transfer.target];
    std::unique_ptr<Connection>& connection =
        transport_.connection(opcode, graph_.members[transfer.source], target);
    if (!connection) {
      connection = std::make_unique<Connection>(endpoint(transfer.source), opcode, target,
                                                to_all ? std::span(graph_.members) : std::span(&target, 1));
    }
    connection->send(
        {shared_from_this(), n, bytes, place.target_offset + offset, repeat < place.adding_repeats},
        buffer_at(transfer.source, place.source_offset + offset), graph_.packet_bytes, now);
  }

  std::uint8_t* buffer_at(int position, std::int64_t offset) const {
    return job_->buffers.empty() ? nullptr : job_->buffers[position].data() + offset;
  }
  int position_of(const Chunk& chunk, int receiver) const {
    const Transfer& transfer = graph_.transfers[chunk.transfer];
    return transfer.kind == TransferKind::Write ? transfer.target : receiver;
  }
  std::uint8_t* data_at(const Chunk& chunk, int receiver) override {
    return buffer_at(position_of(chunk, receiver), chunk.target_offset);
  }

  void on_arrived(const Chunk& chunk, int receiver, Time now) override {
    if (graph_.transfers[chunk.transfer].kind == TransferKind::Write) feed_dependents(chunk.transfer, now);
    close_chunk(position_of(chunk, receiver), now);
  }

  void on_answered(const Chunk& chunk, Time now) override {
    const Transfer& transfer = graph_.transfers[chunk.transfer];
    flows_[chunk.transfer].answered_bytes += chunk.bytes;
    ++answered_chunks_;
    if (transfer.kind == TransferKind::ReducingRead) feed_dependents(chunk.transfer, now);
    feed(chunk.transfer, now);
    close_chunk(transfer.source, now);
  }

  void feed_dependents(std::uint32_t n, Time now) {
    ++flows_[n].arrived_chunks;
    for (const std::uint32_t dependent : flows_[n].dependents) feed(dependent, now);
  }

  void close_chunk(int position, Time now) {
    --members_[position].open_chunks;
    finish_if_done(position, now);
  }

  void finish_if_done(int position, Time now) {
    const bool is_relay = position >= std::ssize(members_) - graph_.relays;
    if (!members_[position].joined || members_[position].open_chunks != 0 || is_relay) return;
    if (--members_left_ == 0) transport_.runs_.erase(job_->id);
    transport_.client_->on_job_done(*job_, position, now);
  }

  PacketTransport& transport_;
  std::shared_ptr<Job> job_;
  const TransferGraph& graph_;
  std::vector<Flow> flows_;
  std::vector<Member> members_;
  int members_left_;
  std::int64_t total_chunks_ = 0;
  std::int64_t answered_chunks_ = 0;
};

/// One endpoint's end of all its connections.
class PacketTransport::Staging final : public Memory {
 public:
  Staging(PacketTransport& transport, DeviceId id) : transport_(transport), id_(id) {}

  void serve(const Packet& request, Completer& completer, Time now) override {
    const std::unique_ptr<Connection>& connection =
        transport_.connection(request.opcode, request.source, request.target);
    completer.complete(request, connection ? connection->serve(request, id_, now) : nullptr, now);
  }

 private:
  PacketTransport& transport_;
  DeviceId id_;
};

PacketTransport::PacketTransport(std::span<Endpoint* const> endpoints, Time control_latency)
    : endpoints_(endpoints.begin(), endpoints.end()),
      control_latency_(control_latency),
      pair_connections_(endpoints.size() * endpoints.size()) {
  for (Endpoint* endpoint : endpoints) {
    endpoint->map(0, *stagings_.emplace_back(std::make_unique<Staging>(*this, endpoint->config().id)));
  }
}

PacketTransport::~PacketTransport() = default;

void PacketTransport::join(const std::shared_ptr<Job>& job, int position, Time now) {
  std::shared_ptr<Run>& run = runs_[job->id];
  if (!run) run = std::make_shared<Run>(*this, job);
  // The last member to finish takes the run out of the map.
  std::shared_ptr(run)->join(position, now);
}

void PacketTransport::set_alarm(DeviceId member, std::uint32_t token, Time at) {
  endpoints_[index(member)]->post(at, static_cast<std::uint32_t>(member),
                                  [this, member, token](Time now) { client_->on_alarm(member, token, now); });
}

double PacketTransport::progress(const Job& job) const {
  const auto run = runs_.find(job.id);
  return run == runs_.end() ? 0 : run->second->progress();
}

std::unique_ptr<Connection>& PacketTransport::connection(Opcode opcode, DeviceId source, DeviceId target) {
  if (opcode != Opcode::Write) return group_connections_[{opcode, source, target}];
  return pair_connections_[index(source) * endpoints_.size() + index(target)];
}

}  // namespace nvlsim
