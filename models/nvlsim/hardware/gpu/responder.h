// The target's side of a transaction: it drops duplicates, has each request served, and responds.
#pragma once

#include <unordered_map>
#include <vector>

#include "nvlsim/hardware/gpu/delivery_log.h"
#include "nvlsim/hardware/gpu/outbox.h"
#include "nvlsim/hardware/gpu/tag_window.h"

namespace nvlsim {

class Responder final : private Completer {
 public:
  Responder(EndpointConfig config, Outbox& outbox, DeliveryLog& log);

  /// `memory` serves the addresses from `base` up to the next memory's. Others are served with nothing.
  void map(std::uint64_t base, Memory& memory);

  void on_request(const Packet& request, LocalPort link, Time now);
  void prefetch_write(const Packet& write, PrefetchStage stage) const;

 private:
  struct Tags {
    TagWindow window;
    int unanswered_writes = 0;
  };

  Tags& tags_of(const Packet& request);
  [[gnu::noinline]] Tags& find_tags(const Packet& request);
  Memory* memory_at(std::uint64_t address) const;
  void serve(const Packet& request, Time now);
  [[gnu::noinline]] void on_duplicate(const Packet& request, Time now);
  [[gnu::noinline]] void complete(const Packet& request, PayloadRef data, Time now) override;
  Packet response_to(const Packet& write) const;
  void answer_writes(const Packet& request, Tags& tags, Time now);
  void answer_with_data(const Packet& request, PayloadRef data, Time now);

  EndpointConfig config_;
  Outbox& outbox_;
  DeliveryLog& log_;
  std::vector<std::pair<std::uint64_t, Memory*>> memories_;  // the highest base first
  std::vector<Tags> write_tags_;                             // by source
  std::vector<Tags> fetch_tags_;
  std::unordered_map<std::uint32_t, Tags> multicast_tags_;  // by source and group
  /// An atomic or a probe must not be served twice, so its answer is kept, by source and tag.
  std::unordered_map<std::uint32_t, PayloadRef> kept_answers_;
  LocalPort arrival_link_ = 0;
};

}  // namespace nvlsim
