#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/hardware/traffic/piece.h"

namespace nvlsim {

class JobPart;

/// Moves a transfer's pieces, and calls the parts at its ends back: on_taken(), on_arrived() and
/// on_answered(), in that order.
class PieceSink {
 public:
  struct Outgoing {
    Piece piece;
    JobPart* part;
    std::uint32_t send;  // the transfer's position among the part's own
    bool more_follows;   // without waiting for anybody
    std::uint8_t* data;  // null without real data
  };

  virtual ~PieceSink() = default;
  virtual void send(const Outgoing& outgoing, Time now) = 0;
};

/// What a part runs on: a GPU's generator, or the sampled level.
class PartHost {
 public:
  virtual ~PartHost() = default;

  virtual const Parameters& parameters() const = 0;
  /// Its sinks keep the kernel's pace themselves, so a piece may be as long as its chunk.
  virtual bool paces_chunks() const = 0;
  virtual PieceSink& sink(const TransferGraph& graph, std::uint32_t transfer) = 0;
  virtual void post(Time time, std::function<void(Time now)> task) = 0;
  virtual void tell_source_of_join(const std::shared_ptr<Job>& job, std::uint32_t transfer, Time now) = 0;

  virtual void report_arrival(const Job& /*job*/, Time /*now*/) {}
  virtual void report_answer(const Job& job, std::int64_t bytes, Time now) = 0;
  virtual void report_transfer(const Job& job, const Transfer& transfer, Time start, Time end) = 0;
  virtual void report_sent(const Job& job, Time from, Time until) = 0;
  /// A relay has no position.
  virtual void finish(const Job& job, std::optional<int> position, Time now) = 0;

  /// Takes `work` of the GPU's time, and returns when its other kernels will have left room for that.
  Time share_gpu(Time work, Time now) {
    // The pieces of one kernel come in bursts, and must not hold each other up.
    constexpr Time kSlack = kMicrosecond;
    gpu_busy_until_ = std::max(gpu_busy_until_, now) + work;
    return gpu_busy_until_ - kSlack;
  }

 private:
  Time gpu_busy_until_ = 0;
};

/// Fills in Job::transfers_of, which its parts need.
void list_transfers(Job& job);

/// One member's part in one job, as its kernel would run it. It expands each transfer into chunks and, once
/// those that a chunk depends on have arrived, hands it to its sink piece by piece at the kernel's
/// pace.
class JobPart {
 public:
  JobPart(PartHost& host, std::shared_ptr<Job> job, int position);

  const std::shared_ptr<Job>& job() const { return job_; }
  /// Null without real data.
  static std::uint8_t* buffer_at(Job& job, int position, std::int64_t offset) {
    return job.buffers.empty() ? nullptr : job.buffers[position].data() + offset;
  }

  void join(Time now);
  /// It sends one more piece, which asks for its answer at once, and so never finishes.
  void cut_short() { is_cut_short_ = true; }
  void on_receiver_joined(std::uint32_t transfer, Time now);
  /// The piece has had its turn, and the next may join the line.
  void on_taken(std::uint32_t send, Time now);
  /// Every packet of the piece has been answered.
  void on_answered(std::uint32_t send, const Piece& piece, Time now);
  /// This member has `last` and all before it. Only a chunk's last piece has to be told of.
  void on_arrived(const Piece& last, Time now);

 private:
  struct Send {
    const Transfer* transfer;
    std::uint32_t number;  // in the graph
    int absent_receivers;
    PieceSink* sink;
    std::int64_t chunk = 0;       // that is being sent
    std::int64_t chunk_sent = 0;  // bytes of it
    std::int64_t sent_bytes = 0;
    std::int64_t answered_chunks = 0;
    std::int64_t answered_bytes = 0;
    bool has_piece = false;  // with the kernel, or in the sink's line
    bool has_stopped = false;
    Time began = kNever;
    Time sending_since = kNever;  // while it has a piece, or bytes that are unanswered
    Time piece_ready = 0;
    Time fenced_until = 0;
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
  std::int64_t piece_bytes(const Send& send) const;
  bool may_send(const Send& send);
  void send_piece(std::uint32_t position, Time now);
  void feed_dependents(Receive& receive, Time now);
  void count_for_phase(int phase, Time now);
  void finish_if_done(Time now);

  PartHost& host_;
  std::shared_ptr<Job> job_;
  const TransferGraph& graph_;
  int position_;
  bool host_paces_;
  bool has_joined_;
  bool is_cut_short_ = false;
  Time copying_until_ = 0;
  std::int64_t open_chunks_ = 0;              // to receive, or to have answered
  std::vector<std::int64_t> awaited_chunks_;  // by phase, but for the last
  int phase_ = 0;                             // the first that awaits any
  // Both by their numbers, ascending:
  std::vector<Send> sends_;
  std::vector<Receive> receives_;
};

}  // namespace nvlsim
