#include "nvlsim/traffic/packet_transport.h"

#include <cmath>
#include <utility>

namespace nvlsim {

/// One job. Each field is touched by one member only, so it does not matter which member is ahead.
class PacketTransport::Run final : public PieceOwner, public std::enable_shared_from_this<Run> {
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
    for (const std::uint32_t n : member.outgoing) feed(n, now);
    finish_if_done(position, now);
  }

  double progress() const {
    return static_cast<double>(answered_bytes_) /
           static_cast<double>(std::max<std::int64_t>(1, total_bytes_));
  }

 private:
  struct Flow {
    // The source's:
    std::int64_t chunk = 0;       // that is being sent
    std::int64_t chunk_sent = 0;  // bytes of it
    std::int64_t sent_bytes = 0;
    std::int64_t answered_chunks = 0;
    std::int64_t answered_bytes = 0;
    int absent_receivers = 0;
    bool has_piece = false;  // with the kernel, or in the connection's line
    Time began = kNever;
    Time sending_since = kNever;  // while it has a piece, or bytes that are unanswered
    Time piece_ready = 0;
    Time fenced_until = 0;
    // The receivers':
    std::int64_t usable_chunks = 0;
    std::vector<Time> copying_until;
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
    total_bytes_ += transfer.bytes * transfer.repeats;
    for (const Dependency& dependency : transfer.after) flows_[dependency.transfer].dependents.push_back(n);

    const bool to_all = is_to_all(transfer.kind);
    flows_[n].copying_until.resize(transfer.kind == TransferKind::Multicast ? members_.size() : 1);
    // A transfer that waits for another has heard from everyone through that one, if that one went to all.
    const bool waits =
        transfer.bytes * transfer.repeats > graph_.head_start_bytes && (!to_all || transfer.after.empty());
    for (Member& receiver : to_all ? std::span(members_) : std::span(members_).subspan(transfer.target, 1)) {
      if (!is_read(transfer.kind)) receiver.open_chunks += chunks_of(transfer);
      if (!waits || receiver.joined) continue;
      receiver.held_back.push_back(n);
      ++flows_[n].absent_receivers;
    }
  }

  /// Does `action` in the member's core, at once if it is due.
  template <class Action>
  void at(int position, Time time, Time now, Action action) {
    if (time <= now) return action(now);
    endpoint(position).post(time, index_of(position),
                            [run = shared_from_this(), action](Time then) { action(then); });
  }

  std::int64_t piece_bytes(std::uint32_t n) const {
    const Transfer& transfer = graph_.transfers[n];
    return std::min<std::int64_t>(transfer.pace.piece_bytes,
                                  transfer.chunk_size(flows_[n].chunk) - flows_[n].chunk_sent);
  }

  void feed(std::uint32_t n, Time now) {
    if (!flows_[n].has_piece) prepare_piece(n, now, now);
  }

  /// The kernel has been free for it since `free_since`.
  void prepare_piece(std::uint32_t n, Time free_since, Time now) {
    const Transfer& transfer = graph_.transfers[n];
    Flow& flow = flows_[n];
    flow.has_piece = may_send(n);
    if (!flow.has_piece) return;
    const auto time_for = [](std::int64_t bytes, double byte_ps) {
      return std::llround(static_cast<double>(bytes) * byte_ps);
    };
    flow.began = std::min(flow.began, now);
    flow.sending_since = std::min(flow.sending_since, now);
    const Time copied_in =
        flow.began + time_for(flow.sent_bytes - flow.chunk_sent + transfer.chunk_size(flow.chunk),
                              transfer.pace.copy_in_ps);
    flow.piece_ready = std::max<Time>(now, std::max({free_since, copied_in, flow.fenced_until}) +
                                               time_for(piece_bytes(n), transfer.pace.send_ps));
    at(transfer.source, flow.piece_ready, now, [this, n](Time then) { send_piece(n, then); });
  }

  bool may_send(std::uint32_t n) const {
    const Transfer& transfer = graph_.transfers[n];
    const Flow& flow = flows_[n];
    if (!members_[transfer.source].joined || flow.chunk == chunks_of(transfer)) return false;
    if (flow.absent_receivers > 0 && flow.sent_bytes + piece_bytes(n) > graph_.head_start_bytes) return false;
    if (transfer.kind == TransferKind::ReducingRead &&
        flow.sent_bytes - flow.answered_bytes > transport_.reduced_bytes_in_flight_ / std::ssize(members_))
      return false;
    const std::int64_t per_repeat = transfer.chunks_per_repeat();
    if (flow.chunk_sent > 0) return true;
    const bool fenced =
        transfer.pace.fence_time > 0 && flow.chunk % per_repeat == 0 && flow.answered_chunks < flow.chunk;
    return !fenced && has_inputs(transfer, flow.chunk / per_repeat, flow.chunk % per_repeat);
  }

  bool has_inputs(const Transfer& transfer, std::int64_t repeat, std::int64_t chunk) const {
    return std::ranges::all_of(transfer.after, [&](const Dependency& dependency) {
      const std::int64_t per_repeat = graph_.transfers[dependency.transfer].chunks_per_repeat();
      return repeat < dependency.lag ||
             flows_[dependency.transfer].usable_chunks >
                 (repeat - dependency.lag) * per_repeat + std::min(chunk, per_repeat - 1);
    });
  }

  void send_piece(std::uint32_t n, Time now) {
    const Transfer& transfer = graph_.transfers[n];
    const Placement& place = transfer.placement;
    Flow& flow = flows_[n];
    const std::int64_t repeat = flow.chunk / transfer.chunks_per_repeat();
    const std::int64_t segment =
        (place.first_segment + place.segments - repeat % place.segments) % place.segments;
    const std::int64_t offset =
        segment * transfer.bytes + transfer.chunk_offset(flow.chunk) + flow.chunk_sent;
    const std::int64_t bytes = piece_bytes(n);
    const bool ends_chunk = flow.chunk_sent + bytes == transfer.chunk_size(flow.chunk);
    Piece piece{.owner = shared_from_this(),
                .transfer = n,
                .chunk = flow.chunk,
                .bytes = bytes,
                .source_data = buffer_at(transfer.source, place.source_offset + offset),
                .target_offset = place.target_offset + offset,
                .adds = repeat < place.adding_repeats,
                .ends_chunk = ends_chunk,
                .more_follows = !ends_chunk && flow.absent_receivers == 0};
    flow.sent_bytes += bytes;
    flow.chunk_sent = ends_chunk ? 0 : flow.chunk_sent + bytes;
    flow.chunk += ends_chunk ? 1 : 0;
    connection_of(transfer).send(std::move(piece), now);
  }

  Connection& connection_of(const Transfer& transfer) {
    constexpr std::array kOpcodeOf{Opcode::Write, Opcode::Read, Opcode::MulticastWrite, Opcode::ReducingRead};
    const Opcode opcode = kOpcodeOf[index(transfer.kind)];
    const bool to_all = is_to_all(transfer.kind);
    const DeviceId target =
        to_all ? static_cast<DeviceId>(graph_.multicast_group) : graph_.members[transfer.target];
    std::unique_ptr<Connection>& connection =
        transport_.connection(opcode, graph_.members[transfer.source], target);
    if (!connection) {
      connection = std::make_unique<Connection>(endpoint(transfer.source), opcode, target,
                                                to_all ? std::span(graph_.members) : std::span(&target, 1));
    }
    return *connection;
  }

  std::uint8_t* buffer_at(int position, std::int64_t offset) const {
    return job_->buffers.empty() ? nullptr : job_->buffers[position].data() + offset;
  }
  int position_of(const Piece& piece, int receiver) const {
    const Transfer& transfer = graph_.transfers[piece.transfer];
    return is_to_all(transfer.kind) ? receiver : transfer.target;
  }
  std::uint8_t* data_at(const Piece& piece, int receiver) override {
    return buffer_at(position_of(piece, receiver), piece.target_offset);
  }
  const TransferGraph& graph() const override { return graph_; }

  void on_taken(const Piece& piece, Time now) override {
    prepare_piece(piece.transfer, flows_[piece.transfer].piece_ready, now);
  }

  void on_chunk_arrived(const Piece& last, int receiver, Time now) override {
    receive_chunk(last, position_of(last, receiver), receiver, now);
  }

  void on_answered(const Piece& piece, Time now) override {
    const Transfer& transfer = graph_.transfers[piece.transfer];
    Flow& flow = flows_[piece.transfer];
    flow.answered_bytes += piece.bytes;
    if (piece.ends_chunk && ++flow.answered_chunks % transfer.chunks_per_repeat() == 0 &&
        transfer.pace.fence_time > 0)
      flow.fenced_until = now + transfer.pace.fence_time;
    answered_bytes_ += piece.bytes;
    if (piece.ends_chunk && flow.answered_chunks == chunks_of(transfer) && transport_.on_transfer)
      transport_.on_transfer(*job_, transfer, flow.began, now);
    feed(piece.transfer, now);
    if (!flow.has_piece && flow.answered_bytes == flow.sent_bytes)
      transport_.client_->on_sent(*job_, std::exchange(flow.sending_since, kNever), now);
    if (!piece.ends_chunk) return;
    is_read(transfer.kind) ? receive_chunk(piece, transfer.source, 0, now)
                           : close_chunk(transfer.source, now);
  }

  void receive_chunk(const Piece& last, int position, int receiver, Time now) {
    const std::uint32_t n = last.transfer;
    const Transfer& transfer = graph_.transfers[n];
    const Time usable = now + transfer.pace.step_time;
    if (!flows_[n].dependents.empty())
      at(position, usable, now, [this, n](Time then) { feed_dependents(n, then); });
    Time& done = flows_[n].copying_until[receiver];
    done = std::max(done, usable);
    if (last.chunk >= chunks_of(transfer) - transfer.chunks_per_repeat())
      done += std::llround(static_cast<double>(transfer.chunk_size(last.chunk)) * transfer.pace.copy_out_ps);
    at(position, done, now, [this, position](Time then) { close_chunk(position, then); });
  }

  void feed_dependents(std::uint32_t n, Time now) {
    ++flows_[n].usable_chunks;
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
  std::int64_t total_bytes_ = 0;
  std::int64_t answered_bytes_ = 0;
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

  void foresee_write(const Packet& write, Foresight depth) const override {
    if (const auto& connection = transport_.connection(Opcode::Write, write.source, id_))
      connection->foresee_write(write, depth);
  }

 private:
  PacketTransport& transport_;
  DeviceId id_;
};

PacketTransport::PacketTransport(std::span<Endpoint* const> endpoints, const Parameters& parameters)
    : endpoints_(endpoints.begin(), endpoints.end()),
      control_latency_(parameters.fabric.control_latency),
      reduced_bytes_in_flight_(parameters.nccl.nvls_bytes_in_flight),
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
  if (opcode != Opcode::Write) [[unlikely]]
    return other_connection(opcode, source, target);
  return pair_connections_[index(target) * endpoints_.size() + index(source)];
}

std::unique_ptr<Connection>& PacketTransport::other_connection(Opcode opcode, DeviceId source,
                                                               DeviceId target) {
  return other_connections_[{opcode, source, target}];
}

}  // namespace nvlsim
