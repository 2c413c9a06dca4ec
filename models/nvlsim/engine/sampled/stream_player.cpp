#include "nvlsim/engine/sampled/stream_player.h"

#include <limits>
#include <utility>

namespace nvlsim {

StreamPlayer::StreamPlayer(Fabric& fabric, const Parameters& parameters)
    : fabric_(fabric), transport_(fabric.endpoints(), parameters) {
  transport_.serve(*this);
}

void StreamPlayer::play(std::uint32_t id, const TransferGraph& graph, const Transfer& transfer, Length length,
                        Time at) {
  const bool to_all = is_to_all(transfer.kind);
  const Transfer stand_in{.kind = transfer.kind,
                          .source = to_all ? transfer.source : 0,
                          .target = to_all ? transfer.target : 1,
                          .bytes = length.bytes,
                          .chunk_bytes = length.chunk_bytes,
                          .pace = {.send_ps = transfer.pace.send_ps,
                                   .gpu_ps = transfer.pace.gpu_ps,
                                   .piece_bytes = transfer.pace.piece_bytes}};
  TransferGraph alone{
      .members = to_all ? graph.members
                        : std::vector{graph.members[transfer.source], graph.members[transfer.target]},
      .transfers = {stand_in},
      .packet_bytes = graph.packet_bytes,
      .always_masked = graph.always_masked,
      .lines = graph.lines,
      .multicast_group = graph.multicast_group,
      .head_start_bytes = std::numeric_limits<std::int64_t>::max()};
  const auto job =
      std::make_shared<Job>(Job{.id = id, .graph = std::make_shared<TransferGraph>(std::move(alone))});
  transport_.prepare(*job);
  jobs_.push_back(job);
  ++sending_;
  at_source(job, at, [this, job](int position, Time now) { transport_.join(job, position, now); });
}

void StreamPlayer::stop(Time at) {
  for (const std::shared_ptr<Job>& job : jobs_)
    at_source(job, at, [this, job](int position, Time /*now*/) { transport_.cut_short(job, position); });
}

void StreamPlayer::on_sent(const Job& /*job*/, Time /*from*/, Time until) {
  last_answer_ = std::max(last_answer_, until);
  if (--sending_ == 0 && on_drained) on_drained(last_answer_);
}

void StreamPlayer::at_source(const std::shared_ptr<Job>& job, Time at,
                             std::function<void(int position, Time now)> action) {
  const int position = job->graph->transfers[0].source;
  const DeviceId source = job->graph->members[position];
  fabric_.endpoints()[index(source)]->post(at, static_cast<std::uint32_t>(source),
                                           std::bind_front(std::move(action), position));
}

}  // namespace nvlsim
