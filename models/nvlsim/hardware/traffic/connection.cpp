#include "nvlsim/hardware/traffic/connection.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "nvlsim/hardware/traffic/collective_generator.h"

namespace nvlsim {

Connection::Connection(CollectiveGenerator& source, BufferId buffer, std::vector<DeviceId> receivers)
    : source_(source), buffer_(buffer), receivers_(std::move(receivers)) {}

void Connection::send(const Outgoing& outgoing, Time now) {
  pieces_.push(outgoing);
  serve_line(now);
}

void Connection::on_access_issued(Time now) {
  packetizer_busy_ = false;
  serve_line(now);
}

/// Both calls in the loop may come back here.
void Connection::serve_line(Time now) {
  if (std::exchange(serving_line_, true)) return;
  while (submitted_ < pieces_.size() && !std::exchange(packetizer_busy_, true)) {
    const Outgoing outgoing = pieces_[submitted_++];
    submit(outgoing, now);
    outgoing.part->on_taken(outgoing.send, now);
  }
  serving_line_ = false;
}

void Connection::submit(const Outgoing& outgoing, Time now) {
  const std::shared_ptr<Job>& job = outgoing.part->job();
  const TransferGraph& graph = *job->graph;
  const std::int64_t bytes = graph.lines.on_wire(outgoing.piece.bytes);
  const auto in_whole_blocks = [block = graph.block_bytes()](std::uint64_t count) {
    return (count + block - 1) / block * block;
  };
  const std::uint64_t room = in_whole_blocks(counted_bytes(bytes));
  next_position_ = in_whole_blocks(next_position_);
  const std::uint64_t until_wrap = kPageBytes - next_position_ % kPageBytes;
  if (room > until_wrap) next_position_ += until_wrap;
  const ReceiveBuffer::Place place{std::exchange(next_position_, next_position_ + room),
                                   static_cast<std::uint32_t>(room), static_cast<std::int32_t>(bytes)};
  source_.announce({&job, buffer_, place, outgoing.piece});

  const bool is_staged = outgoing.data != nullptr &&
                         (graph.lines.have_flags() || (is_read(buffer_.kind) && outgoing.piece.adds));
  source_.endpoint().submit(
      {.opcode = opcode_of(buffer_.kind),
       .target = is_to_all(buffer_.kind) ? static_cast<DeviceId>(buffer_.group) : receivers_[0],
       .address = place.position % kPageBytes,
       .bytes = bytes,
       .packet_bytes = graph.packet_bytes,
       .data = is_staged ? with_flags(outgoing, graph.lines) : outgoing.data,
       .always_masked = graph.always_masked,
       .more_follows = outgoing.more_follows,
       .listener = this,
       .cookie = is_staged ? 1U : 0U},
      now);
}

std::uint8_t* Connection::with_flags(const Outgoing& outgoing, Lines lines) {
  constexpr std::uint8_t kFlag = 1;
  std::vector<std::uint8_t>& data = staged_data_.append();
  data.assign(lines.on_wire(outgoing.piece.bytes), kFlag);
  for_each_run(lines, outgoing.piece.bytes, 0, std::ssize(data),
               [&](std::int64_t payload, std::int64_t wire, std::int64_t length) {
                 std::memcpy(&data[wire], outgoing.data + payload, length);
               });
  return data.data();
}

void Connection::on_access_done(std::uint64_t is_staged, Time now) {
  const Outgoing done = pieces_.front();
  pieces_.pop();
  --submitted_;
  if (is_staged != 0) {
    if (is_read(buffer_.kind))
      std::ranges::transform(staged_data_.front(), std::span(done.data, done.piece.bytes), done.data,
                             std::plus());
    staged_data_.pop();
  }
  for (const DeviceId receiver : receivers_) source_.retire({receiver, buffer_});
  done.part->on_answered(done.send, done.piece, now);
}

}  // namespace nvlsim
