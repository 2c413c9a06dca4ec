#pragma once

#include <memory>
#include <vector>

#include "nvlsim/hardware/traffic/connection.h"

namespace nvlsim {

/// One member's part in one job, as its kernel would run it. It expands each transfer into chunks and, once
/// those that a chunk depends on have arrived, hands it to its connection piece by piece at the kernel's
/// pace.
class JobPart {
 public:
  JobPart(CollectiveGenerator& generator, std::shared_ptr<Job> job, int position);

  const std::shared_ptr<Job>& job() const { return job_; }
  /// Null without real data.
  static std::uint8_t* buffer_at(Job& job, int position, std::int64_t offset) {
    return job.buffers.empty() ? nullptr : job.buffers[position].data() + offset;
  }

  void join(Time now);
  void on_receiver_joined(std::uint32_t transfer, Time now);
  /// The piece has had its turn, and the next may join the line.
  void on_taken(std::uint32_t send, Time now);
  /// Every packet of the piece has been answered.
  void on_answered(std::uint32_t send, const Piece& piece, Time now);
  /// This member has `last` and all before it.
  void on_chunk_arrived(const Piece& last, Time now);

 private:
  struct Send {
    const Transfer* transfer;
    std::uint32_t number;  // in the graph
    int absent_receivers;
    Connection* connection;
    std::int64_t chunk = 0;       // that is being sent
    std::int64_t chunk_sent = 0;  // bytes of it
    std::int64_t sent_bytes = 0;
    std::int64_t answered_chunks = 0;
    std::int64_t answered_bytes = 0;
    bool has_piece = false;  // with the kernel, or in the connection's line
    Time began = kNever;
    Time sending_since = kNever;  // while it has a piece, or bytes that are unanswered
    Time piece_ready = 0;
    Time fenced_until = 0;

    std::int64_t piece_bytes() const {
      return std::min<std::int64_t>(transfer->pace.piece_bytes, transfer->chunk_size(chunk) - chunk_sent);
    }
  };

  struct Receive {
    std::uint32_t number;
    std::int64_t usable_chunks = 0;
    Time copying_until = 0;
    std::vector<std::uint32_t> dependent_sends;
  };

  bool is_relay(int position) const { return position >= std::ssize(graph_.members) - graph_.relays; }
  bool waits_for_receivers(const Transfer& transfer) const;
  void add_send(std::uint32_t number);
  Receive& receive_of(std::uint32_t number);

  template <class Action>
  void at(Time time, Time now, Action action);
  void feed(std::uint32_t send, Time now);
  void prepare_piece(std::uint32_t send, Time free_since, Time now);
  bool may_send(const Send& send);
  void send_piece(std::uint32_t position, Time now);
  void feed_dependents(Receive& receive, Time now);
  void close_chunk(Time now);
  void finish_if_done(Time now);

  CollectiveGenerator& generator_;
  std::shared_ptr<Job> job_;
  const TransferGraph& graph_;
  int position_;
  bool has_joined_;
  std::int64_t open_chunks_ = 0;  // to receive, or to have answered
  // Both by their numbers, ascending:
  std::vector<Send> sends_;
  std::vector<Receive> receives_;
};

}  // namespace nvlsim
