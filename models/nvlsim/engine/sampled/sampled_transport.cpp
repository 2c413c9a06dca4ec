#include "nvlsim/engine/sampled/sampled_transport.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "nvlsim/base/core/ring.h"

namespace nvlsim {

/// What all runs of one graph have in common.
struct SampledTransport::Layout {
  explicit Layout(std::shared_ptr<const TransferGraph> shared) : graph(std::move(shared)) {
    tracks.reserve(graph->transfers.size());
    for (const Transfer& transfer : graph->transfers)
      bytes += tracks.emplace_back(*graph, transfer, arena).pipeline.bytes;
  }

  std::shared_ptr<const TransferGraph> graph;
  PipelineArena arena;
  std::vector<Track> tracks;  // by transfer
  double bytes = 0;
};

/// One transfer of a run. Its pieces arrive in order, and are answered in order.
struct SampledTransport::Sender final : PieceSink, Stream {
  void send(const Outgoing& outgoing, Time now) override {
    pieces.push(outgoing);
    if (transport->mirror_) transport->mirror_(*track, outgoing.piece.bytes, now);
    transport->streams_.send(*this, outgoing.piece.bytes, now);
  }

  SampledTransport* transport;
  Run* run;
  Ring<Outgoing> pieces;      // until they are answered
  std::uint32_t arrived = 0;  // of those
  Time last_arrival = 0;
  Time last_answer = 0;
};

struct SampledTransport::Run {
  std::shared_ptr<Job> job;
  std::shared_ptr<Layout> layout;
  std::vector<Sender> senders;  // by transfer
  std::vector<std::unique_ptr<Member>> members;
  std::size_t members_left;
  double answered_bytes = 0;
};

class SampledTransport::Member final : private PartHost {
 public:
  Member(SampledTransport& transport, Run& run, int position)
      : transport_(transport), run_(run), part_(*this, run.job, position) {}

  JobPart& part() { return part_; }

 private:
  const Parameters& parameters() const override { return transport_.network_.parameters; }
  bool paces_chunks() const override { return true; }
  PieceSink& sink(const TransferGraph& /*graph*/, std::uint32_t transfer) override {
    return run_.senders[transfer];
  }
  void post(Time time, Task task) override { transport_.post(time, std::move(task)); }

  void tell_source_of_join(const std::shared_ptr<Job>& job, std::uint32_t transfer, Time now) override {
    JobPart* source = &run_.members[job->graph->transfers[transfer].source]->part_;
    post(now + parameters().fabric.control_latency,
         [source, transfer](Time then) { source->on_receiver_joined(transfer, then); });
  }

  void report_answer(const Job& /*job*/, std::int64_t bytes, Time /*now*/) override {
    run_.answered_bytes += static_cast<double>(bytes);
  }
  void report_transfer(const Job& job, const Transfer& transfer, Time start, Time end) override {
    if (transport_.on_transfer) transport_.on_transfer(job, transfer, start, end);
  }
  void report_sent(const Job& job, Time from, Time until) override {
    transport_.client_->on_sent(job, from, until);
  }

  void finish(const Job& job, std::optional<int> position, Time now) override {
    if (position) transport_.client_->on_job_done(job, *position, now);
    // The part is still running.
    if (--run_.members_left == 0)
      post(now, [transport = &transport_, id = job.id](Time /*then*/) { transport->runs_.erase(id); });
  }

  SampledTransport& transport_;
  Run& run_;
  JobPart part_;
};

SampledTransport::SampledTransport(const Context& context)
    : FluidTransport(context),
      streams_(context, network_, std::bind_front(&SampledTransport::on_departure, this)) {
  drive(streams_);
}

SampledTransport::~SampledTransport() = default;

void SampledTransport::join(const std::shared_ptr<Job>& job, int position, Time now) {
  run_of(job).members[position]->part().join(now);
}

double SampledTransport::progress(const Job& job) const {
  const auto found = runs_.find(job.id);
  return found == runs_.end() ? 0
                              : found->second->answered_bytes / std::max(1.0, found->second->layout->bytes);
}

void SampledTransport::describe(Result& result) const {
  streams_.describe(now_, result);
  const Sampling& sampling = *result.sampling;
  result.notes.push_back(
      fmt::format("{} packets were simulated, in {} situation{} that held {:.0f}% of the bytes; the latency "
                  "and the integrity are theirs",
                  sampling.packets_simulated, sampling.situations, sampling.situations == 1 ? "" : "s",
                  100 * sampling.measured_share));
}

void SampledTransport::mirror_pieces(PieceListener listener, Time now) {
  mirror_ = std::move(listener);
  streams_.for_each_active(
      [&](const Stream& stream) { mirror_(*stream.track, std::llround(stream.left_bytes_at(now)), now); });
}

SampledTransport::Run& SampledTransport::run_of(const std::shared_ptr<Job>& job) {
  std::unique_ptr<Run>& run = runs_[job->id];
  if (run) return *run;
  const TransferGraph& graph = *job->graph;
  run = std::make_unique<Run>(Run{.job = job,
                                  .layout = layouts_.of(job->graph),
                                  .senders = std::vector<Sender>(graph.transfers.size()),
                                  .members_left = graph.members.size()});
  for (std::size_t n = 0; n < graph.transfers.size(); ++n) {
    run->senders[n].track = &run->layout->tracks[n];
    run->senders[n].transport = this;
    run->senders[n].run = run.get();
  }
  for (int position = 0; position < std::ssize(graph.members); ++position)
    run->members.push_back(std::make_unique<Member>(*this, *run, position));
  return *run;
}

void SampledTransport::on_departure(Stream& stream, Time now) {
  auto& sender = static_cast<Sender&>(stream);
  sender.last_arrival = std::max(sender.last_arrival, later_by(now, stream.service.arrival_ps));
  sender.last_answer =
      std::max({sender.last_answer, sender.last_arrival, later_by(now, stream.service.answer_ps)});
  post(sender.last_arrival, [&sender](Time then) { on_arrival(sender, then); });
  post(sender.last_answer, [&sender](Time then) { on_answer(sender, then); });
  const PieceSink::Outgoing left = sender.pieces.back();
  left.part->on_taken(left.send, now);
}

void SampledTransport::on_arrival(Sender& sender, Time now) {
  const Piece piece = sender.pieces[sender.arrived++].piece;
  const Transfer& transfer = sender.track->transfer();
  // What a read fetches arrives with its answer.
  if (is_read(transfer.kind)) return;
  sender.track->graph->for_each_receiver(
      transfer, [&](int position) { sender.run->members[position]->part().on_arrived(piece, now); });
}

void SampledTransport::on_answer(Sender& sender, Time now) {
  const PieceSink::Outgoing answered = sender.pieces.front();
  sender.pieces.pop();
  --sender.arrived;
  answered.part->on_answered(answered.send, answered.piece, now);
}

}  // namespace nvlsim
