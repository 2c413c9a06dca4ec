// What the sampled level asks of the packet level, and what it gets back from another process.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/hardware/link/transmitter.h"
#include "nvlsim/hardware/traffic/scoreboard.h"

namespace nvlsim {

/// What the fabric does for one stream. Its bytes depart at a steady rate, and then take these times.
struct StreamService {
  double bytes_per_ps = 0;
  double arrival_ps = 0;
  double answer_ps = 0;  // until the source knows
};

/// The packets of a stream are timed in steps of this size.
inline std::int64_t timed_bytes_of(const Transfer& transfer) {
  return std::clamp<std::int64_t>(transfer.chunk_size(0), kFlitBytes, transfer.pace.piece_bytes);
}

/// As a result counts them, for so many of the transfer's bytes.
inline Count packets_of(const TransferGraph& graph, const Transfer& transfer, std::int64_t bytes) {
  const Count copies = transfer.kind == TransferKind::Multicast ? graph.members.size() : 1;
  return copies * ((std::max<std::int64_t>(1, graph.lines.on_wire(bytes)) - 1) / graph.packet_bytes + 1);
}

/// A reducing read counts once, though every member has to answer it.
inline double work_for_each_packet(const TransferGraph& graph, const Transfer& transfer) {
  return transfer.kind == TransferKind::ReducingRead ? static_cast<double>(graph.members.size()) : 1;
}

struct MeasurementRequest {
  struct Stream {
    const TransferGraph* graph;
    const Transfer* transfer;
    StreamService estimate;  // without a rate if a link on its way is down
    bool is_established;     // the others find its queues full
    std::uint64_t turn;      // streams that begin together do so in this order
  };
  struct Port {
    PortId id;
    LineFormat format;
  };

  Time time;
  std::uint64_t situation;
  std::vector<Stream> streams;
  std::vector<Port> ports;  // that they cross
  Time next_fault;          // when one of those ports next changes
  bool is_whole;            // its streams are so short that they run to their ends
  /// It has seen enough errors after this long; 0 if they are too rare to slow anything.
  Time time_for_errors;
  /// The situation will last so briefly that a longer run is not worth it.
  Time worthwhile_time;
  /// It will last so long that it is worth this much, should its queues change their ways late.
  Time least_time;
  /// What the ports and their decoders cost beside the packets, in packets.
  double work_per_ps;
  /// It has stood for so long that its rates have to be as exact as they can be.
  bool is_repeated;
};

struct Measurement {
  struct Stream {
    StreamService steady;
    /// Over one repeat from a cold start, which empty buffers can make faster.
    double cold_bytes_per_ps;
    Count packets;
    double time_ps;  // for which it was sending while the ports were counted
  };
  /// The counts that neither follow from the bytes nor are drawn by the lanes.
  struct PortTally {
    PortId port;
    Count raw_tx_bytes;
    Count rewinds, intact_markers, replayed_flits_tx;
    Count control_flits_tx, framing_tx_bytes, stomped_packets_rx, crc_escapes, malformed_packets_rx;
    Count credit_stall_ps, replay_stall_ps, arbitration_stall_ps;
    std::array<Count, kLatencyHistogramBins> latency_histogram;
    Transmitter::Streaks streaks;
  };
  struct Escapes {
    PortId port;
    Count count;
  };

  Time length = 0;        // 0 if the links changed too soon for it to say anything
  bool is_final = false;  // a longer run would add little
  Count packets = 0;
  double work = 0;  // in packets
  Integrity integrity;
  std::vector<Escapes> escapes;  // through the CRC, behind any damage: from the warm-up too
  std::vector<Stream> streams;   // as in the request
  std::vector<PortTally> ports;
  std::vector<LatencyHistogram::Bin> latencies;
};

/// These bytes mean nothing to another build.
std::string pack(const Measurement& measurement);
/// Takes one off the front.
Measurement unpack_measurement(std::string_view& packed);

}  // namespace nvlsim
