// Where the traffic layer meets whatever moves the bytes. Neither knows the other's level of detail.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/base/core/time.h"
#include "nvlsim/base/protocol/spray.h"

namespace nvlsim {

/// Chunk c of repeat r may leave once chunk c of repeat r - lag of another transfer has reached this one's
/// source.
struct Dependency {
  std::uint32_t transfer;
  int lag;
};

/// Which bytes of the members' buffers a transfer moves, for runs that carry real data.
struct Placement {
  std::int64_t source_offset = 0;
  std::int64_t target_offset = 0;
  /// Repeat r moves segment (first_segment - r) mod segments; a segment is as long as one repeat.
  int segments = 1;
  int first_segment = 0;
  int adding_repeats = 0;  // this many are added to the target's bytes; the later ones replace them
};

enum class TransferKind : std::uint8_t {
  Write,
  Read,         // the source fetches the target's bytes
  Multicast,    // the switches copy the source's writes to every member; `target` is unused
  ReducingRead  // the switches add up every member's bytes for the source, which is also the target
};
constexpr bool is_to_all(TransferKind kind) { return kind >= TransferKind::Multicast; }
/// The bytes of such a transfer arrive at its source.
constexpr bool is_read(TransferKind kind) {
  return kind == TransferKind::Read || kind == TransferKind::ReducingRead;
}

/// The GPUs' own part in a transfer. The times in ps are for each byte of payload, and each job goes on
/// beside the others and the wire.
struct Pace {
  double copy_in_ps = 0;   // a chunk is copied into place before it may leave
  double send_ps = 0;      // the packetizer is handed a piece at a time, no faster than this
  double gpu_ps = 0;       // what that takes of the whole GPU, which all its kernels share
  double copy_out_ps = 0;  // a receiver is done when it has copied the last repeat's chunks out
  Time step_time = 0;      // from a chunk's arrival until its receiver acts on it
  Time fence_time = 0;     // unless 0, a repeat begins only this long after the one before has been answered
  int piece_bytes = 16 << 10;
};

/// How a protocol lays payload on the wire: in whole lines, which flags fill up.
struct Lines {
  int payload_bytes = 1;
  int wire_bytes = 1;

  bool have_flags() const { return wire_bytes > payload_bytes; }
  std::int64_t on_wire(std::int64_t payload) const {
    return (payload + payload_bytes - 1) / payload_bytes * wire_bytes;
  }
};

/// NCCL's LL sends 4 bytes of flag with every 4 of data. LL128's are two lines of 120 bytes in 128.
constexpr Lines kLlLines{8, 16};
constexpr Lines kLl128Lines{240, 256};

struct Transfer {
  TransferKind kind = TransferKind::Write;
  int source;  // positions in TransferGraph::members
  int target;
  std::int64_t bytes;  // in each repeat; 0 is a bare signal
  std::int64_t chunk_bytes;
  int repeats = 1;
  /// It begins once its source has received, and acted on, all that earlier phases bring it.
  int phase = 0;
  bool is_flag = false;  // of a barrier
  std::vector<Dependency> after;
  Placement placement;
  Pace pace;

  std::int64_t chunks_per_repeat() const { return bytes == 0 ? 1 : (bytes + chunk_bytes - 1) / chunk_bytes; }
  /// `chunk` is counted through all repeats.
  std::int64_t chunk_offset(std::int64_t chunk) const { return chunk % chunks_per_repeat() * chunk_bytes; }
  std::int64_t chunk_size(std::int64_t chunk) const {
    return std::min(chunk_bytes, bytes - chunk_offset(chunk));
  }
};

/// One collective, as an algorithm lays it out.
struct TransferGraph {
  std::vector<DeviceId> members;
  std::vector<Transfer> transfers;
  int phases = 1;  // each but the last brings every member something
  int packet_bytes;
  bool always_masked = false;  // every request carries a byte-enable flit
  Lines lines;
  int multicast_group = 0;  // of all the members, where a transfer needs one
  /// This many members, at the end, are CPUs that only pass data on. They never join.
  int relays = 0;
  /// How many bytes of a transfer may leave before its target has joined.
  std::int64_t head_start_bytes;

  int block_bytes() const { return spray_block_bytes(packet_bytes); }
  bool outlasts_head_start(const Transfer& transfer) const {
    return transfer.bytes * transfer.repeats > head_start_bytes;
  }
  /// What its packets are addressed to: a device, or the multicast group.
  DeviceId address_of(const Transfer& transfer) const {
    return is_to_all(transfer.kind) ? static_cast<DeviceId>(multicast_group) : members[transfer.target];
  }
  /// With the position of each member that its requests reach.
  template <class Action>
  void for_each_receiver(const Transfer& transfer, Action action) const {
    if (!is_to_all(transfer.kind)) return action(transfer.target);
    for (int position = 0; position < std::ssize(members); ++position) action(position);
  }
};

/// A switch adds up numbers of this size.
constexpr int kOperandBytes = 4;

/// The members of each multicast group.
using MulticastGroups = std::vector<std::vector<DeviceId>>;

/// One run of a graph.
struct Job {
  std::uint32_t id;  // unique within a simulation
  std::shared_ptr<const TransferGraph> graph;
  std::vector<std::vector<std::uint8_t>> buffers;  // one for each member if the run carries real data
  /// For a transport that wants it: by member, the transfers that it has a part in, ascending.
  std::vector<std::vector<std::uint32_t>> transfers_of;
};

/// Each call concerns one member, and is made at that member's present time. Members may be ahead of each
/// other, so a call may touch only that member's state, and has to report() the rest.
class TransportClient {
 public:
  virtual ~TransportClient() = default;
  /// The member has received all that it should, and all that it sent has been acknowledged.
  virtual void on_job_done(const Job& job, int position, Time now) = 0;
  /// One of the job's sources has had bytes under way for all of this time. This call is itself a report,
  /// and comes before the job is done.
  virtual void on_sent(const Job& job, Time from, Time until) = 0;
  virtual void on_alarm(DeviceId member, std::uint32_t token, Time now) = 0;
};

class Transport {
 public:
  virtual ~Transport() = default;
  virtual void serve(TransportClient& client) = 0;
  /// Before the first member joins.
  virtual void prepare(Job& /*job*/) const {}
  /// The member at `position` takes up its part of the job.
  virtual void join(const std::shared_ptr<Job>& job, int position, Time now) = 0;
  /// For another member than the one being served, `at` lies at least fabric.control_latency ahead.
  virtual void set_alarm(DeviceId member, std::uint32_t token, Time at) = 0;
  /// Runs `report` while no member is running: by the end of the member's window, and after its earlier ones.
  virtual void report(DeviceId member, std::function<void()> report) = 0;
  /// From 0 to 1, for a progress bar.
  virtual double progress(const Job& job) const = 0;
  /// In a report, once every member is done.
  virtual void forget(const Job& /*job*/) {}

  /// If set, it is told of each transfer once its source is done with it. It only looks on.
  std::function<void(const Job&, const Transfer&, Time start, Time end)> on_transfer;
};

}  // namespace nvlsim
