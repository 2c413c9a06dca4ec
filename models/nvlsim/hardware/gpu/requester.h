// The source's side of a transaction. It cuts accesses into tagged packets and holds each until its response
// has come, so that whatever a dying link takes with it can be issued again.
#pragma once

#include <memory>
#include <vector>

#include "nvlsim/hardware/gpu/delivery_log.h"
#include "nvlsim/hardware/gpu/outbox.h"

namespace nvlsim {

/// What a collapsed response says, beyond its tag: the upper bits of its count, which keep a response that
/// was long delayed from passing for a new one, and the multicast group, if any, that the writes went to.
struct WriteCount {
  static constexpr std::uint32_t kMask = (1 << 28) - 1;

  static WriteCount read(const Packet& response) {
    const auto field = static_cast<std::uint32_t>(response.address / kFlitBytes);
    return {.writes = (field << 16 | response.tag) & kMask, .group = static_cast<int>(field >> 12) - 1};
  }
  void write(Packet& response) const {
    response.tag = static_cast<std::uint16_t>(writes);
    response.address = (static_cast<std::uint64_t>(group + 1) << 12 | (writes & kMask) >> 16) * kFlitBytes;
  }

  std::uint32_t writes;  // served so far, without a gap
  int group;             // -1 for none
};

/// Gives a packet bytes that depend on all that it is, for runs that need some but were given none.
[[gnu::noinline]] void invent_data(Packet& packet, Time now);

class Requester {
 public:
  Requester(const EndpointConfig& config, Outbox& outbox, DeliveryLog& log);
  ~Requester();

  void submit(const Access& access, Time now);
  [[gnu::noinline]] void on_response(const Packet& response, Time now);
  void prefetch_response(const Packet& response, PrefetchStage stage) const;
  /// Sends everything again that has not been answered.
  void reissue(Time now);

  struct OldestRequest {
    Time since = kNever;             // if no request is open
    std::optional<DeviceId> target;  // none for a group
  };
  /// The target whose oldest open request has been that for longest.
  OldestRequest oldest_request() const;

 private:
  class Stream;
  /// Each kind has tags of its own.
  enum class Kind : std::uint8_t { Writes, Fetches, Multicasts, Reductions };

  Stream* find(Kind kind, std::size_t target) const;

  EndpointConfig config_;
  Outbox& outbox_;
  DeliveryLog& log_;
  Packet blank_;                                                 // that each request starts as
  std::array<std::vector<std::unique_ptr<Stream>>, 4> streams_;  // by kind, then by target
};

}  // namespace nvlsim
