#include "nvlsim/hardware/traffic/collective_generator.h"

#include "nvlsim/hardware/traffic/packet_transport.h"

namespace nvlsim {

CollectiveGenerator::CollectiveGenerator(const sc_core::sc_module_name& name, Endpoint& endpoint,
                                         PacketTransport& transport)
    : sc_module(name), endpoint_(endpoint), transport_(transport) {
  endpoint.map(0, *this);
  endpoint.add_queue(*this);
}

JobPart& CollectiveGenerator::part(const std::shared_ptr<Job>& job, int position) {
  return parts_.try_emplace(job->id, *this, job, position).first->second;
}

const Parameters& CollectiveGenerator::parameters() const { return transport_.parameters_; }

PieceSink& CollectiveGenerator::sink(const TransferGraph& graph, std::uint32_t number) {
  const Transfer& transfer = graph.transfers[number];
  const bool to_all = is_to_all(transfer.kind);
  const DeviceId target = graph.members[transfer.target];
  const std::pair key(transfer.kind, graph.address_of(transfer));
  if (const auto known = connections_.find(key); known != connections_.end()) return known->second;
  const BufferId buffer{transfer.kind, endpoint_.config().id, to_all ? graph.multicast_group : 0};
  return connections_.try_emplace(key, *this, buffer, to_all ? graph.members : std::vector{target})
      .first->second;
}

void CollectiveGenerator::post(Time time, std::function<void(Time now)> task) {
  endpoint_.post(time, static_cast<std::uint32_t>(endpoint_.config().id), std::move(task));
}

void CollectiveGenerator::tell_source_of_join(const std::shared_ptr<Job>& job, std::uint32_t transfer,
                                              Time now) {
  const int position = job->graph->transfers[transfer].source;
  CollectiveGenerator& source = transport_.generator(job->graph->members[position]);
  source.endpoint_.post(now + parameters().fabric.control_latency,
                        static_cast<std::uint32_t>(endpoint_.config().id),
                        [&source, job, position, transfer](Time then) {
                          source.part(job, position).on_receiver_joined(transfer, then);
                        });
}

void CollectiveGenerator::report_arrival(const Job& job, Time now) {
  if (PieceObserver* observer = transport_.piece_observer_) {
    endpoint_.send_message(
        [observer, id = job.id, at = endpoint_.config().id, now] { observer->on_arrival(id, at, now); });
  }
}

void CollectiveGenerator::report_answer(const Job& job, std::int64_t bytes, Time now) {
  if (answered_.empty() || answered_.back().job != job.id) answered_.push_back({job.id, 0});
  answered_.back().bytes += bytes;
  if (PieceObserver* observer = transport_.piece_observer_)
    endpoint_.send_message([observer, id = job.id, now] { observer->on_answer(id, now); });
}

void CollectiveGenerator::report_transfer(const Job& job, const Transfer& transfer, Time start, Time end) {
  if (transport_.on_transfer)
    endpoint_.send_message(
        [this, &job, &transfer, start, end] { transport_.on_transfer(job, transfer, start, end); });
}

void CollectiveGenerator::finish(const Job& job, std::optional<int> position, Time now) {
  if (position) transport_.client_->on_job_done(job, *position, now);
  // The part is still running, and keeps the job alive for the messages before this one.
  endpoint_.send_message([this, id = job.id] { parts_.erase(id); });
}

void CollectiveGenerator::deliver() {
  for (const Announcement& announcement : announcements_) {
    const TransferGraph& graph = *(*announcement.job)->graph;
    const bool to_all = is_to_all(announcement.buffer.kind);
    const int first = to_all ? 0 : graph.transfers[announcement.piece.transfer].target;
    const int end = to_all ? static_cast<int>(graph.members.size()) : first + 1;
    for (int position = first; position < end; ++position)
      transport_.generator(graph.members[position]).take(announcement, position);
  }
  for (const auto& [receiver, id] : retirements_) transport_.generator(receiver).buffer(id).retire();
  for (const auto& [job, bytes] : answered_) transport_.count_answered(job, bytes);
  for (const auto& [job, from, until] : sent_) transport_.client_->on_sent(*job, from, until);
  announcements_.clear();
  retirements_.clear();
  answered_.clear();
  sent_.clear();
}

void CollectiveGenerator::take(const Announcement& announcement, int position) {
  const std::shared_ptr<Job>& job = *announcement.job;
  const Piece& piece = announcement.piece;
  const bool awaits_it =
      (piece.ends_chunk || transport_.piece_observer_ != nullptr) && !is_read(announcement.buffer.kind);
  buffer(announcement.buffer)
      .add(announcement.place, {.piece = piece,
                                .lines = job->graph->lines,
                                .data = JobPart::buffer_at(*job, position, piece.target_offset),
                                .part = awaits_it ? &part(job, position) : nullptr});
}

ReceiveBuffer& CollectiveGenerator::buffer(BufferId id) {
  auto& groups = buffers_[index(id.kind)];
  if (std::ssize(groups) <= id.group) groups.resize(id.group + 1);
  if (groups[id.group].empty()) groups[id.group].resize(endpoint_.config().endpoints);
  return groups[id.group][index(id.source)];
}

/// Null for a request that only damage can have brought.
ReceiveBuffer* CollectiveGenerator::buffer_for(const Packet& request) {
  using enum TransferKind;
  for (const TransferKind kind : {Write, Multicast, ReducingRead, Read}) {
    if (request.opcode != opcode_of(kind)) continue;
    auto& groups = buffers_[index(kind)];
    const std::size_t group = is_to_all(kind) ? index(request.target) : 0;
    return group < groups.size() && !groups[group].empty() ? &groups[group][index(request.source)] : nullptr;
  }
  return nullptr;
}

void CollectiveGenerator::serve(const Packet& request, Completer& completer, Time now) {
  ReceiveBuffer* found = buffer_for(request);
  completer.complete(request, found == nullptr ? nullptr : found->serve(request, now), now);
}

void CollectiveGenerator::prefetch_write(const Packet& write, PrefetchStage stage) const {
  const auto& groups = buffers_[index(TransferKind::Write)];
  if (!groups.empty()) groups[0][index(write.source)].prefetch_write(write, stage);
}

}  // namespace nvlsim
