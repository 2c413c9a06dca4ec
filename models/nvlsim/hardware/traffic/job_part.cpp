#include "nvlsim/hardware/traffic/job_part.h"

#include <cmath>
#include <limits>
#include <utility>

namespace nvlsim {
namespace {

std::int64_t chunks_of(const Transfer& transfer) { return transfer.chunks_per_repeat() * transfer.repeats; }
Time time_for(std::int64_t bytes, double byte_ps) {
  return std::llround(static_cast<double>(bytes) * byte_ps);
}
bool is_addressed_to(const Transfer& transfer, int position) {
  return is_to_all(transfer.kind) || transfer.target == position;
}

}  // namespace

void list_transfers(Job& job) {
  const TransferGraph& graph = *job.graph;
  job.transfers_of.resize(graph.members.size());
  for (std::uint32_t number = 0; number < graph.transfers.size(); ++number) {
    const Transfer& transfer = graph.transfers[number];
    job.transfers_of[transfer.source].push_back(number);
    graph.for_each_receiver(transfer, [&](int position) {
      if (position != transfer.source) job.transfers_of[position].push_back(number);
    });
  }
}

JobPart::JobPart(PartHost& host, std::shared_ptr<Job> job, int position)
    : host_(host),
      job_(std::move(job)),
      graph_(*job_->graph),
      position_(position),
      host_paces_(host.paces_chunks()),
      has_joined_(is_relay(position)),
      awaited_chunks_(graph_.phases - 1) {
  for (const std::uint32_t number : job_->transfers_of[position]) {
    const Transfer& transfer = graph_.transfers[number];
    if (is_read(transfer.kind) ? transfer.source != position : !is_addressed_to(transfer, position)) continue;
    receives_.push_back({number});
    if (transfer.phase < graph_.phases - 1) awaited_chunks_[transfer.phase] += chunks_of(transfer);
    // A read's chunks count as sent.
    if (!is_read(transfer.kind)) open_chunks_ += chunks_of(transfer);
  }
  for (const std::uint32_t number : job_->transfers_of[position]) {
    if (graph_.transfers[number].source == position) add_send(number);
  }
}

/// A transfer that waits for another has heard from everyone through that one, if that one went to all.
bool JobPart::waits_for_receivers(const Transfer& transfer) const {
  return graph_.outlasts_head_start(transfer) &&
         (is_to_all(transfer.kind) ? transfer.after.empty() : !is_relay(transfer.target));
}

void JobPart::add_send(std::uint32_t number) {
  const Transfer& transfer = graph_.transfers[number];
  const int receivers =
      is_to_all(transfer.kind) ? static_cast<int>(graph_.members.size()) - graph_.relays : 1;
  for (const Dependency& dependency : transfer.after)
    receive_of(dependency.transfer).dependent_sends.push_back(static_cast<std::uint32_t>(sends_.size()));
  sends_.push_back({.transfer = &transfer,
                    .number = number,
                    .absent_receivers = waits_for_receivers(transfer) ? receivers : 0,
                    .sink = &host_.sink(graph_, number)});
  open_chunks_ += chunks_of(transfer);
}

JobPart::Receive& JobPart::receive_of(std::uint32_t number) {
  return *std::ranges::lower_bound(receives_, number, {}, &Receive::number);
}

void JobPart::join(Time now) {
  has_joined_ = true;
  for (const std::uint32_t number : job_->transfers_of[position_]) {
    const Transfer& transfer = graph_.transfers[number];
    if (is_addressed_to(transfer, position_) && waits_for_receivers(transfer))
      host_.tell_source_of_join(job_, number, now);
  }
  for (std::uint32_t send = 0; send < sends_.size(); ++send) feed(send, now);
  finish_if_done(now);
}

void JobPart::on_receiver_joined(std::uint32_t transfer, Time now) {
  const auto send = std::ranges::lower_bound(sends_, transfer, {}, &Send::number);
  --send->absent_receivers;
  feed(static_cast<std::uint32_t>(send - sends_.begin()), now);
}

/// Does `action` at once if it is due. None is later than the part's finish, so the part outlives it.
template <class Action>
void JobPart::at(Time time, Time now, Action action) {
  if (time <= now) return action(now);
  host_.post(time, action);
}

void JobPart::feed(std::uint32_t send, Time now) {
  if (!sends_[send].has_piece) prepare_piece(send, now, now);
}

void JobPart::on_taken(std::uint32_t send, Time now) { prepare_piece(send, sends_[send].piece_ready, now); }

/// The kernel has been free for it since `free_since`.
void JobPart::prepare_piece(std::uint32_t send, Time free_since, Time now) {
  Send& own = sends_[send];
  const Transfer& transfer = *own.transfer;
  own.has_piece = may_send(own);
  if (!own.has_piece) return;
  own.began = std::min(own.began, now);
  own.sending_since = std::min(own.sending_since, now);
  const Time copied_in =
      own.began +
      time_for(own.sent_bytes - own.chunk_sent + transfer.chunk_size(own.chunk), transfer.pace.copy_in_ps);
  const Time kernel_time = host_paces_ ? 0 : time_for(piece_bytes(own), transfer.pace.send_ps);
  own.piece_ready = std::max(now, std::max({free_since, copied_in, own.fenced_until}) + kernel_time);
  if (kernel_time > 0) {
    const auto work = static_cast<Time>(static_cast<double>(piece_bytes(own)) * transfer.pace.gpu_ps);
    own.piece_ready = std::max(own.piece_ready, host_.share_gpu(work, now));
  }
  at(own.piece_ready, now, [this, send](Time then) { send_piece(send, then); });
}

std::int64_t JobPart::piece_bytes(const Send& send) const {
  const std::int64_t rest = send.transfer->chunk_size(send.chunk) - send.chunk_sent;
  const std::int64_t piece = send.transfer->pace.piece_bytes;
  if (!host_paces_) return std::min(piece, rest);
  const std::int64_t room =
      std::min<std::int64_t>(std::numeric_limits<std::int32_t>::max(),
                             send.absent_receivers > 0 ? graph_.head_start_bytes - send.sent_bytes : rest);
  return rest <= room ? rest : std::min(rest, std::max(piece, room / piece * piece));
}

bool JobPart::may_send(const Send& send) {
  const Transfer& transfer = *send.transfer;
  if (!has_joined_ || transfer.phase > phase_ || send.has_stopped || send.chunk == chunks_of(transfer))
    return false;
  if (send.absent_receivers > 0 && send.sent_bytes + piece_bytes(send) > graph_.head_start_bytes)
    return false;
  // Every member answers every member's reducing reads, so all share one allowance.
  if (transfer.kind == TransferKind::ReducingRead && !host_paces_ &&
      send.sent_bytes - send.answered_bytes >
          host_.parameters().nccl.nvls_bytes_in_flight / std::ssize(graph_.members))
    return false;
  if (send.chunk_sent > 0) return true;
  const std::int64_t repeat = send.chunk / transfer.chunks_per_repeat();
  const std::int64_t chunk = send.chunk % transfer.chunks_per_repeat();
  if (transfer.pace.fence_time > 0 && chunk == 0 && send.answered_chunks < send.chunk) return false;
  return std::ranges::all_of(transfer.after, [&](const Dependency& dependency) {
    const std::int64_t per_repeat = graph_.transfers[dependency.transfer].chunks_per_repeat();
    return repeat < dependency.lag ||
           receive_of(dependency.transfer).usable_chunks >
               (repeat - dependency.lag) * per_repeat + std::min(chunk, per_repeat - 1);
  });
}

void JobPart::send_piece(std::uint32_t position, Time now) {
  Send& send = sends_[position];
  const Transfer& transfer = *send.transfer;
  const Placement& place = transfer.placement;
  const std::int64_t repeat = send.chunk / transfer.chunks_per_repeat();
  const std::int64_t segment =
      (place.first_segment + place.segments - repeat % place.segments) % place.segments;
  const std::int64_t offset = segment * transfer.bytes + transfer.chunk_offset(send.chunk) + send.chunk_sent;
  const std::int64_t bytes = piece_bytes(send);
  const Piece piece{.transfer = send.number,
                    .bytes = static_cast<std::int32_t>(bytes),
                    .chunk = send.chunk,
                    .target_offset = place.target_offset + offset,
                    .adds = repeat < place.adding_repeats,
                    .ends_chunk = send.chunk_sent + bytes == transfer.chunk_size(send.chunk)};
  send.has_stopped = is_cut_short_;
  send.sent_bytes += bytes;
  send.chunk_sent = piece.ends_chunk ? 0 : send.chunk_sent + bytes;
  send.chunk += piece.ends_chunk ? 1 : 0;
  send.sink->send({.piece = piece,
                   .part = this,
                   .send = position,
                   .more_follows = !piece.ends_chunk && send.absent_receivers == 0 && !is_cut_short_,
                   .data = buffer_at(*job_, position_, place.source_offset + offset)},
                  now);
}

void JobPart::on_answered(std::uint32_t send, const Piece& piece, Time now) {
  Send& own = sends_[send];
  const Transfer& transfer = *own.transfer;
  own.answered_bytes += piece.bytes;
  host_.report_answer(*job_, piece.bytes, now);
  if (piece.ends_chunk) {
    if (++own.answered_chunks % transfer.chunks_per_repeat() == 0 && transfer.pace.fence_time > 0)
      own.fenced_until = now + transfer.pace.fence_time;
    if (own.answered_chunks == chunks_of(transfer)) host_.report_transfer(*job_, transfer, own.began, now);
  }
  feed(send, now);
  if (!own.has_piece && own.answered_bytes == own.sent_bytes)
    host_.report_sent(*job_, std::exchange(own.sending_since, kNever), now);
  if (is_read(transfer.kind)) return on_arrived(piece, now);
  if (!piece.ends_chunk) return;
  --open_chunks_;
  finish_if_done(now);
}

void JobPart::on_arrived(const Piece& last, Time now) {
  host_.report_arrival(*job_, now);
  if (!last.ends_chunk) return;
  const Transfer& transfer = graph_.transfers[last.transfer];
  Receive& receive = receive_of(last.transfer);
  const Time usable = now + transfer.pace.step_time;
  if (!receive.dependent_sends.empty())
    at(usable, now, [this, &receive](Time then) { feed_dependents(receive, then); });
  receive.copying_until = std::max(receive.copying_until, usable);
  if (last.chunk >= chunks_of(transfer) - transfer.chunks_per_repeat())
    receive.copying_until += time_for(transfer.chunk_size(last.chunk), transfer.pace.copy_out_ps);
  copying_until_ = std::max(copying_until_, receive.copying_until);
  if (transfer.phase < graph_.phases - 1)
    at(receive.copying_until, now,
       [this, phase = transfer.phase](Time then) { count_for_phase(phase, then); });
  --open_chunks_;
  finish_if_done(now);
}

void JobPart::feed_dependents(Receive& receive, Time now) {
  ++receive.usable_chunks;
  for (const std::uint32_t send : receive.dependent_sends) feed(send, now);
}

void JobPart::count_for_phase(int phase, Time now) {
  if (--awaited_chunks_[phase] > 0 || phase != phase_) return;
  while (phase_ < std::ssize(awaited_chunks_) && awaited_chunks_[phase_] == 0) ++phase_;
  for (std::uint32_t send = 0; send < sends_.size(); ++send) feed(send, now);
}

void JobPart::finish_if_done(Time now) {
  if (!has_joined_ || open_chunks_ > 0) return;
  at(copying_until_, now, [this](Time then) {
    host_.finish(*job_, is_relay(position_) ? std::nullopt : std::optional(position_), then);
  });
}

}  // namespace nvlsim
