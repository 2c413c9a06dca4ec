#pragma once

#include <vector>

#include "nvlsim/hardware/gpu/endpoint.h"
#include "nvlsim/hardware/traffic/job_part.h"

namespace nvlsim {

class CollectiveGenerator;

/// A source's pieces on their way to one target, or to a group. They take turns at the packetizer.
class Connection final : public PieceSink, private AccessListener {
 public:
  /// `receivers` are the target, or the group's members.
  Connection(CollectiveGenerator& source, BufferId buffer, std::vector<DeviceId> receivers);

  void send(const Outgoing& outgoing, Time now) override;

 private:
  void serve_line(Time now);
  void submit(const Outgoing& outgoing, Time now);
  std::uint8_t* with_flags(const Outgoing& outgoing, Lines lines);
  void on_access_issued(Time now) override;
  void on_access_done(std::uint64_t is_staged, Time now) override;

  CollectiveGenerator& source_;
  BufferId buffer_;
  bool packetizer_busy_ = false;
  bool serving_line_ = false;
  std::uint32_t submitted_ = 0;  // of the pieces; the others wait in line
  std::uint64_t next_position_ = 0;
  Ring<Outgoing> pieces_;
  std::vector<DeviceId> receivers_;
  Ring<std::vector<std::uint8_t>> staged_data_;  // real data in a protocol's lines, or read to be added
};

}  // namespace nvlsim
